import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from ring.errors import InputError
from ring.motion.actions import MOTIONS
from ring.motion.guard.shape import placed
from ring.motion.guard.views import Ground
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState
from ring.robots import load_profile, robot_names
from ring_sim.benchmark import benchmark_task
from ring_sim.embodiment import ROBOTS
from ring_sim.guard import contact, courses, office, trials, wander
from ring_sim.guard.ideal import IdealRobot
from ring_sim.guard.sensors import KITS, DepthCamera, Lidar
from ring_sim.house.parts import Rect
from ring_sim.task import random_start


def test_contact_is_exact_for_a_turned_body_and_passes_under_a_table():
    scene = courses.room([courses.box("top", Rect(4, 3, 5, 5), 0.6, 0.65)])
    square = replace(ROBOTS["locobot"], is_round=False)
    for body, reach_m in ((square, 0.175 * math.sqrt(2)), (ROBOTS["locobot"], 0.175)):
        assert contact.collides(scene, body, Pose(4 - reach_m + 0.002, 4, math.pi / 4))
        assert not contact.collides(scene, body, Pose(4 - reach_m - 0.002, 4, math.pi / 4))
    assert not contact.collides(scene, square, Pose(3.85, 2.85, math.pi / 4))
    assert not contact.collides(scene, ROBOTS["go1"], Pose(4, 4))


def test_contact_ignores_what_lies_under_the_given_clearance():
    scene, body = courses.room([courses.box("mat", Rect(3, 3, 4, 5), 0, 0.04)]), ROBOTS["go1"]
    assert contact.touched(scene, body, [Pose(4, 4)])
    assert not contact.touched(scene, body, [Pose(4, 4)], clearance_m=0.05)


def test_where_the_benchmarks_grid_has_room_no_furniture_is_touched():
    task, rng = benchmark_task("stretch", 1), Random(0)
    for _ in range(300):
        pose = random_start(task.scene, task.embodiment, rng)
        assert not any(
            task.scene.house.items[i].solid for i in contact.touched(task.scene, task.embodiment, [pose])
        )


def test_the_lidar_faces_backward_and_blanks_the_mast():
    scan, _ = Lidar(np.random.default_rng(0)).capture(courses.room(), Pose(1.05, 2.05))
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    assert np.median(scan.ranges[abs(angles) < 0.05]) == pytest.approx(1, abs=0.02)
    assert np.median(scan.ranges[abs(angles - math.pi / 2) < 0.05]) == pytest.approx(2, abs=0.03)
    assert (scan.ranges[(angles > -1.33) & (angles < -0.79)] > scan.range_max).all()


def test_depth_has_noise_holes_and_a_minimum_range():
    camera, colour = DepthCamera(KITS["go1"].depth[0], np.random.default_rng(0)), ROBOTS["go1"].cameras[0]

    def middle_mm(wall_m):
        message, _ = camera.capture(courses.room(), colour, Pose(8.95 - 0.27 - wall_m, 4))
        return np.frombuffer(message.data, "<u2").reshape(60, 106)[15:32, 30:76]

    far = middle_mm(2.0)
    assert 0.005 < (far == 0).mean() < 0.1
    assert np.median(far) == pytest.approx(2000, abs=20)
    assert 15 < np.subtract(*np.percentile(far[far > 0], [84, 16])) < 50
    assert not middle_mm(0.15).any()


@pytest.mark.parametrize("robot", ["stretch", "locobot", "go1"])
def test_on_the_physics_it_passes_a_tight_doorway_and_brakes_for_someone(robot):
    assert trials.passes_doorway(robot, seed=0)
    assert trials.gap_after_braking_m(robot, seed=0) > 0.01
    assert trials.gap_after_braking_m(robot, seed=0, is_guarded=False) == 0


@pytest.mark.parametrize("robot", ["stretch", "stretch_nav_camera"])
@pytest.mark.parametrize("seed", [0, 2], ids=["lit", "dark"])
def test_a_stretch_stays_out_of_a_stairwell(robot, seed):
    actions = ["move_ahead"] * 10
    assert trials.least_stairwell_gap_m(robot, actions, seed) > 0.05
    assert trials.least_stairwell_gap_m(robot, actions, seed, is_guarded=False) == 0


@pytest.mark.parametrize("robot", ["stretch_two_cameras", "locobot", "go1"])
def test_driving_ahead_in_a_house_touches_things_only_without_the_guard(robot):
    task, actions = benchmark_task(robot, 2), ["move_ahead"] * 40
    guarded, unguarded = (
        wander.guarded(robot, task, actions, np.random.default_rng(0)),
        wander.unguarded(task, actions),
    )
    assert (guarded["touched"], guarded["roomy_refused"]) == (0, 0)
    assert unguarded["unguarded_touched"] > 0
    assert guarded["moves"] >= unguarded["unguarded_moves"] - 1


@pytest.mark.parametrize("robot", ["stretch", "locobot", "locobot_kobuki", "locobot_mast"])
def test_a_head_that_looks_down_does_not_take_its_own_base_for_an_obstacle(robot):
    for seed in range(8):
        guarded = IdealRobot(load_profile(robot), courses.room(), Pose(4, 4), np.random.default_rng(seed))
        refused = [name for name, motion in MOTIONS.items() if guarded.hazard(motion)]
        assert refused in ([], ["move_back"])  # a head does not look behind


@pytest.mark.parametrize(("low_m", "is_refused"), [(0.45, True), (0.0, False)])
def test_fixed_camera_does_not_approach_cropped_top_that_the_laser_passes_under(low_m, is_refused):
    """The camera sees the top from 0.6 m on. A table begins 0.1 m ahead, and a solid box 0.3 m ahead."""
    near_x = 4.155 if low_m else 4.355
    scene = courses.room([courses.box("table", Rect(near_x, 3.4, 5.2, 4.6), low_m, 0.5)])
    guarded = IdealRobot("stretch_nav_camera", scene, Pose(4, 4), np.random.default_rng(0))
    assert bool(guarded.hazard(MOTIONS["move_ahead"])) == is_refused


@pytest.mark.parametrize("robot", robot_names())
def test_every_robot_gets_going_from_a_fresh_start_in_the_open(robot):
    guarded = IdealRobot(load_profile(robot), courses.room(), Pose(4, 4), np.random.default_rng(0))
    for action in [*["move_ahead"] * 6, *["rotate_right"] * 6, "move_ahead"]:
        assert guarded.hazard(MOTIONS[action]) == ""
        guarded.move(MOTIONS[action], MOTIONS[action])


def test_office_path_is_split_at_each_step_distance_or_angle():
    poses = [*[Pose()] * 3, *(Pose(x) for x in (0.1, 0.21, 0.3)), Pose(0.3, 0, 0.6)]
    steps = office.split_into_steps([BaseState(index, pose, STOP) for index, pose in enumerate(poses)])
    assert steps == {2: Pose(0.21), 4: pytest.approx(Pose(0.09, 0, 0.6))}


def test_office_loader_names_the_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Encoders20\.npz is missing"):
        office.measure_refusals(tmp_path)


def test_far_wall_of_a_stairwell_is_not_recorded_as_floor_over_the_well():
    start = Pose(6.5, 2.3, math.pi / 2)
    guarded = IdealRobot("locobot", courses.stairwell(), start, np.random.default_rng(0))
    patch = guarded.guard._map.get_patch(guarded.odometry, 2.5, 0.0)
    x, y = placed(patch.get_centres(patch.ground == Ground.FLOOR), start).T
    assert (y < 3.4).any()
    assert not ((abs(x - 6.5) < 1) & (abs(y - 4) < 0.44)).any()
