import json
import math
import subprocess

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from nodes.rig import twist_topic
from rclpy.node import Node

from ring.mission.messages import Capture
from ring.mission.status import State
from ring.nodes import convert, topics
from ring.sensing.images import upright_rgb
from ring.stack.settings import Settings
from ring_sim.robot.world import task_of


def test_the_policy_sees_upright_frames_taken_at_rest(rig):
    rig.up("stretch", "rotate_right_small", "--sim", "--max-steps", "3")
    frames, odometry, diagnostics = [], [], []
    topics.frames(0).subscribe(rig.probe, frames.append, topics.QUEUED)
    topics.ODOMETRY.subscribe(rig.probe, odometry.append)
    rig.probe.create_subscription(DiagnosticArray, "/diagnostics", diagnostics.append, 1)
    rig.until(lambda: odometry and diagnostics and rig.probe.count_publishers("/clock"))
    rig.send("find a chair")
    status = rig.until_state(State.GAVE_UP)
    rig.until_stopped_for_good()

    task, end = task_of(Settings("stretch")), rig.track[-1].pose
    assert (status.search, status.goal, status.step) == (1, "find a chair", 3)
    assert math.degrees(end.relative_to(task.start).yaw) == pytest.approx(-18, abs=2)
    assert convert.base_state(odometry[-1]).pose.yaw == pytest.approx(
        end.relative_to(task.start).yaw, abs=0.02
    )
    assert len(frames) == 3
    np.testing.assert_array_equal(
        upright_rgb(frames[0]), task.scene.render(task.embodiment.cameras[0], task.start).rgb
    )
    states = [convert.base_state(message) for message in odometry]
    for frame in frames:
        nearest = min(states, key=lambda state: abs(state.stamp_s - convert.seconds(frame.header.stamp)))
        assert abs(nearest.velocity.turn_rad_s) < 0.02
    assert any("rate_hz" in value.key for status in diagnostics[-1].status for value in status.values)


def test_report_01_the_guard_stops_a_policy_that_drives_at_a_wall_and_its_frames_are_published(rig):
    rig.up("stretch_nav_camera", "move_ahead", "--sim", limits={"blocked_steps": 2})
    frames = []
    topics.frames(0).subscribe(rig.probe, frames.append, topics.QUEUED)
    rig.until(lambda: rig.probe.count_publishers(topics.frames(0).name))
    rig.begin()
    status = rig.until_state(State.GAVE_UP)
    assert status.reason.startswith("blocked 2 times in a row: ")
    assert rig.track[-1].collisions == 0
    assert rig.track[-1].pose != rig.track[0].pose
    assert [frame.header.frame_id for frame in frames] == [
        Capture(1, step).label for step in range(status.step)
    ]


def test_a_dry_run_under_a_namespace_decides_but_touches_nothing(rig):
    rig.up(
        "stretch_two_cameras",
        "move_ahead",
        "--dry-run",
        "--supervisor",
        "--detector=none",
        "--max-steps",
        "5",
        namespace="/r1",
    )
    modes = []
    topics.Topic("/r1/mode", topics.String, topics.NEWEST).subscribe(rig.probe, modes.append)
    goal = rig.command("goal", "couch", "--namespace", "r1", "--json", stdout=subprocess.PIPE)
    report = json.loads(goal.communicate(timeout=120)[0])
    assert (goal.returncode, report["state"], report["steps"]) == (1, "gave_up", 5)

    refused = rig.command("goal", "giraffe", "--namespace", "r1", stderr=subprocess.PIPE)
    assert "It knows only" in refused.communicate(timeout=120)[1]
    assert refused.returncode == 2
    rig.until(lambda: modes)
    assert modes[-1].data == "position"
    assert rig.probe.count_publishers("/r1/stretch/cmd_vel") == 0


def test_the_simulator_refuses_to_start_where_a_driver_listens(rig, bundle_that_always):
    driver = Node("stretch_driver")
    for node in (driver, rig.probe):
        twist_topic("/stretch/cmd_vel").subscribe(node, rig.velocities.append)
    up = rig.command(
        "up", "stretch", "--sim", "--policy", bundle_that_always("move_ahead"), stderr=subprocess.PIPE
    )
    assert "a real driver may be running" in up.communicate(timeout=120)[1]
    assert up.returncode == 2
    driver.destroy_node()
    rig.listen(0.2)
    assert rig.velocities == []
