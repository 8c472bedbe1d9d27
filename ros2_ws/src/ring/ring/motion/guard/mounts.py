"""Where each range sensor is, in the pivot's frame."""

import math
from typing import NamedTuple

from ring.motion.guard.head import Gaze
from ring.motion.pose import Pose
from ring.robots import Profile
from ring.robots.guard import DepthSensor, Laser


class Mount(NamedTuple):
    """A sensor's axes are x forward, y left and z up. Level axes are Rx(roll) @ Ry(pitch) @ the sensor's."""

    pose: Pose  # seen from above
    height_m: float
    pitch_down_rad: float = 0.0
    roll_rad: float = 0.0


def depth_mount(profile: Profile, sensor: DepthSensor, gaze: Gaze | None = None) -> Mount:
    camera = profile.cameras[sensor.camera]
    gaze = gaze or Gaze(camera.pitch_down_deg, camera.yaw_deg)
    pitch, rest_pitch = math.radians(gaze.pitch_down_deg), math.radians(camera.pitch_down_deg)
    ahead_m = camera.ahead_m if sensor.ahead_m is None else sensor.ahead_m
    axis = Pose(ahead_m - profile.body.pivot_ahead_m, 0.0, math.radians(gaze.left_deg))
    height_m = camera.height_m - sensor.lever_m * (math.sin(pitch) - math.sin(rest_pitch))
    return Mount(axis.compose(Pose(sensor.lever_m * math.cos(pitch), sensor.left_m)), height_m, pitch)


def laser_mount(profile: Profile, laser: Laser) -> Mount:
    place = Pose(laser.ahead_m - profile.body.pivot_ahead_m, laser.left_m, math.radians(laser.yaw_deg))
    return Mount(place, laser.height_m, roll_rad=math.pi * laser.upside_down)
