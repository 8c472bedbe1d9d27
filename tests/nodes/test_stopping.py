"""In real time, as on hardware, and in mid-step. `stopping_matrix.py` tries every pair, and times them."""

import json
import signal
import subprocess

import pytest
from nodes.causes import at_handover, causes, in_first_step, teleoperation, trial
from nodes.rig import twist_topic
from rclpy.node import Node
from std_srvs.srv import Trigger

from ring.mission.admission import LEASE_TIMEOUT_S
from ring.mission.status import State
from ring.motion.state import STOP


@pytest.mark.parametrize(
    ("robot", "names"),
    [
        ("stretch_nav_camera", ["runstop", "mode change", "arm comes out", "SIGKILL watchdog"]),
        ("locobot_kobuki", ["cliff", "SIGKILL base"]),
        ("locobot", ["bumper", "SIGKILL launcher"]),
        (
            "go1",
            [
                "/ring/stop",
                "empty goal",
                "another's zero",
                "camera stops",
                "odometry and gyro freeze",
                "SIGKILL policy",
            ],
        ),
        ("go1", [*(name for name in causes("go1") if "SIGSTOP" in name), "SIGHUP"]),
    ],
    ids=["stretch", "kobuki", "create3", "go1", "signals"],
)
def test_the_robot_stops_says_why_and_stays_put(rig, robot, names):
    rig.up(robot, "move_ahead")
    known = causes(robot) | {"another's zero": teleoperation(STOP)}
    for name in names:
        trial(rig, robot, known[name], at_handover if name == "cliff" else in_first_step)
    assert (rig.launcher.returncode == 0) == (names[-1] == "SIGHUP")


def test_neither_a_repeated_goal_nor_ring_goal_outlives_a_stop(rig):
    rig.up("go1", "rotate_left")
    rig.listen(0.5)
    assert rig.velocities == []

    rig.set_off("chair")
    repeater = rig.probe.create_timer(0.3, lambda: rig.send("chair"))  # as `ros2 topic pub` does
    rig.listen(0.7)
    assert rig.call("ring/stop").success
    stopped = rig.until_state(State.CANCELLED)
    rig.until_stopped_for_good()
    assert rig.statuses[-1] == stopped
    repeater.cancel()

    rig.set_off()
    rig.send("find a giraffe")
    rig.until(lambda: "It knows only" in rig.statuses[-1].reason)
    assert rig.statuses[-1].state is State.RUNNING
    rig.send("Halt!")
    assert rig.until_state(State.CANCELLED).reason == "the command 'Halt!'"
    rig.until_stopped_for_good()

    rig.velocities.clear()
    goal = rig.command("goal", "Find the TV!", "--json", stdout=subprocess.PIPE)
    rig.until(lambda: any(velocity != STOP for velocity in rig.velocities))
    goal.send_signal(signal.SIGINT)
    report = json.loads(goal.communicate(timeout=60)[0])
    assert (goal.returncode, report["state"], report["goal"]) == (1, "cancelled", "find a television")
    rig.until_stopped_for_good()


def test_queued_goals_start_no_search_after_stop_or_suspension(rig):
    rig.up("go1", "rotate_left")
    stop_client = rig.client("ring/stop")
    rig.set_off()
    for goal in ("chair", "television", "basketball", "houseplant"):
        rig.send(goal)
    rig.until(stop_client.call_async(Trigger.Request()).done)
    rig.until_stopped_for_good()
    assert rig.statuses[-1].state is State.CANCELLED

    search_count = rig.statuses[-1].search
    rig.nodes["policy"].suspend()
    rig.listen(3)
    rig.send("spray bottle")
    rig.listen(0.5)
    rig.nodes["policy"].resume()
    rig.until(lambda: "rejected the goal 'spray bottle'" in rig.statuses[-1].reason)
    assert rig.statuses[-1].search == search_count


def test_search_ends_when_ring_goal_is_suspended_unless_detached(rig):
    rig.up("go1", "rotate_left")
    client = rig.command("goal", "chair", stderr=subprocess.DEVNULL)
    rig.until_state(State.RUNNING)
    client.send_signal(signal.SIGSTOP)
    assert "unreachable for 4 s" in rig.until_ended().reason
    client.send_signal(signal.SIGCONT)
    assert client.wait(60) == 1

    assert rig.command("goal", "chair", "--detach").wait(60) == 0
    rig.listen(LEASE_TIMEOUT_S + 1)
    assert rig.statuses[-1].state is State.RUNNING
    assert rig.command("goal", "stop").wait(60) == 0
    assert rig.until_ended().reason == "a stop was requested"


def test_command_on_another_mux_input_cancels_search(rig):
    rig.up("go1", "rotate_left")
    mux, joystick, idle_input = Node("twist_mux"), twist_topic("/joy_vel"), twist_topic("/idle_vel")
    for topic in (rig.velocity_topic, joystick, idle_input):
        topic.subscribe(mux, lambda velocity: None)
    send_joystick, send_idle = joystick.publisher(rig.probe), idle_input.publisher(rig.probe)
    rig.probe.create_timer(0.1, lambda: send_idle(STOP))
    rig.until(lambda: rig.probe.count_subscribers(joystick.name) == 2)
    rig.listen(1)
    rig.set_off()
    rig.listen(1)
    assert rig.statuses[-1].state is State.RUNNING
    send_joystick(STOP)
    status = rig.until_ended()
    mux.destroy_node()
    assert status.state is State.CANCELLED
    assert status.reason == "someone else sent a velocity command on /joy_vel"
