"""Choosing a precision, and what a bundle does on another computer. tests/export has the full-size model."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from ring.cli import main
from ring.cli.tune import MAX_PHOTOS, read_photos
from ring.errors import InputError, RingError
from ring.policy import Policy, bundle, graphs, tuning
from ring.policy.fidelity import Response
from ring.policy.loading import FidelityError
from ring.policy.precisions import PRECISIONS
from ring.policy.providers import CPU, CUDA, TENSORRT
from ring.stack.settings import ARGUMENTS, Settings
from ring_export import export
from ring_export.fidelity import mosaic

FRAME = mosaic(np.random.default_rng(0))


@pytest.fixture(scope="module", autouse=True)
def exact_sums():
    """Without VNNI, `int8` saturates and is rightly refused. Unsigned weights give every CPU VNNI's sums."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PRECISIONS, "int8", PRECISIONS["int8"]._replace(has_unsigned_weights=True))
        yield


@pytest.fixture(scope="module")
def exported(small_model, small_bundle, tmp_path_factory):
    """With every precision, and set to int8. It borrows `small_bundle`'s graphs, as tracing is slow."""

    def copy_graphs(_, folder):
        for graph in small_bundle.glob("*.onnx"):
            shutil.copy(graph, folder)

    folder = tmp_path_factory.mktemp("precisions") / "bundle"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, "write_graphs", copy_graphs)
        patch.setattr(export, "_number_formats", lambda *_: ["int8", "fp16"])
        export.export_bundle(small_model, folder, {}, "int8")
    return folder


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "bundle")


def edit_manifest(folder, **changes):
    bundle.write_manifest(folder, bundle.read_manifest(folder).model_copy(update=changes))


def miscompute(folder, name):
    """As on a CPU that gets this graph's sums wrong: the files are whole, and the results are not right."""
    weights = np.fromfile(folder / name, np.uint8)
    assert weights.size
    np.roll(weights, 4 * 33).tofile(folder / name)
    edit_manifest(folder, sha256=bundle.read_manifest(folder).sha256 | {name: bundle.sha256(folder / name)})


def probabilities(policy):
    episode = policy.start("mug", seed=0)
    return np.array([list(episode.step(FRAME, "move_ahead").probabilities.values()) for _ in range(3)])


@pytest.mark.parametrize("precision", ["int8", "int8_vision", "int8_unsigned", "fp16"])
def test_each_precision_is_near_float32_and_is_not_float32(exported, small_policy, precision):
    policy = Policy.load(exported, threads=1, device="cpu", precision=precision)
    assert (policy.manifest.precision, policy.warnings) == (precision, [])
    assert 0 < np.abs(probabilities(policy) - probabilities(small_policy)).max() < 0.02


def test_loading_needs_no_float32_graph_that_it_does_not_run(folder):
    for graph in ("text_encoder", "image_encoder", "decoder"):
        (folder / f"{graph}.onnx").unlink()
    assert Policy.load(folder, threads=1, device="cpu").manifest.precision == "int8"


