"""What the sensors miss is run into once."""

import pytest

from ring.motion.actions import MOTIONS
from ring.motion.controller import Outcome
from ring.motion.pose import Pose
from ring.robots import load_profile
from ring_sim.guard import courses
from ring_sim.guard.physical import PhysicalRobot
from ring_sim.house.parts import Rect

START = Pose(3, 4)
BESIDE_THE_TAIL, BEHIND = Rect(2.6, 3.6, 2.9, 3.78), Rect(2.3, 3.8, 2.58, 4.2)


def go1_beside(outline):
    """Its profile wrongly guarantees free space about the start, so the guard lets it move into the box."""
    profile = load_profile("go1")
    guard = profile.guard.model_copy(update={"start_clearance_m": 0.4})
    scene = courses.room([courses.box("box", outline, 0, 0.3)])
    return PhysicalRobot("go1", scene, START, 0, profile.model_copy(update={"guard": guard}))


@pytest.mark.parametrize(
    ("outline", "action", "way_out"),
    [(BESIDE_THE_TAIL, "rotate_left", "rotate_right_small"), (BEHIND, "move_back", "move_ahead")],
)
def test_a_move_that_stalled_is_not_tried_again_but_the_way_out_is_open(outline, action, way_out):
    robot = go1_beside(outline)
    assert [robot.step(MOTIONS[action]) for _ in range(3)] == [Outcome.BLOCKED] * 3
    assert robot.base.collisions == 1
    assert "when it last tried that here, the base" in robot.pilot.reason
    assert robot.step(MOTIONS[way_out]) is Outcome.ARRIVED


def test_a_new_search_tries_again():
    robot = go1_beside(BESIDE_THE_TAIL)
    for _ in range(2):
        robot.step(MOTIONS["rotate_left"])
    robot.scene = courses.room()
    robot.pilot.begin_search()
    assert robot.step(MOTIONS["rotate_left"]) is Outcome.ARRIVED
