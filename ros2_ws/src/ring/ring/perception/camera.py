"""Pinhole geometry in the odometry frame. Camera axes are x forward, y left and z up (REP 103)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ring.motion.guard.mounts import Mount
from ring.motion.pose import Pose
from ring.robots import Profile
from ring.sensing.ranges import DepthImage, Floats, Scan


class CameraPose(NamedTuple):
    position_m: Floats
    odometry_from_camera: Floats  # 3×3 rotation

    @classmethod
    def from_mount(cls, mount: Mount, base_pose: Pose) -> "CameraPose":
        x, y, yaw = base_pose.compose(mount.pose)
        rotation = Rotation.from_euler("yxz", (mount.pitch_down_rad, mount.roll_rad, yaw))
        return cls(np.array([x, y, mount.height_m]), rotation.as_matrix())


class ColorCamera(NamedTuple):
    """Image coordinates are fractions of the upright image, from its top left corner."""

    pose: CameraPose
    half_tangents: tuple[float, float]  # of half the horizontal and half the vertical field of view

    def project(self, points_m: Floats) -> tuple[Floats, Floats, Floats]:
        """Returns u, v and the depth along the optical axis. Points behind the camera fall outside 0 to 1."""
        depth_m, left_m, up_m = ((points_m - self.pose.position_m) @ self.pose.odometry_from_camera).T
        scale = 0.5 / np.where(depth_m > 1e-3, depth_m, np.nan)
        u, v = 0.5 - scale * left_m / self.half_tangents[0], 0.5 - scale * up_m / self.half_tangents[1]
        return np.nan_to_num(u, nan=-1.0), np.nan_to_num(v, nan=-1.0), depth_m

    def get_ray(self, u: float, v: float) -> Floats:
        """The direction through (u, v), scaled to unit depth."""
        horizontal, vertical = self.half_tangents
        return self.pose.odometry_from_camera @ (1.0, (1 - 2 * u) * horizontal, (1 - 2 * v) * vertical)

    @property
    def yaw_rad(self) -> float:
        return math.atan2(self.pose.odometry_from_camera[1, 0], self.pose.odometry_from_camera[0, 0])

    @property
    def half_fov_rad(self) -> float:
        """Horizontal."""
        return math.atan(self.half_tangents[0])

    @property
    def slope_range(self) -> tuple[float, float]:
        """Rise over run of the rays through the bottom and the top of the image."""
        pitch_rad = math.asin(self.pose.odometry_from_camera[2, 0])
        half_rad = math.atan(self.half_tangents[1])
        return math.tan(max(pitch_rad - half_rad, -1.5)), math.tan(min(pitch_rad + half_rad, 1.5))


def build_color_camera(
    profile: Profile, base_pose: Pose, aspect: float, tilt_deg: float = 0.0
) -> ColorCamera:
    """The profile's first camera. `aspect` is the upright image's width over its height."""
    camera = profile.cameras[0]
    offset = Pose(camera.ahead_m - profile.body.pivot_ahead_m, 0.0, math.radians(camera.yaw_deg))
    mount = Mount(offset, camera.height_m, math.radians(camera.pitch_down_deg + tilt_deg))
    vertical = math.tan(math.radians(camera.vertical_fov_deg) / 2)
    return ColorCamera(CameraPose.from_mount(mount, base_pose), (aspect * vertical, vertical))


def unproject_depth(image: DepthImage, pose: CameraPose) -> Floats:
    """One row of x, y and z for each pixel that has a reading."""
    rows, columns = np.nonzero(np.isfinite(image.depth_m) & (image.depth_m > 0))
    rays = np.stack(
        [np.ones(len(rows)), (image.cx - columns) / image.fx, (image.cy - rows) / image.fy], axis=1
    )
    return (rays * image.depth_m[rows, columns, None]) @ pose.odometry_from_camera.T + pose.position_m


def unproject_scan(scan: Scan, pose: CameraPose) -> Floats:
    """One row of x, y and z for each beam that has a return."""
    has_return = np.isfinite(scan.ranges_m) & (scan.ranges_m > 0)
    angles_rad = scan.angles_rad[has_return]
    rays = np.stack([np.cos(angles_rad), np.sin(angles_rad), np.zeros(len(angles_rad))], axis=1)
    return (rays * scan.ranges_m[has_return, None]) @ pose.odometry_from_camera.T + pose.position_m
