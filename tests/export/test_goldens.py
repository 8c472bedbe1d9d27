"""The full-size model, from `ring export official` to the runtime, against the authors' own outputs."""

import json
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
import torch
from export.authors_file import SPECIFICATION, formula_weights, trainer_checkpoint
from perception.tiny_models import use_tiny_models
from PIL import Image

from ring.errors import InputError, RingError
from ring.motion.actions import ACTIONS
from ring.perception.detector import locate_detector
from ring.policy import Policy, preprocess
from ring.policy.graphs import Memory
from ring_export import authors
from ring_export.model import OFFICIAL
from ring_export.stand_in import noise

PHOTOS = SPECIFICATION.parent / "data" / "photos"

pytestmark = pytest.mark.skipif(not SPECIFICATION.is_dir(), reason=f"no golden numbers at {SPECIFICATION}")


class HubHandler(SimpleHTTPRequestHandler):
    """Serves a folder with the headers that the Hub's client needs."""

    def end_headers(self):
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", '"formula"')
        super().end_headers()

    def log_message(self, *_):
        pass


def serve_authors_repository(root, patch):
    """Sends requests for the authors' repository to a local server, with a cache of its own."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(HubHandler, directory=root / "hub"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    real_download = huggingface_hub.hf_hub_download
    local = {
        "endpoint": f"http://127.0.0.1:{server.server_port}",
        "cache_dir": root / "cache",
        "token": False,
    }

    def download(repository, filename):
        if repository != authors.REPOSITORY:
            return real_download(repository, filename)
        return real_download(repository, filename, **local)

    patch.setattr(huggingface_hub, "hf_hub_download", download)
    patch.setenv("XDG_DATA_HOME", str(root / "data"))
    return server


@pytest.fixture(scope="module")
def head():
    return dict(np.load(SPECIFICATION / "golden_head.npz"))


@pytest.fixture(scope="module")
def e2e():
    return dict(np.load(SPECIFICATION / "golden_e2e.npz"))


@pytest.fixture(scope="module")
def weights(head):
    return formula_weights(int(head["weight_seed"]))


@pytest.fixture(scope="module")
def exported(weights, ring_export, tiny_models, tmp_path_factory):
    root = tmp_path_factory.mktemp("official")
    published = root / "hub" / "AinazEftekhar/OneRING/resolve/main/ring_model_step_40356421.ckpt"
    published.parent.mkdir(parents=True)
    torch.save(trainer_checkpoint(weights), published)
    with pytest.MonkeyPatch.context() as patch, serve_authors_repository(root, patch) as server:
        with use_tiny_models(tiny_models):
            report = ring_export("official", "--photos", PHOTOS)
        assert str(locate_detector()) == report.fields["detector"]
        server.shutdown()
        policy = Policy.load("official", threads=1, device="cpu", precision="fp32")
    yield SimpleNamespace(report=report, policy=policy)
    shutil.rmtree(root)  # over a gigabyte


@pytest.fixture
def policy(exported):
    return exported.policy


def frame(name):
    if name == "zeros":
        return np.zeros((224, 384, 3), np.uint8)
    return np.asarray(Image.open(SPECIFICATION / "frames" / name).convert("RGB"))


def pixels(name):
    return preprocess.to_pixels(preprocess.resize(frame(name), 256))


def assert_within(what, found, expected, tolerance):
    """Prints the error too, for `pytest -s`."""
    assert np.shape(found) == np.shape(expected)
    error = np.abs(np.asarray(found, np.float64) - expected).max()
    print(f"{what}: {error:.1e} (limit {tolerance:g})")
    assert error <= tolerance, what


def decode(policy, goal, cameras, previous_actions):
    memory, inputs = Memory(policy.graphs, goal), enumerate(zip(cameras, previous_actions, strict=True))
    steps = [memory.step(*pair, previous, time) for time, (pair, previous) in inputs]
    return {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}


def test_formula_weights_are_those_of_the_goldens(weights, head, e2e):
    assert head["weight_seed"] == e2e["weight_seed"]
    first = [weights[key].flatten()[0].item() for key in head["weight_keys"]]
    assert_within("weights", first, head["weight_first"], 1e-6)


def test_head(policy, head):
    shapes = {"text": (65, 768), "camera1": (12, 768, 7, 12), "camera2": (12, 768, 7, 12)}
    text, *cameras = (noise(*entry, int(head["input_seed"])).astype(np.float32) for entry in shapes.items())
    assert_within("inputs", [values.flat[-1] for values in (text, *cameras)], head["input_last"], 1e-6)
    goal = policy.graphs.goal_adapter(features=text[None])
    tokens = [
        [policy.graphs.image_adapter(features=features[None])["tokens"] for features in pair]
        for pair in zip(*cameras, strict=True)
    ]
    outputs = decode(policy, goal, tokens, head["prev_actions"])
    for name in ("state", "belief", "logits"):
        assert_within(f"head {name}", outputs[name], head[name], 2e-4)


def test_pixels(e2e):
    found = np.stack([pixels(name) for name in e2e["frame_names"]])
    assert_within("pixels", found[:, :, ::8, ::8], e2e["pixels_sub"], 0.008)
    assert_within("pixel means", found.mean(axis=(2, 3), dtype=np.float64), e2e["pixels_mean"], 1e-5)


def test_image_features(policy, e2e):
    found = [
        policy.graphs.image_encoder(pixels=pixels(name)[None])["features"] for name in e2e["frame_names"]
    ]
    assert_within("image features", np.concatenate(found)[:, ::16], e2e["image_features_sub"], 0.02)


def test_token_ids(policy, e2e):
    assert [policy.tokenizer.encode(str(text)) for text in e2e["texts"]] == e2e["token_ids"].tolist()


def test_text_features(policy, e2e):
    found = [policy.graphs.text_encoder(token_ids=ids[None])["features"] for ids in e2e["token_ids"][:4]]
    assert_within("text features", np.concatenate(found)[..., ::16], e2e["text_features_sub"], 1e-3)


@pytest.mark.parametrize("number", range(4))
def test_episode(policy, e2e, number):
    golden = {key.removeprefix(f"ep{number}_"): value for key, value in e2e.items()}
    # Where the second camera is black, give only the first, as a one-camera robot would.
    frames = [
        [frame(name) for name in pair if name != "zeros"]
        for pair in zip(golden["camera1"], golden["camera2"], strict=True)
    ]
    goal = policy.graphs.encode_goal(policy.tokenizer.encode(str(golden["goal"])))
    outputs = decode(policy, goal, map(policy.encode_cameras, frames), golden["prev_actions"])
    for name in ("state", "logits"):
        assert_within(f"episode {number} {name}", outputs[name], golden[name], 2e-3)

    episode = policy.start(str(golden["goal"]))
    previous = [None, *(OFFICIAL.actions[index] for index in golden["prev_actions"][1:])]
    decisions = [episode.step(images, action) for images, action in zip(frames, previous, strict=True)]
    found = np.log([[decision.probabilities[action] for action in ACTIONS] for decision in decisions])
    columns = [0, 3, 2, 1, 6, 7, 4]  # of ACTIONS, in the authors' logits
    expected = torch.from_numpy(golden["logits"][:, columns]).log_softmax(-1).numpy()
    assert_within(f"episode {number} log-probabilities", found, expected, 2e-3)


def test_the_bundle_offers_only_navigation_actions(exported):
    manifest = exported.policy.manifest
    assert sorted(manifest.actions) == sorted(ACTIONS)
    assert (manifest.resize, manifest.missing_camera, manifest.context_length) == ("stretch", "black", 600)
    assert manifest.provenance["checkpoint"]["file"] == authors.FILENAME
    assert exported.report.fields["fidelity"] == manifest.fidelity


def test_int8_stays_close_to_float32_on_photos_of_a_real_desk(exported):
    candidates = exported.report.fields["candidates"]
    print(*candidates, sep="\n")
    assert candidates[-1]["precision"].startswith("int8")
    assert 0.99 <= candidates[-1]["mean_cosine"] < 0.9999
    assert candidates[-1]["worst_cosine"] >= 0.95
    assert candidates[-1]["mean_total_variation"] <= 0.02


def test_the_fp16_graph_on_the_cpu(exported, e2e):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = f"{exported.report.fields['bundle']}/image_encoder.fp16.onnx"
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    (found,) = session.run(None, {"pixels": pixels(e2e["frame_names"][0])[None]})
    expected = e2e["image_features_sub"][0]
    assert 1e-4 < np.linalg.norm(found[0, ::16] - expected) / np.linalg.norm(expected) < 0.01


ROBOT = """
import json, sys
import numpy as np
from ring.policy import Policy

