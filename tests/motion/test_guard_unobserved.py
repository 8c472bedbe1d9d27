"""Unobserved space, infinite ranges, and a robot that is lifted or carried, on ray-cast rooms of boxes."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ring.motion.actions import MOTIONS
from ring.motion.controller import Outcome
from ring.motion.guard import Guard, Pilot, overhead
from ring.motion.guard.memory import GroundMap
from ring.motion.guard.shape import Footprint, end_of, placed
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState
from ring.robots import load_profile
from ring.robots.guard import GuardSettings
from ring.robots.profile import Body
from ring.sensing.ranges import DepthImage, Scan

AHEAD, BACK, LEFT, RIGHT = (end_of(MOTIONS[name]) for name in list(MOTIONS)[:4])
TURNS = {name for name, motion in MOTIONS.items() if motion.turn_rad}
# A box is x0, y0, x1 and y1, and has no top.
ROOM = [(4, -3, 4.1, 3), (-3.1, -3, -3, 3), (-3, 2.5, 4, 2.6), (-3, -2.1, 4, -2)]
CORRIDOR = [(-50, 0.8, 50, 0.9), (-50, -0.9, 50, -0.8)]
BEARINGS_RAD = np.radians(np.arange(-180, 180))
GO1 = load_profile("go1")


def make_laser_profile(shape="box", height_m=0.19):
    body = Body(width_m=0.35, length_m=0.35, height_m=0.36, shape=shape)
    guard = GuardSettings(lasers=[{"topic": "scan", "height_m": height_m}])
    return GO1.model_copy(update={"body": body, "guard": guard, "drive": load_profile("locobot").drive})


def cast_rays(origin, angles_rad, boxes):
    directions = np.stack([np.cos(angles_rad), np.sin(angles_rad)], axis=1) + 1e-12
    ranges_m = np.full(len(angles_rad), np.inf)
    for box in np.array(boxes, float):
        low, high = (box[:2] - origin[:2]) / directions, (box[2:] - origin[:2]) / directions
        entry_m, exit_m = np.minimum(low, high).max(axis=1), np.maximum(low, high).min(axis=1)
        ranges_m = np.where((entry_m > 0) & (entry_m <= exit_m), np.minimum(ranges_m, entry_m), ranges_m)
    return np.where(ranges_m > 12, np.inf, ranges_m)


class Robot:
    """Feeds a guard exact readings. `odometry` differs from `pose` once the robot has been displaced."""

    def __init__(self, profile, boxes=ROOM, edit_ranges=lambda ranges_m: ranges_m):
        self.pilot, self.profile, self.boxes, self.edit_ranges = Pilot(profile), profile, boxes, edit_ranges
        self.guard, self.pose, self.odometry, self.time_s = self.pilot.guard, Pose(), Pose(), 0.0
        self.sense()

    def sense(self):
        self.time_s += 0.1
        self.pilot.update(BaseState(self.time_s, self.odometry, STOP))
        if self.profile.guard.lasers:
            ranges_m = self.edit_ranges(cast_rays(self.pose, BEARINGS_RAD + self.pose.yaw, self.boxes))
            self.guard.add_scan(0, Scan(self.time_s, ranges_m, -math.pi, math.radians(1), 0.25))
            return
        angles_rad = np.arctan((52.5 - np.arange(106)) / 56)
        ranges_m = cast_rays(self.pose.compose(Pose(0.27)), angles_rad + self.pose.yaw, self.boxes)
        floor_m = 0.28 * 54 / np.maximum(np.arange(60) - 29.5, 1e-9)
        depth_m = np.minimum(ranges_m * np.cos(angles_rad), floor_m[:, None])
        depth_m[(depth_m < 0.2) | (depth_m > 12)] = np.nan
        self.guard.add_depth(0, DepthImage(self.time_s, self.edit_ranges(depth_m), 56, 54, 52.5, 29.5))

    def drive(self, distance_m, is_lifted=False):
        for _ in range(round(distance_m / 0.1)):
            self.odometry = self.odometry.compose(Pose(0.1))
            self.pose = self.pose if is_lifted else self.pose.compose(Pose(0.1))
            self.sense()
        return self

    def begin_search(self):
        self.sense()
        self.pilot.begin_search()
        self.sense()


def replace_sector(value, half_angle_deg):
    return lambda ranges_m: np.where(np.abs(BEARINGS_RAD) < math.radians(half_angle_deg), value, ranges_m)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.builds(Pose, st.floats(-30, 30), st.floats(-30, 30), st.floats(-3, 3)))
def test_long_body_may_only_go_ahead_at_start_whatever_its_offset_from_the_grid(odometry):
    robot = Robot(GO1)
    robot.pilot = Pilot(GO1)
    robot.guard, robot.odometry = robot.pilot.guard, odometry
    robot.sense()
    reasons = robot.pilot.check_motions()
    assert set(reasons) == {"move_back", *TURNS}
    assert all(reason.startswith("unobserved space") for reason in reasons.values())


def test_long_body_turns_after_the_straight_run_that_the_advice_names():
    robot = Robot(GO1)
    assert "needs 1.2 m" in robot.guard.add_advice(robot.guard.hazard(LEFT), MOTIONS["rotate_left"])
    for _ in range(5):
        assert not robot.guard.hazard(AHEAD)
        robot.drive(0.2)
    assert robot.pilot.check_motions() == {}


def test_start_clearance_lets_long_body_turn_at_start():
    profile = GO1.model_copy(update={"guard": GO1.guard.model_copy(update={"start_clearance_m": 0.3})})
    assert not TURNS & set(Robot(profile).pilot.check_motions())


def test_pilot_says_how_to_place_robot_with_no_safe_step():
    robot = Robot(GO1, [(0.5, -2, 0.6, 2)])
    robot.pilot.begin_step(MOTIONS["move_ahead"])
    while not robot.pilot.outcome:
        robot.sense()
    assert robot.pilot.outcome is Outcome.BLOCKED
    assert "place it with 1.2 m of free floor ahead" in robot.pilot.reason


@pytest.mark.parametrize(("shape", "may_turn"), [("round", True), ("box", False)])
def test_round_body_turns_beside_a_wall_and_with_a_blind_laser(shape, may_turn):
    beside_wall = Robot(make_laser_profile(shape), [*ROOM, (-2, 0.19, 2, 0.3)])
    blind = Robot(make_laser_profile(shape), edit_ranges=replace_sector(np.nan, 170))
    for robot in (beside_wall, blind):
        assert (not robot.guard.hazard(LEFT)) == may_turn


def test_body_rejects_round_shape_with_unequal_sizes():
    with pytest.raises(ValueError, match="width_m equal to length_m"):
        Body(width_m=0.3, length_m=0.4, height_m=1, shape="round")


@given(st.booleans(), st.floats(-1, 1), st.floats(-1, 1), st.sampled_from(list(MOTIONS.values())))
def test_travel_bounds_the_decrease_of_any_gap(is_round, x, y, motion):
    footprint, point = Footprint(-0.1, 0.2, 0.2, is_round), np.array([[x, y]])
    decrease_m = max(footprint.gaps_m(point)[0], 0) - max(footprint.swept_gaps_m(point, end_of(motion))[0], 0)
    assert decrease_m <= footprint.get_travel_m(end_of(motion)) + 1e-9


def test_laser_above_body_blocks_step_toward_wall():
    robot = Robot(make_laser_profile(height_m=0.5), [*ROOM, (0.35, -1, 0.5, 1)])
    assert robot.guard.hazard(AHEAD).startswith("an obstacle 0.17 m ahead")


def test_sector_that_never_returned_a_range_is_blind():
    robot = Robot(make_laser_profile(), edit_ranges=replace_sector(np.inf, 60))
    assert robot.guard.hazard(AHEAD).startswith("unobserved space")
    assert not robot.guard.hazard(BACK)


def test_positive_infinity_clears_obstacle_on_beams_that_have_worked():
    robot = Robot(make_laser_profile(), [*CORRIDOR, (0.3, -0.2, 0.4, 0.2)])
    assert "an obstacle" in robot.guard.hazard(AHEAD)
    robot.boxes = CORRIDOR
    robot.sense()
    assert not robot.guard.hazard(AHEAD)


def test_positive_infinity_keeps_obstacle_inside_minimum_range():
    robot = Robot(
        make_laser_profile(), [*ROOM, (0.32, -0.1, 0.4, 0.1)], lambda r: np.where(r < 0.25, np.inf, r)
    )
    assert "an obstacle" in robot.drive(0.1).guard.hazard(AHEAD)


def test_laser_that_loses_every_beam_at_once_clears_nothing():
    robot = Robot(make_laser_profile(), [*ROOM, (0.35, -0.2, 0.4, 0.2)])
    robot.edit_ranges = replace_sector(np.inf, 181)
    robot.sense()
    robot.sense()
    assert "an obstacle" in robot.guard.hazard(AHEAD)


def test_negative_infinity_is_an_obstacle_until_the_beam_returns():
    robot = Robot(make_laser_profile())
    for edit_ranges, is_blocked in ((replace_sector(-np.inf, 5), True), (lambda ranges_m: ranges_m, False)):
        robot.edit_ranges = edit_ranges
        robot.sense()
        assert ("an obstacle" in robot.guard.hazard(AHEAD)) == is_blocked


def test_mixed_returns_beside_the_robots_own_post_are_no_obstacle():
    def add_post(ranges_m):
        ranges_m[220:230] = [0.29, 0.26, *[0.2] * 6, 0.26, 0.29]
        return ranges_m

    robot = Robot(make_laser_profile())
    robot.edit_ranges = add_post
    robot.sense()
    assert not robot.guard.hazard(AHEAD)


def test_leg_that_steps_inside_minimum_range_blocks_until_it_leaves():
    robot = Robot(GO1).drive(1.0)
    robot.boxes = [*ROOM, (1.37, -0.04, 1.45, 0.04)]
    robot.sense()
    assert "nearer than it can measure" in robot.guard.hazard(AHEAD)
    assert "nearer than it can measure" in robot.guard.hazard_underway(Pose(0.1))
    robot.boxes = ROOM
    robot.sense()
    assert not robot.guard.hazard(AHEAD)


def test_stereo_band_of_a_near_door_frame_at_the_image_edge_is_no_obstacle():
    def add_band(depth_m):
        depth_m[:, :16] = np.nan
        return depth_m

    robot = Robot(GO1).drive(1.0)
    robot.edit_ranges = add_band
    robot.sense()
    assert not robot.guard.hazard(AHEAD)


def test_small_patch_of_negative_infinity_in_depth_blocks_step():
    def add_patch(depth_m):
        depth_m[20:24, 50:54] = -np.inf
        return depth_m

    assert "an obstacle" in Robot(GO1, edit_ranges=add_patch).guard.hazard(AHEAD)


@pytest.mark.parametrize(("value", "is_cleared"), [(np.inf, True), (np.nan, False)])
def test_positive_infinity_in_depth_clears_obstacle_and_a_hole_does_not(value, is_cleared):
    robot = Robot(GO1, [*CORRIDOR, (0.9, -0.2, 1.0, 0.2)])
    robot.boxes, robot.edit_ranges = CORRIDOR, lambda depth_m: np.where(np.isnan(depth_m), value, depth_m)
    robot.sense()
    robot.odometry = Pose(0.4)
    robot.guard.add_state(BaseState(robot.time_s, robot.odometry, STOP))
    assert (not robot.guard.hazard(AHEAD)) == is_cleared


@pytest.mark.parametrize("profile", [GO1, make_laser_profile()], ids=["depth", "laser"])
def test_lifted_robot_is_a_fault_within_one_metre(profile):
    robot = Robot(profile).drive(1.5)
    assert not robot.guard.odometry_fault
    robot.drive(1.0, is_lifted=True).pilot.begin_step(MOTIONS["move_ahead"])
    robot.sense()
    assert (robot.pilot.outcome, "lifted" in robot.pilot.reason) == (Outcome.STUCK, True)
    robot.begin_search()
    assert not robot.guard.odometry_fault


@pytest.mark.parametrize("profile", [GO1, make_laser_profile()], ids=["depth", "laser"])
def test_plain_corridor_is_no_fault_although_its_ranges_never_change(profile):
    assert not Robot(profile, CORRIDOR).drive(4.0).guard.odometry_fault


@pytest.mark.parametrize(
    ("carried_to", "idle_s", "may_turn"), [(None, 60, True), (None, 700, False), (Pose(-1, 1, 2), 60, False)]
)
def test_next_search_keeps_free_space_unless_robot_was_carried_or_long_idle(carried_to, idle_s, may_turn):
    robot = Robot(GO1).drive(1.5)
    robot.pose, robot.time_s = carried_to or robot.pose, robot.time_s + idle_s
    robot.begin_search()
    assert (not robot.guard.hazard(LEFT)) == may_turn
    assert not robot.guard.hazard(AHEAD)


def test_robot_that_is_placed_as_advised_forgets_the_wall():
    robot = Robot(GO1, [*ROOM, (0.9, -1, 1.0, 1)]).drive(0.5)
    assert robot.guard.get_placement_advice()
    robot.pose = Pose(0, 0, math.pi)
    robot.begin_search()
    assert not robot.guard.hazard(AHEAD)


def test_overhead_shows_floor_only_where_observed():
    drawn = Robot(GO1, [*ROOM, (1.51, -0.2, 1.6, 0.2)]).guard.overhead()

    def get_cell(x, y):
        column, row = ((np.array([x, y]) - drawn.corner_m) // drawn.cell_m).astype(int)
        return drawn.cells[row, column]

    assert [get_cell(x, 0) for x in (-0.5, 0, 1.0, 1.5, 1.7)] == [
        overhead.UNSEEN,
        overhead.FLOOR,
        overhead.FLOOR,
        overhead.OBSTACLE,
        overhead.UNSEEN,
    ]
    assert get_cell(0, 0.3) == overhead.UNSEEN


def test_check_motions_uses_given_start_and_changes_nothing():
    guard = Robot(make_laser_profile(), [*ROOM, (0.5, -1, 0.6, 1)]).guard
    before = guard.overhead().cells
    assert "move_ahead" in guard.check_motions(Pose(0.2))
    assert "move_ahead" not in guard.check_motions()
    np.testing.assert_array_equal(guard.overhead().cells, before)


def test_check_motions_omits_unobserved_space_until_the_head_has_looked():
    guard = Guard(load_profile("locobot"))
    guard.add_state(BaseState(0.0, Pose(), STOP))
    assert guard.glances_before(Pose())
    assert set(guard.check_motions()) == {"move_ahead", "move_back"}  # it looked, and no image came
    guard.add_state(BaseState(1.0, Pose(yaw=1.0), STOP))
    assert set(guard.check_motions()) == {"move_back"}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.builds(Pose, st.floats(-1e3, 1e3), st.floats(-1e3, 1e3), st.floats(-3, 3)), st.floats(-5, 5))
def test_ground_map_keeps_cells_in_place_when_it_shifts(pose, offset_m):
    ground_map = GroundMap()
    cells, indices = ground_map.list_cells(pose, 1.0)
    ground_map.mark_free(indices[:1], 0.0)
    ground_map.get_patch(pose.compose(Pose(offset_m, -offset_m)), 1.0, 0.0)
    patch = ground_map.get_patch(pose, 1.0, 0.0)
    np.testing.assert_allclose(
        placed(patch.get_centres(patch.is_free), pose), placed(cells[:1], pose), atol=1e-6
    )