@pytest.mark.parametrize("name", ["probe.npz", "decoder.int8.weights", "decoder.int8.onnx"])
def test_damage_is_refused_and_not_worked_round(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(InputError, match=f"{name} does not match its checksum"):
        Policy.load(folder, device="cpu")


@pytest.mark.parametrize(
    ("name", "instead"), [("decoder.int8.weights", "int8_vision"), ("image_encoder.int8.weights", "fp32")]
)
def test_a_precision_that_fails_here_never_runs(folder, caplog, name, instead):
    miscompute(folder, name)
    policy = Policy.load(folder, threads=1, device="cpu")
    assert policy.manifest.precision == policy.graphs.precision == instead
    assert "int8 is too far from fp32" in policy.warnings[0]
    assert f"ring tune {folder}" in caplog.text
    with pytest.raises(FidelityError):
        Policy.load(folder, threads=1, precision="int8")


def test_tuning_keeps_the_fastest_that_passes(folder, monkeypatch):
    miscompute(folder, "decoder.int8.weights")
    for vision_ms, best in [(2, "int8_vision"), (4, "fp32")]:
        times_ms = {"int8": 1, "int8_vision": vision_ms, "fp32": 3}
        monkeypatch.setattr(tuning, "_step_ms", lambda graphs, *_, ms=times_ms: ms[graphs.precision])
        choice = tuning.tune(folder, device="cpu", threads=1)
        verdicts = {candidate.precision: candidate.passes for candidate in choice.candidates}
        assert verdicts == {"fp32": True, "int8": False, "int8_vision": True}
        policy = Policy.load(folder, threads=1, device="cpu")
        assert (policy.manifest.precision, policy.warnings) == (best, [])


def test_a_format_that_is_asked_for_and_fails_changes_nothing(folder):
    miscompute(folder, "image_encoder.int8.weights")
    before = bundle.read_manifest(folder)
    with pytest.raises(FidelityError, match=r"int8 is too far from fp32.*mean cosine"):
        tuning.tune(folder, "int8", threads=1)
    assert bundle.read_manifest(folder) == before


def test_a_read_only_bundle_is_refused_before_anything_is_measured(folder, monkeypatch):
    monkeypatch.setattr(tuning.os, "access", lambda *_: False)  # permissions would not stop root
    monkeypatch.delattr(tuning, "load_graphs")
    with pytest.raises(InputError, match="read-only"):
        tuning.tune(folder)


def test_ring_tune_judges_on_the_users_photos_without_the_export_extra(folder, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.fromarray(FRAME).save(tmp_path / "photos" / "hall.png")
    script = "import sys, ring.cli as c; c.main(); assert not {'torch', 'onnx', 'skimage'} & set(sys.modules)"
    arguments = [
        "tune",
        folder,
        "--precision",
        "int8",
        "--photos",
        tmp_path / "photos",
        "--threads",
        "1",
        "--json",
    ]
    stock = bundle.read_manifest(folder).fidelity
    command = [sys.executable, "-c", script, *arguments]
    report = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=120))
    assert report["precision"].startswith("int8")
    assert stock != report["fidelity"] == bundle.read_manifest(folder).fidelity


def test_photos_are_taken_from_all_over_the_footage(tmp_path):
    for number in range(70):
        Image.new("RGB", (2, 2), (number, 0, 0)).save(tmp_path / f"{number:02}.png")
    numbers = [photo[0, 0, 0] for photo in read_photos(tmp_path)]
    assert numbers == list(range(0, 70, 8))
    assert len(numbers) <= MAX_PHOTOS


def test_what_cannot_be_tuned_or_loaded_is_refused(exported, small_bundle, capsys):
    assert main(["tune", str(small_bundle)]) == 2
    assert "holds fp32 alone" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"no precision 'int8'\. It has: fp32"):
        Policy.load(small_bundle, precision="int8")
    with pytest.raises(InputError, match="int8 runs on cpu only"):
        Policy.load(exported, device="cuda", precision="int8")


@pytest.mark.parametrize(
    ("turned_tokens", "cosine", "shift", "passes"),
    [
        (200, 0.991, 0.019, True),
        (200, 0.989, 0, False),
        (2, 0.951, 0, True),
        (2, 0.949, 0, False),
        (0, 1, 0.021, False),
        (1, np.nan, 0, False),
        (0, 1, np.nan, False),
    ],
)
def test_each_limit_of_fidelity_holds_by_itself(turned_tokens, cosine, shift, passes):
    reference = Response(np.tile([[1.0], [0.0]], (2, 1, 100)), np.full((4, 2), 0.5))
    features = reference.features.copy()
    features[:, :, : (turned_tokens + 1) // 2] = [[3 * cosine], [3 * np.sqrt(1 - cosine**2)]]
    response = Response(features, reference.probabilities + np.array([shift, -shift]))
    assert response.compared_with(reference).passes == passes


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    """An ONNX Runtime that claims the providers in `working`, and computes on the CPU."""
    gpu = SimpleNamespace(working={TENSORRT, CUDA, CPU}, sessions={}, devices=set())
    from_numpy = onnxruntime.OrtValue.ortvalue_from_numpy

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers):
            super().__init__(path, options, providers=[CPU])
            self.claimed = gpu.sessions[path.rpartition("/")[2]] = dict(providers)
            if self.get_providers()[0] == TENSORRT:
                engine = Path(self.claimed[TENSORRT]["trt_engine_cache_path"], "graph_sm87.engine")
                if not engine.exists():
                    engine.write_text("whole")
                if engine.read_text() != "whole":
                    raise OSError("could not deserialize engine from cache")

        def get_providers(self):
            return [name for name in self.claimed if name in gpu.working]

    def on_device(array, device, index):
        gpu.devices.add(device)
        return from_numpy(array)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(graphs.OrtValue, "ortvalue_from_numpy", on_device)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return gpu


