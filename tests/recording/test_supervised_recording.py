"""A supervised search in the simulator, recorded as the policy node does, and replayed."""

import json
from pathlib import Path

import numpy as np
import pytest
from recording import bags

from ring.cli.dispatch import main
from ring.errors import InputError
from ring.mission.agent import SearchAgent
from ring.mission.decider import Decider
from ring.mission.messages import Capture
from ring.mission.observation import capture_ranges
from ring.mission.range_exchange import RangeResponse, decode_response, encode_response
from ring.mission.status import State, Status
from ring.recording.layout import BundleIdentity, DetectorIdentity, Header
from ring.recording.recorder import Recorder
from ring.recording.search import open_search
from ring.report.recorded import episode_of

pytest.importorskip("numba")
from ring.nodes.findings import encode_target_image
from ring_sim.benchmark import draw_episode
from ring_sim.guard.searches import GuardedSearch
from ring_sim.profiles import load_benchmark_profile
from ring_sim.supervised import GroundTruthDetector

DETECTOR = DetectorIdentity(name="cached", digest="0" * 64)
SEED, EPISODE_INDEX, MAX_STEPS = 3, 7, 60


class CachedDetector:
    """Answers an image as it did the first time, when the simulator was at that image's pose."""

    threshold = GroundTruthDetector.threshold

    def __init__(self, search):
        self._detector, self._results = GroundTruthDetector(search), {}

    def detect(self, image, phrases):
        key = image.tobytes()
        if key not in self._results:
            self._results[key] = self._detector.detect(image, phrases)
        return self._results[key]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The recording's path, the detector, and each step's range response and output."""
    directory, policy, profile = (
        tmp_path_factory.mktemp("supervised"),
        bags.shipped_policy(),
        load_benchmark_profile("stretch"),
    )
    search = GuardedSearch(
        "stretch", draw_episode("benchmark", "stretch", EPISODE_INDEX), np.random.default_rng(0)
    )
    detector, goal, robot = CachedDetector(search), f"find a {search.task.goal.name}", search._robot
    decider = Decider(SearchAgent(policy, detector), SEED, profile)
    header = Header(
        ring_version="0",
        launcher_pid=1,
        robot="stretch",
        profile=profile.model_dump(mode="json"),
        cameras=1,
        policy=BundleIdentity.of("sim", policy.manifest, policy.provider),
        supervisor=True,
        detector=DETECTOR,
        sim=True,
        dry_run=False,
    )
    recorder, steps = Recorder(directory, header, lambda goal: MAX_STEPS), []
    for step in range(MAX_STEPS):
        status, capture = Status(State.RUNNING, 1, goal, step), Capture(1, step)
        images = [search.task.scene.render_rgb(search.task.embodiment.cameras[0], search.pose)]
        ranges = capture_ranges(robot.guard, robot.odometry, robot.check_motions())
        response = decode_response(encode_response(RangeResponse(capture, ranges, robot.odometry)))
        output = decider.decide(status, response.build_observation(images, was_blocked=False))
        recorder.note_status(status, SEED)
        odometry = bags.odometry(bags.START_S + step, robot.odometry)
        recorder.note_odometry(bytes(bags.ROS2.serialize_cdr(odometry, bags.ODOMETRY)))
        recorder.note_frames(capture, images, [bags.START_S + step])
        recorder.record_ranges(response)
        recorder.note_decision(capture, output)
        steps.append((ranges, response, output))
        if output.decision.action == "done":
            break
        search.step(output.decision.action)
    recorder.note_status(Status(State.DONE, 1, goal, len(steps)), SEED)
    recorder.close(timeout_s=60)
    (path,) = directory.iterdir()
    return path, detector, steps


def test_replay_repeats_every_supervised_decision(recorded, monkeypatch, capsys, tmp_path):
    path, detector, steps = recorded
    monkeypatch.setattr("ring.recording.replay.load_detector", lambda *_: detector)
    monkeypatch.setattr("ring.recording.replay.identify_detector", lambda _: DETECTOR)
    assert main(["replay", str(path), "--json", "--report", str(tmp_path / "replay.html")]) == 0
    result, decisions = json.loads(capsys.readouterr().out), [output.decision for *_, output in steps]
    assert decisions[-1].is_verified
    assert {"policy", "verifier"} <= {decision.source for decision in decisions}
    assert (result["agreement"], result["warnings"]) == (1, [])
    assert [step["explanation"] for step in result["steps"]] == [
        decision.explanation for decision in decisions
    ]
    assert tuple(result["steps"][-1]["target"]["position_m"]) == decisions[-1].target.position_m


def test_replay_without_the_supervisor_warns_and_does_not_fail(recorded, capsys):
    assert main(["replay", str(recorded[0]), "--json", "--no-supervisor"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["agreement"] < 1
    assert result["warnings"] == ["the supervisor or its detector is not the one that was recorded"]


def test_report_has_the_map_the_target_and_each_explanation(recorded):
    path, _, steps = recorded
    with open_search(path) as search:
        (run,) = episode_of(search, "name", pictures=1).runs
        np.testing.assert_array_equal(search.search_map.cells, steps[-1][2].search_map.cells)
    target = steps[-1][2].decision.target
    assert np.hypot(*run.target_m) == pytest.approx(target.start_distance_m)
    assert run.search_map.png.startswith(b"\x89PNG")
    assert run.steps[-1].explanation.startswith("verifier: ")


def test_only_a_verified_arrival_has_a_target_image(recorded):
    *earlier, last = (encode_target_image(output) for *_, output in recorded[2])
    assert last.startswith(b"\xff\xd8")
    assert not any(earlier)


def test_range_response_survives_encoding_and_truncation_is_rejected(recorded):
    ranges, response, _ = recorded[2][-1]
    assert ranges.depth and ranges.scans
    np.testing.assert_equal(vars(response.ranges) | {"local_map": None}, vars(ranges) | {"local_map": None})
    np.testing.assert_array_equal(response.ranges.local_map.cells, ranges.local_map.cells)
    data = encode_response(response)
    for length in (0, 50, len(data) // 2, len(data) - 1):
        with pytest.raises(InputError, match="corrupt"):
            decode_response(data[:length])


def test_recording_format_1_still_replays(capsys):
    """The file was written by ring 0.1.0."""
    assert main(["replay", str(Path(__file__).parent / "data/recording_format_1.mcap"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["recording"]["format_version"], len(result["steps"])) == (1, 3)
    assert (result["agreement"], result["warnings"]) == (1, [])
