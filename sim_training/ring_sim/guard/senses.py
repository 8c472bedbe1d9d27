"""A robot's simulated range sensors, read as the nodes read their messages."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ring.errors import InputError
from ring.motion.guard.head import Gaze
from ring.motion.pose import Pose
from ring.robots import Profile
from ring.sensing import ranges
from ring_sim.embodiment import ROBOTS
from ring_sim.guard.sensors import KITS, DepthCamera, Lidar, Sight
from ring_sim.profiles import body_of, load_benchmark_profile
from ring_sim.scene import Scene


class Moment(NamedTuple):
    scene: Scene
    pose: Pose
    time_s: float


def find_matching_robot(profile: Profile) -> str:
    """The built-in robot with the same depth streams, lasers and head, and the most similar footprint."""

    def describe_sensors(profile: Profile) -> tuple[object, ...]:
        turns_deg = [profile.cameras[sensor.camera].turn_clockwise_deg for sensor in profile.guard.depth]
        return turns_deg, len(profile.guard.lasers), profile.head is not None

    candidates = {name: load_benchmark_profile(name) for name in ROBOTS}
    matches = [name for name in ROBOTS if describe_sensors(candidates[name]) == describe_sensors(profile)]
    if not matches:
        raise InputError(
            "the simulator has no range sensors like those in this profile's guard section: "
            f"use those of {', '.join(ROBOTS)}"
        )
    return min(matches, key=lambda name: abs(candidates[name].body.length_m - profile.body.length_m))


class Senses:
    """The sensors of `robot`, on the cameras of `profile`."""

    def __init__(self, robot: str, profile: Profile, rng: np.random.Generator) -> None:
        self._profile, self._colours = profile, body_of(profile).cameras
        self._cameras = [DepthCamera(stereo, rng) for stereo in KITS[robot].depth]
        self._lidars = [Lidar(rng)] if KITS[robot].has_lidar else []
        self.sights: list[Sight] = []

    def depth_images(self, moment: Moment, gaze: Gaze | None) -> list[ranges.DepthImage]:
        images = []
        for camera, colour, mounting in zip(self._cameras, self._colours, self._profile.cameras, strict=True):
            aimed = (
                replace(colour, pitch_down_deg=gaze.pitch_down_deg, yaw_deg=gaze.left_deg) if gaze else colour
            )
            message, sight = camera.capture(moment.scene, aimed, moment.pose)
            images.append(
                ranges.depth_image(message, camera.info, moment.time_s, mounting.turn_clockwise_deg)
            )
            self.sights.append(sight)
        return images

    def scans(self, moment: Moment) -> list[ranges.Scan]:
        scans = []
        for lidar, laser in zip(self._lidars, self._profile.guard.lasers, strict=False):
            message, sights = lidar.capture(moment.scene, moment.pose)
            scans.append(ranges.scan(message, laser, moment.time_s))
            self.sights += sights
        return scans
