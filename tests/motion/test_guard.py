"""The guard on readings worked out by hand, with no simulator that could share a mistake with it."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ring.errors import InputError
from ring.motion.actions import MOTIONS, Motion
from ring.motion.controller import Outcome
from ring.motion.guard import Guard, Pilot, blind_zones
from ring.motion.guard.head import Gaze
from ring.motion.guard.mounts import depth_mount
from ring.motion.guard.shape import Footprint, end_of, seen_from
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState, Velocity
from ring.robots import load_profile, robot_names
from ring.robots.guard import DepthSensor, GuardSettings
from ring.sensing.ranges import DepthImage, Scan

AHEAD, BACK, LEFT, RIGHT = (end_of(MOTIONS[name]) for name in list(MOTIONS)[:4])


def with_guard(robot, **settings):
    return load_profile(robot).model_copy(update={"guard": GuardSettings(**settings)})


def posts_scan(posts, stamp_s=0.0):
    """From Stretch's lidar, which faces backward from the pivot. Posts are (x, y) in the pivot's frame."""
    ranges_m = np.full(720, 5.0)
    for x, y in posts:
        ranges_m[round(math.atan2(-y, -x) / math.tau * 720 + 360) % 720] = math.hypot(x, y)
    return Scan(stamp_s, ranges_m, -math.pi, math.tau / 720)


def laser_guard(*posts, velocity=STOP):
    guard = Guard(with_guard("stretch", lasers=load_profile("stretch").guard.lasers))
    guard.add_state(BaseState(0.0, Pose(), velocity))
    assert guard.add_scan(0, posts_scan(posts))
    return guard


def view(height_m, pitch_deg, board=None, edge_m=math.inf, stamp_s=0.0):
    """Of a floor that falls 0.3 m at `edge_m`, and a wide board (distance, bottom, top) across the way."""
    down = (np.arange(60) - 29.5) / 54
    cos, sin = math.cos(math.radians(pitch_deg)), math.sin(math.radians(pitch_deg))
    forward, fall = cos - sin * down, sin + cos * down
    depth_m = np.where(fall > 0, height_m / fall, 9.0)
    depth_m = np.where((fall > 0) & (depth_m * forward > edge_m), (height_m + 0.3) / fall, depth_m).clip(
        max=9
    )
    if board:
        z = height_m - fall * board[0] / forward
        depth_m = np.where((forward > 0) & (board[1] < z) & (z < board[2]), board[0] / forward, depth_m)
    return DepthImage(stamp_s, np.repeat(depth_m[:, None], 106, axis=1), 56, 54, 52.5, 29.5)


def go1_guard(image):
    guard = Guard(load_profile("go1"))
    guard.add_state(BaseState(0.0, Pose(), STOP))
    assert guard.add_depth(0, image)
    return guard


def at(guard, x, stamp_s=1.0):
    guard.add_state(BaseState(stamp_s, Pose(x), STOP))
    return guard


@given(st.floats(-0.7, 0.7), st.floats(-0.7, 0.7), st.sampled_from(list(MOTIONS.values())))
def test_the_swept_gap_is_the_least_along_the_way(x, y, motion):
    footprint, point = Footprint(-0.11, 0.165, 0.17), np.array([[x, y]])
    poses = (Pose(*(share * np.array(end_of(motion)))) for share in np.linspace(0, 1, 60))
    least_m = min(footprint.gaps_m(seen_from(point, pose))[0] for pose in poses)
    assert max(footprint.swept_gaps_m(point, end_of(motion))[0], 0) == pytest.approx(
        max(least_m, 0), abs=0.006
    )


def test_a_post_ahead_stops_only_the_step_toward_it():
    guard = laser_guard((0.255, 0.0))
    assert guard.hazard(AHEAD) == "an obstacle 0.20 m ahead, 0.17 m above the floor"
    assert not any(map(guard.hazard, (BACK, LEFT, RIGHT)))
    assert not laser_guard((0.30, 0.0)).hazard(AHEAD)


def test_turning_left_swings_stretchs_rear_to_the_right():
    guard = laser_guard((-0.17, -0.24))
    assert "to the right" in guard.hazard(LEFT)
    assert not guard.hazard(RIGHT)


def test_a_robot_within_the_margin_may_leave_but_not_close_in():
    guard = laser_guard((0.066, 0.0))
    assert guard.hazard(Pose(0.005))
    assert not guard.hazard(BACK)


def test_braking_distance_counts_beyond_the_end_of_the_step():
    assert not laser_guard((0.15, 0.0)).hazard_underway(Pose(0.02))
    assert laser_guard((0.15, 0.0), velocity=Velocity(0.15)).hazard_underway(Pose(0.02))


def test_a_late_reading_is_placed_where_it_was_taken():
    guard = at(laser_guard(), 0.1, stamp_s=0.2)
    assert guard.add_scan(0, posts_scan([(0.355, 0.0)], stamp_s=0.0))
    assert "0.20 m ahead" in guard.hazard(AHEAD)
    assert not guard.add_scan(0, posts_scan([], stamp_s=-5.0))


def test_a_post_goes_when_it_is_seen_through_but_not_when_its_beam_is_lost():
    guard, lost = laser_guard((0.255, 0.0)), posts_scan([])
    lost.ranges_m[:3] = np.nan
    guard.add_scan(0, lost)
    assert guard.hazard(AHEAD)
    guard.add_scan(0, posts_scan([]))
    assert not guard.hazard(AHEAD)


@pytest.mark.parametrize(("bottom_m", "is_in_the_way"), [(0.33, True), (0.47, False)])
def test_an_overhang_counts_up_to_the_bodys_full_height(bottom_m, is_in_the_way):
    assert bool(at(go1_guard(view(0.28, 0, (0.6, bottom_m, 0.6))), 0.4).hazard(AHEAD)) == is_in_the_way


def test_a_low_obstacle_is_remembered_below_the_view_and_into_the_next_search():
    guard = at(go1_guard(view(0.28, 0, (0.6, 0, 0.09))), 0.4)
    guard.add_depth(0, view(0.28, 0, stamp_s=1.0))
    guard.begin_search()
    assert "an obstacle 0.15 m ahead" in guard.hazard(AHEAD)


@pytest.mark.parametrize("pitch_error_deg", [-3, 3])
def test_a_tipped_camera_makes_neither_obstacle_nor_drop_of_the_floor(pitch_error_deg):
    guard = go1_guard(view(0.28, pitch_error_deg))
    assert not any(at(guard, x).hazard(AHEAD) for x in np.arange(0, 2.0, 0.2))


def test_a_drop_is_an_obstacle():
    guard = go1_guard(view(0.28, 0, edge_m=1.0))
    assert not at(guard, 0.4).hazard(AHEAD)
    assert "a drop" in at(guard, 0.7).hazard(AHEAD)


def test_a_drop_that_begins_in_the_blind_zone_is_not_approached():
    assert go1_guard(view(0.28, 0, edge_m=0.3)).hazard(AHEAD) == "unseen floor next to a drop"


def test_a_covered_camera_stops_the_robot_going_ahead():
    image = view(0.28, 0)
    image.depth_m[:] = np.nan
    assert "sees nothing" in go1_guard(image).hazard(AHEAD)


def test_guard_reverses_only_into_space_that_the_body_has_occupied():
    guard = go1_guard(view(0.28, 0))
    assert "unobserved space" in guard.hazard(BACK)
    for x in np.arange(0, 0.45, 0.05):
        at(guard, x)
    assert not any(at(guard, x).hazard(BACK) for x in (0.4, 0.2))
    assert "unobserved space" in at(guard, 0.0).hazard(BACK)


def make_stretch_guard(poses, post=None):
    """With a depth camera that has sent no image. `post` is x and y from the last of `poses`."""
    guard = Guard(load_profile("stretch_nav_camera"))
    for pose in poses:
        guard.add_state(BaseState(0.0, pose, STOP))
    assert guard.add_scan(0, posts_scan([post] if post else []))
    return guard


def test_guard_reverses_one_step_onto_unseen_floor_only_without_room_to_advance_or_turn():
    assert "floor that it has not seen" in make_stretch_guard([Pose()], post=(-0.1, -0.25)).hazard(BACK)
    assert "floor that it has not seen" in make_stretch_guard([Pose()]).hazard(BACK)
    assert not make_stretch_guard([Pose()], post=(0.16, 0.0)).hazard(BACK)
    assert "floor that it has not seen" in make_stretch_guard([Pose(), Pose(-0.2)], (0.16, 0.0)).hazard(BACK)


@pytest.mark.parametrize(("first_x", "may_reverse"), [(0.0, True), (-0.2, False)])
def test_a_turn_wins_the_ground_under_stretchs_tail_unless_it_backed_there_blind(first_x, may_reverse):
    turn = [Pose(first_x, 0.0, yaw) for yaw in np.linspace(0, 1.6 if may_reverse else 0.3, 9)]
    assert (not make_stretch_guard([Pose(), *turn], post=(0.16, 0.0)).hazard(BACK)) == may_reverse


def test_the_margin_to_a_remembered_obstacle_grows_with_the_distance_driven():
    guard = go1_guard(view(0.28, 0, (0.6, 0, 0.3)))
    assert not at(guard, 0.29).hazard(AHEAD)  # it would end 6 cm short
    for x in (-0.1, 0.29) * 8:
        at(guard, x)
    assert "an obstacle 0.26 m ahead" in guard.hazard(AHEAD)


def test_drift_does_not_close_the_way_out_of_a_tight_spot():
    guard = laser_guard((-0.1, 0.2), (-0.4, 0.197))  # 3 cm beside the body, and a little less behind it
    for x in (1.0, 0.0) * 6:
        at(guard, x)
    assert not guard.hazard(BACK)


def run_pilot(pilot, obeys_down=True, has_depth=True):
    """At rest, under a head that moves at once. Gives the gazes and velocities that were asked for."""
    gazes, velocities = [], set()
    for time_s in np.arange(150) / 10:
        velocities.add(pilot.update(BaseState(time_s, Pose(), STOP)))
        if pilot.outcome:
            break
        gazes.append(pilot.glance.gaze)
        gaze = (obeys_down and pilot.glance.gaze) or Gaze(0)
        pilot.add_gaze(gaze, time_s)
        if has_depth:
            pilot.add_depth(0, view(0.87, gaze.pitch_down_deg, stamp_s=time_s))
    return gazes, velocities


def test_a_search_begins_by_looking_down_and_ends_that_with_the_head_back():
    pilot = Pilot(load_profile("locobot"))
    pilot.begin_step(Motion())
    gazes, velocities = run_pilot(pilot)
    assert {gaze.left_deg for gaze in gazes if gaze} == {75, -75, 0}
    assert (pilot.outcome, gazes[-1], velocities) == (Outcome.ARRIVED, None, {STOP})


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [({"obeys_down": False}, "did not look down"), ({"has_depth": False}, "no recent range reading")],
)
def test_a_step_never_starts_with_a_stuck_head_or_no_depth(mishap, reason):
    pilot = Pilot(load_profile("locobot"))
    pilot.begin_step(MOTIONS["move_ahead"])
    assert run_pilot(pilot, **mishap)[1] == {STOP}
    assert pilot.outcome is Outcome.TIMED_OUT
    assert reason in pilot.reason


def test_every_robot_is_guarded_unless_its_profile_says_otherwise():
    assert all(load_profile(name).guard.depth for name in robot_names())
    assert "drive_unguarded" in GuardSettings().refusal
    pilot = Pilot(with_guard("go1", drive_unguarded=True))
    pilot.begin_step(MOTIONS["move_ahead"])
    assert run_pilot(pilot, has_depth=False)[1] != {STOP}


def test_a_depth_sensor_must_belong_to_a_camera(tmp_path):
    (tmp_path / "robot.yaml").write_text("guard: {depth: [{topic: depth/image, camera: 1}]}")
    with pytest.raises(InputError, match="names a camera past the last"):
        load_profile("go1", str(tmp_path / "robot.yaml"))


def test_a_lens_swings_forward_down_and_round_with_its_head():
    profile = load_profile("locobot_mast")
    sensor = DepthSensor(topic="depth", ahead_m=0.05, lever_m=0.1, left_m=0.02)
    mount = depth_mount(profile, sensor, Gaze(30, 90))
    assert (*mount.pose[:2], mount.height_m) == pytest.approx((0.03, 0.0866, 0.82), abs=1e-4)


def test_blind_zones_follow_from_the_mounting():
    level = with_guard("locobot_mast", depth=[{"topic": "depth", "fov_deg": (69, 42)}])
    assert "in the first 2.09 m ahead" in blind_zones(level)[0]  # 2.27 m from the camera
    lasers = load_profile("stretch").guard.lasers
    zones = " ".join(blind_zones(with_guard("stretch", lasers=lasers)))
    assert "drops and stairs" in zones
    assert "103° to 136°" in zones


def test_a_look_ends_with_the_head_there_and_a_stuck_head_times_it_out():
    pilot, state = Pilot(with_guard("locobot", drive_unguarded=True)), BaseState(0.0, Pose(), STOP)
    for down_rad, reached_deg, outcome in ((0.5236, 30, Outcome.ARRIVED), (-0.5236, 30, Outcome.TIMED_OUT)):
        pilot.begin_look(down_rad)
        began_s = state.stamp_s
        while not pilot.outcome:
            state = state._replace(stamp_s=state.stamp_s + 0.05)
            pilot.add_gaze(Gaze(reached_deg if state.stamp_s > 1 else 0), state.stamp_s)
            assert pilot.update(state) == STOP
        assert (pilot.outcome, state.stamp_s - began_s > 1) == (outcome, True)
    assert "did not tilt to 0° down" in pilot.reason
