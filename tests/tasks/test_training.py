"""A policy of categories alone takes on every task and the box tokens, and its bundle runs them."""

import json
import shutil
from pathlib import Path
from random import Random

import numpy as np
import onnx
import pytest
import torch
from training.test_commands import ring

from ring.errors import InputError
from ring.perception.detector import Detector
from ring.policy import Policy
from ring.policy.bundle import sha256
from ring.policy.goal_kinds import EXAMPLES
from ring_export import tokenize_goals
from ring_export.builder import Builder, empty_model
from ring_export.checkpoint import load_checkpoint, save_checkpoint
from ring_export.export import export_bundle
from ring_export.fidelity import mosaic
from ring_export.model import SMALL, RingModel
from ring_export.model.sentence_encoder import with_stray_words
from ring_sim.benchmark import draw_episode
from ring_sim.boxes import TrueBoxes
from ring_sim.evaluation import AgentSpec, evaluate, jobs_for
from ring_sim.search import Search
from ring_sim.training.course import TASK_HEADS
from ring_sim.training.student import stop_log_odds

SHIPPED = Path(__file__).parents[2] / "sim_training/checkpoints/sim.pt"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder, start = tmp_path_factory.mktemp("tasks"), tmp_path_factory.mktemp("start") / "weights.pt"
    model, learned, state = load_checkpoint(SHIPPED)
    heads = {
        stage: {name: value for name, value in own.items() if not name.startswith(TASK_HEADS)}
        for stage, own in state["heads"].items()
    }
    kept = ("image_encoder.", "image_compressor.", "image_adapter.", "fusion.")
    narrow = RingModel(SMALL)
    narrow.load_state_dict({k: v for k, v in model.state_dict().items() if k.startswith(kept)}, strict=False)
    save_checkpoint(start, narrow, learned, {"heads": heads})
    train = ["sim", "train", "--start", start, "--out", folder, "--task", "all", "--box-tokens"]
    train += ["--workers", 1, "--new-frames", 8, "--batch-frames", 64, "--frames", learned["frames"] + 32]
    assert "Raise --glimpses" in ring(*train, "--glimpses", 0, expect=2)
    assert ring(*train, "--glimpses", learned["glimpses"] + 80)["move_loss"] < 5
    export_bundle(load_checkpoint(folder / "weights.pt").model, folder / "bundle", {})
    return folder / "bundle"


def test_its_bundle_lists_every_kind_and_reads_the_whole_sentence(bundle, tiny_detector_directory):
    manifest = json.loads((bundle / "manifest.json").read_text())
    assert set(manifest["goal_kinds"]) == set(EXAMPLES)
    assert (manifest["actions"][-1], manifest["context_length"]) == ("subtask_done", 1000)
    policy, image = Policy.load(bundle, detector=tiny_detector_directory), mosaic(np.random.default_rng(0))
    texts = [*EXAMPLES.values(), "find a vase in the kitchen"]
    assert len({policy.start(text).step(image).probabilities["move_ahead"] for text in texts}) == len(texts)
    with pytest.raises(InputError, match="cannot look for 'find a zxcv mug'"):
        policy.resolve_goal("find a zxcv mug")


def test_training_meets_each_wording_though_a_robot_uses_one():
    usual, other = tokenize_goals(
        load_checkpoint(SHIPPED).model.config, ["go to the living room", "head to the lounge"]
    )
    assert not usual.equal(other)


def test_step_uses_best_accepted_detection_unless_given_boxes(bundle, tiny_detector_directory):
    policy, image = Policy.load(bundle, detector=tiny_detector_directory), mosaic(np.random.default_rng(0))
    detector = Detector.load(tiny_detector_directory)
    best = detector.detect(image, ["vase"])[0]
    assert best.confidence >= detector.threshold

    def get_probabilities(boxes):
        return policy.start("the vase in the bedroom").step(image, boxes=boxes).probabilities

    assert get_probabilities(None) == pytest.approx(get_probabilities([best.box, [0] * 4]), abs=1e-6)
    assert get_probabilities(None) != pytest.approx(get_probabilities(np.zeros((2, 4))), abs=1e-5)
    with pytest.raises(InputError, match="from 0 to 1"):
        get_probabilities([[0, 0, 640, 480], [0] * 4])