def test_a_bundle_tuned_on_a_cpu_runs_in_fp16_on_a_gpu_with_its_cache_there(exported, gpu):
    policy = Policy.load(exported, threads=1)
    policy.start("mug").step(FRAME)
    assert (policy.manifest.precision, policy.provider, policy.warnings) == ("fp16", CUDA, [])
    assert {tuple(providers) for providers in gpu.sessions.values()} == {(CUDA, CPU)}
    assert gpu.devices == {"cuda"}


@pytest.fixture
def engine(folder, gpu, monkeypatch, tmp_path):
    """What tuning `folder` leaves, where TensorRT is the fastest."""
    times_ms = {"fp32": 3, "fp16": 2, "fp16_tensorrt": 1}
    monkeypatch.setattr(tuning, "_step_ms", lambda graphs, *_: times_ms[graphs.precision])
    assert tuning.tune(folder, threads=1).manifest.precision == "fp16_tensorrt"
    (engine,) = (tmp_path / "cache").rglob("*.engine")
    return engine


def test_tensorrt_runs_the_image_encoder_once_tuning_has_chosen_it(folder, gpu, engine):
    assert Policy.load(folder, threads=1).provider == TENSORRT
    assert [name for name, used in gpu.sessions.items() if TENSORRT in used] == ["image_encoder.fp16.onnx"]

    gpu.working.remove(TENSORRT)
    policy = Policy.load(folder, threads=1, device="cuda")
    assert (policy.provider, policy.warnings[0][:22]) == (CUDA, "TensorRT did not start")

    gpu.working.remove(CUDA)
    with pytest.raises(RingError, match="CUDA did not start"):
        Policy.load(folder, threads=1, device="cuda")
    policy = Policy.load(folder, threads=1)
    assert (policy.provider, policy.manifest.precision) == (CPU, "int8")
    assert "CUDA did not start" in policy.warnings[0]


def test_loading_never_waits_for_an_engine_and_tuning_replaces_a_bad_one(folder, engine):
    engine.unlink()
    policy = Policy.load(folder, threads=1)
    assert (policy.provider, policy.manifest.precision, engine.exists()) == (CUDA, "fp16", False)
    assert "minutes to build" in policy.warnings[0]

    engine.write_text("from another TensorRT")
    policy = Policy.load(folder, threads=1)
    assert (policy.provider, policy.manifest.precision) == (CUDA, "fp16")
    assert "could not deserialize" in policy.warnings[0]
    assert tuning.tune(folder, threads=1).manifest.precision == "fp16_tensorrt"


def test_losing_the_gpu_build_is_never_silent(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CPU])
    edit_manifest(folder, precision="fp16", tuned_on="cuda")
    assert not Policy.load(folder, threads=1, device="cpu").warnings

    Image.fromarray(FRAME).save(tmp_path / "hall.png")
    replay = ["replay", str(tmp_path / "hall.png"), "--goal", "mug", "--policy", str(folder), "--json"]
    assert main(replay) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["policy"]["precision"] == "int8"
    assert "tuned on a GPU" in report["warnings"][0]
    assert main([*replay, "--device", "cuda"]) == 2
    assert "no CUDA provider" in capsys.readouterr().err


def test_the_policy_node_refuses_to_start_without_the_cuda_that_was_asked_for(monkeypatch):
    policy_node = pytest.importorskip("ring.nodes.policy")
    monkeypatch.setattr(policy_node.RingNode, "__init__", lambda *_: None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CPU])
    typed = dict.fromkeys(ARGUMENTS, "") | {"policy": "sim", "policy_device": "cuda"}
    with pytest.raises(InputError, match="no CUDA provider"):
        policy_node.create(Settings.from_arguments(typed))


def test_tuning_goes_on_without_tensorrt(folder, gpu):
    gpu.working.remove(TENSORRT)
    choice = tuning.tune(folder, "fp16", threads=1)
    assert (choice.manifest.precision, choice.manifest.tuned_on) == ("fp16", "cuda")
