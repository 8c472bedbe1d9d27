import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from perception.scenes import CAMERA_HEIGHT_M, detect_box, make_camera, make_projection, sample_box_surface

from ring.motion.guard.mounts import Mount
from ring.motion.pose import Pose
from ring.perception.camera import CameraPose, unproject_depth, unproject_scan
from ring.perception.position import RangeProjection
from ring.sensing.ranges import DepthImage, Scan

NO_POINTS = np.empty((0, 3))
FRACTIONS, ANGLES = st.floats(0, 1), st.floats(-math.pi, math.pi)


@settings(derandomize=True, max_examples=50)
@given(FRACTIONS, FRACTIONS, st.floats(0.2, 8), ANGLES, st.floats(-0.5, 1.0))
def test_project_inverts_get_ray(u, v, depth_m, yaw_rad, pitch_rad):
    camera = make_camera(Pose(1, -2, yaw_rad), pitch_rad)
    point_m = camera.pose.position_m + depth_m * camera.get_ray(u, v)
    assert np.ravel(camera.project(point_m[None])) == pytest.approx((u, v, depth_m), abs=1e-9)


def test_unproject_depth_applies_pitch_and_base_pose():
    image = DepthImage(0.0, np.array([[np.nan, 2.0, np.nan]]), 50.0, 50.0, 1.0, 0.0)
    pose = CameraPose.from_mount(Mount(Pose(0.1), 1.0, math.radians(30)), Pose(5, 0, math.pi / 2))
    np.testing.assert_allclose(unproject_depth(image, pose), [[5, 0.1 + math.sqrt(3), 0]], atol=1e-9)


def test_unproject_scan_mirrors_upside_down_laser():
    scan = Scan(0.0, np.array([1.0, np.inf, np.nan]), math.pi / 2, 0.1)
    pose = CameraPose.from_mount(Mount(Pose(), 0.2, roll_rad=math.pi), Pose())
    np.testing.assert_allclose(unproject_scan(scan, pose), [[0, -1, 0.2]], atol=1e-9)


@pytest.mark.parametrize("kept_fraction", [1.0, 0.2])
def test_locate_returns_object_surface_in_front_of_wall(kept_fraction):
    center_m = (2.0, 0.3, 0.8)
    points_m = np.vstack([sample_box_surface(center_m, 0.2), sample_box_surface((4.5, 0.6, 1.0), 1.6, 60)])
    points_m = points_m[np.random.default_rng(0).random(len(points_m)) < kept_fraction]
    camera = make_camera(Pose())
    measurement = RangeProjection(camera, points_m, NO_POINTS).locate(detect_box(camera, center_m, 0.3))
    assert measurement.has_range_reading
    assert math.dist(measurement.position_m, center_m) < 0.15


def test_locate_uses_laser_without_depth():
    camera, center_m = make_camera(Pose()), (2.0, -0.4, 0.3)
    scan_points_m = np.array(
        [(2.0, y_m, 0.17) for y_m in (-0.5, -0.4, -0.3)] + [(-1.0, 0.2, 0.17), (1.0, 0.5, 0.17)]
    )
    measurement = RangeProjection(camera, NO_POINTS, scan_points_m).locate(detect_box(camera, center_m, 0.5))
    assert measurement.has_range_reading
    assert math.dist(measurement.position_m, center_m) < 0.1


def test_locate_estimates_range_from_box_without_sensors():
    camera = make_camera(Pose())
    detection = detect_box(camera, (1.5, 0.0, CAMERA_HEIGHT_M), 0.12)
    measurement = RangeProjection(camera, NO_POINTS, NO_POINTS).locate(detection)
    assert not measurement.has_range_reading
    assert measurement.range_m == pytest.approx(1.5, abs=0.05)


def test_is_occluded_only_behind_nearer_surface():
    projection = make_projection(Pose(), (1.5, 0.0, CAMERA_HEIGHT_M), 0.6)
    assert projection.is_occluded(np.array([3.0, 0.0, CAMERA_HEIGHT_M]), 0.1)
    assert not projection.is_occluded(np.array([1.5, 0.0, CAMERA_HEIGHT_M]), 0.3)


def test_locate_ignores_laser_that_passes_under_object():
    camera, wall_m = make_camera(Pose()), np.array([(4.0, y_m, 0.17) for y_m in (-0.1, 0.0, 0.1)])
    measurement = RangeProjection(camera, NO_POINTS, wall_m).locate(detect_box(camera, (1.2, 0, 0.8), 0.12))
    assert not measurement.has_range_reading
    assert measurement.range_m == pytest.approx(1.2, abs=0.05)
