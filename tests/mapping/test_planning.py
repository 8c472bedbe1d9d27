import math

import numpy as np
import pytest
from mapping.grids import GridRobot

from ring.mapping.explorer import Explorer
from ring.mapping.navigator import Viewpoint
from ring.motion.pose import Pose
from ring.perception.camera import build_color_camera
from ring.robots import load_profile

TWO_ROOMS = [(0, 0, 3, 3), (2.9, 0.3, 3.3, 1.1), (3.2, 0, 6, 3)]


def drive_to(robot, goal_m):
    for step_count in range(20):
        node = int(np.hypot(*(robot.navigator.graph.positions_m - goal_m).T).argmin())
        actions = robot.navigator.plan_path(Viewpoint(node, 1.0))
        assert actions is not None, f"no path after {step_count} plans, at {robot.pose}"
        if not actions:
            return
        for action in actions:
            if action in robot.navigator.blocked_actions:
                break
            robot.step(action)


@pytest.mark.parametrize("name", ["stretch", "locobot", "go1"])
def test_path_passes_doorway(name):
    robot = GridRobot(name, TWO_ROOMS, Pose(2.0, 2.2, math.pi))
    drive_to(robot, (4.5, 2.2))
    assert math.dist(robot.pose[:2], (4.5, 2.2)) < 0.4


def test_long_body_reverses_out_of_dead_end():
    robot = GridRobot("go1", [(0, 0, 3, 3), (2.9, 1.2, 4.2, 1.7)], Pose(3.7, 1.45, 0.0))
    drive_to(robot, (1.0, 1.0))
    assert math.dist(robot.pose[:2], (1.0, 1.0)) < 0.4


def test_stalled_action_is_blocked_at_that_pose_only():
    robot = GridRobot("locobot", TWO_ROOMS, Pose(1.5, 1.5, 0.0))
    robot.navigator.record_stall("move_ahead")
    robot.update()
    assert robot.navigator.blocked_actions == {"move_ahead"}
    robot.step("rotate_left")
    assert not robot.navigator.blocked_actions


def test_repeated_view_has_no_gain():
    robot = GridRobot("stretch_nav_camera", TWO_ROOMS, Pose(0.5, 1.5, 0.0))
    assert robot.navigator.map.searched_area_m2 > 2
    assert robot.update() == 0


def test_coverage_stops_at_wall():
    occupancy = GridRobot("stretch_nav_camera", TWO_ROOMS, Pose(1.0, 2.5, 0.0)).navigator.map
    in_front, behind = occupancy.coverage[occupancy.get_indices(np.array([(2.6, 2.5), (3.8, 2.5)]))]
    assert in_front > 0.9 and behind == 0


def test_explorer_covers_both_rooms_and_then_stops():
    robot = GridRobot("stretch_nav_camera", TWO_ROOMS, Pose(1.0, 2.0, math.pi))
    explorer = Explorer(robot.navigator)
    for _ in range(250):
        if not (action := explorer.select_action()):
            break
        robot.step(action)
    assert action is None
    assert robot.navigator.map.searched_area_m2 > 0.9 * (9 + 8.4)


def test_stall_expires():
    robot = GridRobot("locobot", TWO_ROOMS, Pose(1.5, 1.5, 0.0))
    robot.navigator.record_stall("move_ahead")
    for _ in range(12):
        robot.update()
    assert not robot.navigator.blocked_actions


def test_tilted_camera_does_not_cover_floor_above_image():
    navigator = GridRobot("stretch_nav_camera", TWO_ROOMS, Pose(0.5, 1.5, math.pi)).navigator
    navigator.coverage.add_view(
        build_color_camera(load_profile("stretch_nav_camera"), Pose(0.5, 1.5), 16 / 9, 40)
    )
    near, far = navigator.map.coverage[navigator.map.get_indices(np.array([(1.3, 1.5), (2.8, 1.5)]))]
    assert near > 0.9 and far == 0