def test_box_conditioned_bundle_requires_detector_or_boxes(bundle, tmp_path):
    with pytest.raises(InputError, match="ring export detector"):
        Policy.load(bundle, detector=tmp_path)
    with pytest.raises(InputError, match="each step needs boxes"):
        Policy.load(bundle, detector=None).start("vase").step(mosaic(np.random.default_rng(0)))


def test_older_bundle_uses_its_embedded_detector(bundle, tmp_path):
    older = shutil.copytree(bundle, tmp_path / "older")
    manifest = json.loads((older / "manifest.json").read_text())
    boxes = np.sort(np.random.default_rng(0).random((len(manifest["goals"]), 4), np.float32))
    graph = empty_model(
        {"pixels": (onnx.TensorProto.FLOAT, (1, 3, 96, 96))}, {"boxes": (onnx.TensorProto.FLOAT, boxes.shape)}
    )
    Builder(graph.graph, "t")("Identity", boxes, output="boxes")
    onnx.save(graph, older / "detector.onnx")
    manifest["sha256"]["detector.onnx"] = sha256(older / "detector.onnx")
    (older / "manifest.json").write_text(json.dumps(manifest))
    policy, image = Policy.load(older, detector=tmp_path / "absent"), mosaic(np.random.default_rng(0))
    expected = policy.start("vase").step(image, boxes=[boxes[manifest["goals"].index("vase")], [0] * 4])
    assert policy.start("vase").step(image).probabilities == expected.probabilities


def test_the_sim_bundle_goes_to_rooms():
    jobs = jobs_for(["locobot"], 10, "validation", 0, task="room")
    assert sum(outcome.success for outcome in evaluate(AgentSpec("sim"), jobs, 1)) >= 3


def test_the_true_box_fits_the_target_where_the_expert_stops():
    task, actions = draw_episode("validation", "stretch", 3)
    search = Search(task)
    for action in actions:
        search.step(action)
    frame = task.scene.render(task.embodiment.cameras[0], search.pose)
    first, second = TrueBoxes(task).in_frames([frame])
    left, top, right, bottom = np.rint(first * (2 * frame.ids.shape[::-1])).astype(int)
    is_target = np.isin(frame.ids, task.targets)
    inside = is_target[top:bottom, left:right]
    assert inside.sum() == is_target.sum()
    assert all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))
    assert not second.any()


def test_demonstrations_of_a_visit_hold_its_subtasks(tmp_path):
    from ring.motion.actions import ALL_ACTIONS
    from ring_sim.training.dataset import episode_paths, generate, read_episode

    generate(tmp_path, "expert", "locobot", episodes=1, seed=0, workers=1, tasks=["room_visit"])
    episode = read_episode(episode_paths(tmp_path)[0])
    taken = [ALL_ACTIONS[index] for index in episode["probabilities"].argmax(1)]
    assert b" rooms" in episode["sentence"][0]
    assert (taken.count("subtask_done"), taken[-1], episode["is_meant"].sum()) == (2, "done", 1)
    assert [ALL_ACTIONS[index] for index in episode["action"][1:]] == taken[:-1]


def test_stray_words_keep_the_sentence_whole_and_in_order():
    sentences = torch.tensor([[*range(1, words + 1), *[0] * (8 - words)] for words in range(1, 9)] * 20)
    padded = with_stray_words(sentences, Random(0))
    assert padded.shape == sentences.shape
    assert 0.3 < (padded != sentences).any(1).float().mean() < 0.7
    for before, after in zip(sentences.tolist(), padded.tolist(), strict=True):
        remaining = iter(after)
        assert all(word in remaining for word in before if word)


@pytest.mark.parametrize(
    ("can_stop", "is_meant", "time_used", "stops"),
    [
        (0.999, 0.99, 0.0, True),
        (0.999, 0.5, 0.1, False),
        (0.999, 0.5, 0.9, True),
        (0.999, 0.02, 1.0, False),
        (0.6, 0.99, 1.0, False),
    ],
)
def test_it_settles_for_a_likely_thing_in_the_end_but_never_for_a_doubtful_category(
    can_stop, is_meant, time_used, stops
):
    log_odds = stop_log_odds(*torch.tensor([can_stop, is_meant]).logit(), torch.tensor(time_used))
    assert log_odds > 1 if stops else log_odds < -3
