import math
from types import SimpleNamespace

import numpy as np
import pytest
from calibration.rendering import axes, depth_of_planes, lens

from ring.calibration.checks import compare_field_of_view, compare_floor
from ring.calibration.monitor import MountMonitor
from ring.calibration.robot_description import find_link_pose
from ring.motion.guard.head import Gaze
from ring.robots import load_profile
from ring.sensing.ranges import DepthImage

DEPTH_INFO = lens((106, 60), 58)
URDF = """<robot name="r">
  <joint name="a" type="fixed"><parent link="r1/base_link"/><child link="r1/plate"/>
    <origin xyz="0.1 0 0.1" rpy="0 0 1.5708"/></joint>
  <joint name="b" type="{joint_type}"><parent link="r1/plate"/><child link="r1/laser"/>
    <origin xyz="0 0.1 {z}" rpy="{rpy}"/></joint>{footprint}
</robot>"""
FOOTPRINT = """<joint name="c" type="fixed"><parent link="r1/base_footprint"/><child link="r1/base_link"/>
    <origin xyz="0 0 0.08"/></joint>"""


def make_urdf(z=0.07, rpy="0 0 1.5708", joint_type="fixed", footprint=""):
    """By default, the laser is where Stretch's is."""
    return URDF.format(z=z, rpy=rpy, joint_type=joint_type, footprint=footprint)


def make_info(size, fov_deg):
    return SimpleNamespace(**vars(lens(size, fov_deg)), roi=SimpleNamespace(width=0, height=0))


def make_depth(height_m, pitch_deg=0, roll_deg=0, wall_m=4.0, stamp_s=0.0):
    fx, _, cx, _, fy, cy = DEPTH_INFO.k[:6]
    depth_m = depth_of_planes(DEPTH_INFO, axes(pitch_deg, roll_deg), height_m, wall_m)
    return DepthImage(stamp_s, depth_m, fx, fy, cx, cy)


@pytest.mark.parametrize(
    ("robot", "size", "fov_deg", "expected_message"),
    [
        ("go1", (1280, 720), 43, ""),
        ("go1", (640, 480), 43, ""),
        ("go1", (1280, 720), 90, "is 42, but camera_info gives 90°"),
        ("stretch", (1280, 720), 43, ""),  # on its side, so the image's width counts
        ("stretch", (640, 480), 43, "is 69, but camera_info gives 55°"),
    ],
)
def test_field_of_view_is_compared_for_the_upright_image(robot, size, fov_deg, expected_message):
    mismatch = compare_field_of_view(load_profile(robot), 0, make_info(size, fov_deg)).mismatch
    assert expected_message in mismatch and bool(mismatch) == bool(expected_message)


def test_uncalibrated_camera_info_is_not_compared():
    info = make_info((640, 480), 43)
    info.k = [0.0] * 9
    assert compare_field_of_view(load_profile("go1"), 0, info) is None


@pytest.mark.parametrize(
    ("robot", "height_m"),
    [("locobot", 0.522), ("locobot", 0.582), ("locobot_kobuki", 0.502), ("locobot_kobuki", 0.562)],
)
def test_every_stock_locobot_matches_its_profile(robot, height_m):
    comparison = compare_floor(load_profile(robot), 0, make_depth(height_m), Gaze(0))
    assert comparison.mismatch == ""
    assert comparison.measured["cameras.0.height_m"] == pytest.approx(height_m, abs=0.01)


@pytest.mark.parametrize(
    ("robot", "image", "expected_message"),
    [
        ("locobot", make_depth(0.87), "where cameras.0.height_m is 0.54"),
        ("locobot_mast", make_depth(0.52), "a height of 0.52 m"),
        ("go1", make_depth(0.28, pitch_deg=10), "a pitch of 10° down, where cameras.0.pitch_down_deg is 0"),
        ("go1", make_depth(0.28, roll_deg=8), "a roll of 8°"),
    ],
)
def test_floor_mismatch_is_a_fault_before_a_search(robot, image, expected_message):
    monitor = MountMonitor(load_profile(robot))
    monitor.add_depth(0, image, is_searching=False)
    assert expected_message in monitor.fault


