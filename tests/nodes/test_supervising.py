import json
import subprocess

from ring.mission.decider import StepOutput
from ring.mission.observation import SupervisorDecision, Target
from ring.mission.status import State, Status
from ring.motion.guard.overhead import FLOOR
from ring.nodes import topics
from ring.nodes.findings import FindingsPublisher


def test_supervisor_overrules_a_policy_that_only_reverses_and_replay_repeats_it(rig, tmp_path):
    flags = "--sim", "--supervisor", "--max-steps", "12", "--record-dir", str(tmp_path / "recordings")
    rig.up("stretch", "move_back", *flags)
    decisions, maps, responses = [], [], []
    topics.DECISION.subscribe(rig.probe, decisions.append, topics.QUEUED)
    topics.MAP.subscribe(rig.probe, maps.append)
    topics.RANGES.subscribe(rig.probe, responses.append, topics.QUEUED)
    goal = rig.command("goal", "chair", "--json", "--image", str(tmp_path / "x.jpg"), stdout=subprocess.PIPE)
    status = rig.until_ended()
    result = json.loads(goal.communicate(timeout=120)[0])
    rig.until(lambda: maps and decisions and decisions[-1].capture.step == status.step - 1)

    assert status.state is State.GAVE_UP
    assert status.reason.endswith(f"covered {result['searched_area_m2']:.0f} m²")
    assert (result["verified"], result["position"], result["image"]) == (False, None, None)
    assert "explorer" in {decision.source for decision in decisions}
    assert {decision.proposed_action for decision in decisions} == {"move_back"}
    assert rig.track[-1].collisions == 0
    assert (maps[-1].cells == FLOOR).sum() * maps[-1].cell_m ** 2 > 1
    frame_stamps_s = {decision.capture: decision.frame_s for decision in decisions}
    for response in responses:
        assert response.image_pose is not None
        assert response.ranges.depth[0][0].stamp_s >= frame_stamps_s[response.capture] - 0.1

    rig.launcher.terminate()
    rig.until(lambda: rig.launcher.poll() is not None)
    (recording,) = (tmp_path / "recordings").iterdir()
    replay = json.loads(
        rig.command("replay", str(recording), "--json", stdout=subprocess.PIPE).communicate(timeout=120)[0]
    )
    assert (replay["agreement"], replay["warnings"]) == (1.0, [])
    assert [step["explanation"] for step in replay["steps"]][-len(decisions) :] == [
        f"{decision.source}: {decision.reason}" for decision in decisions
    ]


def test_new_subscriber_receives_the_target_until_the_next_search_starts(rig):
    findings, client = FindingsPublisher(rig.probe), rig.probe
    target = Target("mug", True, 0.9, (1.0, 2.0, 0.5), 1.0, 0.0, 2.2, (0.25, 0.5, 0.75, 0.9))
    findings.publish(4, StepOutput(SupervisorDecision("done", "verifier", "", target=target)), b"jpeg", 5.0)
    before, after = [], []
    topics.TARGET.subscribe(client, before.append)
    rig.until(lambda: before)
    assert (before[0].header.frame_id, before[0].point.y) == ("ring_odom", 2.0)
    assert client.fetch_target_image(Status(search=4)) == b"jpeg"

    findings.clear()
    topics.TARGET.subscribe(client, after.append)
    findings.publish(5, StepOutput(SupervisorDecision("move_ahead", "verifier", "", target=target)), b"", 6.0)
    rig.listen(0.5)
    assert not after


def test_status_keeps_its_result_through_the_ros_message():
    status = Status(
        State.DONE, 1, "find a mug", 3, "done", "found", "verifier: x", 12.5, 0.9, (1.0, 2.0, 0.5)
    )
    assert topics.STATUS.decode(topics.STATUS.encode(status)) == status