policy = Policy.load(sys.argv[1], threads=1, precision=sys.argv[2])
policy.start("mug").step([np.zeros((720, 1280, 3), np.uint8)] * 2)
(peak_kb,) = (int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps({"peak_mb": peak_kb * 1024 / 1e6}))
"""


def test_int8_loads_and_checks_itself_in_little_memory(exported):
    fields = exported.report.fields
    command = [sys.executable, "-c", ROBOT, fields["bundle"], fields["candidates"][-1]["precision"]]
    result = json.loads(subprocess.check_output(command, timeout=300))
    print(result)
    assert result["peak_mb"] < 700


def test_any_text_is_taken_unless_its_end_would_be_cut_off(policy):
    assert policy.resolve_goal("Giraffe") == "find a giraffe"
    with pytest.raises(InputError, match="64 tokens"):
        policy.resolve_goal("big bed " * 40)


def test_the_imitation_layout_gives_the_same_weights(weights):
    policy_only = {f"model.{key}": value for key, value in weights.items() if "critic_spoc" not in key}
    found = authors.find_weights({"state_dict": policy_only, "epoch": 3})
    torch.testing.assert_close(found, authors.find_weights(trainer_checkpoint(weights)), rtol=0, atol=0)


def test_a_failed_download_names_the_file_and_writes_nothing(ring_export, tmp_path, monkeypatch):
    with serve_authors_repository(tmp_path, monkeypatch) as server:
        with pytest.raises(RingError, match=f"Could not download {authors.FILENAME} of {authors.REPOSITORY}"):
            ring_export("official")
        server.shutdown()
    assert not (tmp_path / "data").exists()
