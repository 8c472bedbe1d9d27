"""Cameras, range points and detections of a cube, without a renderer."""

import itertools

import numpy as np

from ring.motion.guard.mounts import Mount
from ring.motion.pose import Pose
from ring.perception.camera import CameraPose, ColorCamera
from ring.perception.detection import Detection
from ring.perception.position import RangeProjection

CAMERA_HEIGHT_M = 0.8


def make_camera(pose, pitch_down_rad=0.0):
    return ColorCamera(
        CameraPose.from_mount(Mount(Pose(), CAMERA_HEIGHT_M, pitch_down_rad), pose), (0.7, 0.4)
    )


def sample_box_surface(center_m, size_m, count=20):
    """A square through `center_m` that faces along x."""
    y_m, z_m = np.meshgrid(*[np.linspace(-size_m / 2, size_m / 2, count)] * 2)
    return np.stack([np.zeros(y_m.size), y_m.ravel(), z_m.ravel()], axis=1) + center_m


def make_projection(pose, center_m, size_m):
    return RangeProjection(make_camera(pose), sample_box_surface(center_m, size_m), np.empty((0, 3)))


def detect_box(camera, center_m, size_m, confidence=0.9):
    corners_m = np.array(list(itertools.product([0], *[(-size_m / 2, size_m / 2)] * 2))) + center_m
    u, v, _ = camera.project(corners_m)
    return Detection("mug", confidence, (u.min(), v.min(), u.max(), v.max()))