def test_file_that_raises_the_camera_above_the_stock_body_opens_and_is_a_fault(tmp_path):
    camera = "{topic: image, height_m: 0.87, pitch_down_deg: 0, vertical_fov_deg: 42}"
    (tmp_path / "p.yaml").write_text(f"extends: locobot\ncameras: [{camera}]")
    assert "above body.height_m (0.68)" in MountMonitor(load_profile(config=str(tmp_path / "p.yaml"))).fault


def test_floor_is_compared_at_the_heads_pitch():
    monitor = MountMonitor(load_profile("locobot"))
    monitor.set_gaze(Gaze(60))
    monitor.add_depth(0, make_depth(0.54 - 0.053 * math.sin(math.radians(60)), pitch_deg=60), False)
    assert monitor.measured == pytest.approx(
        {"cameras.0.height_m": 0.54, "cameras.0.pitch_down_deg": 0}, abs=0.2
    )
    assert (monitor.fault, monitor.warnings) == ("", [])


def test_bed_that_hides_the_floor_gives_only_a_warning_until_floor_is_seen():
    monitor = MountMonitor(load_profile("stretch_nav_camera"))
    monitor.add_depth(0, make_depth(0.5, pitch_deg=27, wall_m=1.0), False)
    assert (monitor.fault, len(monitor.warnings)) == ("", 1)
    for stamp_s, height_m in ((1.0, 1.4), (2.0, 1.6)):  # the floor, and later a sunken room
        monitor.add_depth(0, make_depth(height_m, pitch_deg=27, stamp_s=stamp_s), False)
        assert (monitor.fault, monitor.warnings) == ("", [])


def test_mismatch_in_a_search_needs_three_images():
    monitor = MountMonitor(load_profile("go1"))
    for count in (1, 2, 3):
        monitor.add_depth(0, make_depth(0.4, stamp_s=count), is_searching=True)
        assert bool(monitor.fault) == (count == 3)


@pytest.mark.parametrize("depth_m", [np.nan, -np.inf, np.inf, 0.0, 0.6])
def test_image_without_floor_is_not_compared(depth_m):
    image = make_depth(0.28)._replace(depth_m=np.full((60, 106), depth_m))
    assert compare_floor(load_profile("go1"), 0, image, None) is None


@pytest.mark.parametrize(
    ("urdf", "expected_message"),
    [
        (make_urdf(), ""),
        (make_urdf(rpy="0 0 -4.7124"), ""),
        (make_urdf(z=0.3), "height_m is 0.40 and not 0.17"),
        (make_urdf(footprint=FOOTPRINT), "height_m is 0.25 and not 0.17"),
        (make_urdf(rpy="0 0 0"), "yaw_deg is 90.00 and not 180"),
        (make_urdf(rpy="3.1416 0 1.5708"), "upside_down is true"),
    ],
    ids=["match", "wrapped yaw", "height", "footprint", "yaw", "upside down"],
)
def test_laser_is_compared_with_robot_description(urdf, expected_message):
    monitor = MountMonitor(load_profile("stretch"))
    monitor.set_laser_frame(0, "laser")
    monitor.set_urdf(urdf)
    assert "guard.lasers.0.height_m" in monitor.measured
    assert expected_message in monitor.fault and bool(monitor.fault) == bool(expected_message)


@pytest.mark.parametrize(
    "urdf",
    [
        "",
        "<robot/>",
        make_urdf(joint_type="revolute"),
        make_urdf(z="${height}"),
        make_urdf(rpy="0 0"),
        make_urdf(z="nan"),
    ],
    ids=["empty", "no joints", "moving joint", "xacro", "short rpy", "nan"],
)
def test_unusable_urdf_gives_no_pose(urdf):
    assert find_link_pose(urdf, "laser", "base_link", 0.0) is None
