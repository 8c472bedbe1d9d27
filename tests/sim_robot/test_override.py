"""Whole searches on the simulated physics, while someone else's command replaces ring's."""

import pytest

from ring.mission.status import State
from ring.motion.pose import Pose
from ring.motion.state import Velocity
from ring_sim.embodiment import ROBOTS
from ring_sim.guard import courses
from ring_sim.mission.run import Manner, Mission
from ring_sim.task import Task, category_goal

OVERRIDE_DURATION_S = 2.5


def run_search(robot, actions, override=None, inference_s=0.05):
    """`override` replaces ring's commands from the second decision, as a higher-priority input would."""
    task = Task(courses.room(), ROBOTS[robot], category_goal("mug", ()), Pose(3, 4))
    override_end_s = 0.0

    def decide(status, images):
        nonlocal override_end_s
        if override and status.step == 1:
            override_end_s = mission._base.time_s + OVERRIDE_DURATION_S
        return actions[status.step]

    def move_base(command):
        remaining_s = override_end_s - mission._base.time_s
        if override and remaining_s > -0.2:
            return original_move(override if remaining_s > 0 else Velocity())
        return original_move(command)

    mission = Mission(robot, task, Manner(inference_s), decide, len(actions), "0")
    original_move, mission._robot.move = mission._robot.move, move_base
    return mission.run("find a mug").status


@pytest.mark.parametrize(
    ("robot", "action", "override", "inference_s"),
    [
        ("locobot", "move_ahead", Velocity(turn_rad_s=0.5), 0.05),
        ("locobot", "rotate_left", Velocity(0.15), 0.05),
        ("locobot", "rotate_left", Velocity(0.15), 3.0),  # between steps
        ("stretch", "move_ahead", Velocity(turn_rad_s=-0.4), 0.05),
        ("go1", "move_ahead", Velocity(-0.2), 0.05),
    ],
)
def test_search_is_cancelled_when_base_follows_another_command(robot, action, override, inference_s):
    status = run_search(robot, [action] * 5, override, inference_s)
    assert (status.state, status.reason.partition(":")[0]) == (State.CANCELLED, "someone else has taken over")


@pytest.mark.parametrize("robot", ["stretch", "locobot", "go1"])
def test_own_motion_is_not_a_takeover(robot):
    actions = ["move_ahead", "move_ahead", "move_back", "rotate_left", "rotate_right", "move_ahead", "done"]
    assert run_search(robot, actions).state is State.DONE
