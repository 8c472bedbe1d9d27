"""What the guard keeps for each range sensor, and how a reading updates it."""

import math

import numpy as np

from ring.motion.guard.consistency import ConsistencyMonitor
from ring.motion.guard.depth_view import DepthView
from ring.motion.guard.memory import Obstacles
from ring.motion.guard.mounts import Mount
from ring.motion.guard.scan_view import BeamHistory, ScanView
from ring.motion.guard.shape import Footprint, placed
from ring.motion.guard.views import View
from ring.motion.pose import Pose
from ring.robots.guard import DepthSensor
from ring.robots.profile import Body
from ring.sensing.ranges import DepthImage, Floats, Scan

_OWN_BODY_M = 0.005  # a return this close to the outline is the robot's own
_OWN_BASE_M = 0.04  # a head that looks down sees the base's very edge, and a degree moves that by 2 cm
_STEEP_RAD = math.radians(40)
_HEADROOM_M = 0.03
_EXPLAINING_RANGE_M = 1.5  # of the obstacles that may be the cause of a hole in the depth


class SensorState:
    name: str

    def __init__(self, body: Body, ceiling_m: float) -> None:
        self._footprint = Footprint.of(body)
        self.obstacles = Obstacles(self._footprint, ceiling_m)
        self.consistency = ConsistencyMonitor(self._footprint)
        # In the odometry's frame, from the newest reading only: where an unmeasurably near object may be.
        self.too_near_points: Floats = np.empty((0, 2))
        self.stamp_s = -math.inf

    def _add_view(self, view: View, pose: Pose, odometer_m: float, own_m: float) -> None:
        self.stamp_s = view.stamp_s
        self.obstacles.add(view, pose, odometer_m, own_m)
        self.consistency.add_view(view, pose, odometer_m)

    def _set_too_near_points(self, points: Floats, pose: Pose) -> None:
        self.too_near_points = placed(points[self._footprint.gaps_m(points) > _OWN_BODY_M], pose)


class DepthState(SensorState):
    name = "depth camera"

    def __init__(self, body: Body, sensor: DepthSensor) -> None:
        super().__init__(body, body.height_m + _HEADROOM_M)
        self._min_range_m = sensor.min_range_m
        self._tilt: Floats = np.zeros(3)
        self._has_returned = np.zeros((0, 0), bool)
        self._body_height_m = body.height_m
        self.cropped_tops: Floats = np.empty((0, 2))  # of the newest view, in the odometry's frame

    def add_image(self, image: DepthImage, mount: Mount, pose: Pose, odometer_m: float) -> DepthView:
        if self._has_returned.shape != image.depth_m.shape:
            self._has_returned = np.zeros(image.depth_m.shape, bool)
        self._has_returned |= np.isfinite(image.depth_m)
        view = DepthView(image, mount, self._tilt, self._min_range_m, self._has_returned)
        self._tilt, self.too_near_points = view.tilt, np.empty((0, 2))
        self._add_view(
            view, pose, odometer_m, _OWN_BASE_M if mount.pitch_down_rad > _STEEP_RAD else _OWN_BODY_M
        )
        tops = view.get_cropped_tops(self._body_height_m)
        self.cropped_tops = placed(tops[self._footprint.gaps_m(tops) > _OWN_BASE_M], pose)
        if view.has_large_holes:
            obstacles = self.obstacles.near(pose, _EXPLAINING_RANGE_M)
            view.explain_holes(obstacles)
            view.explain_own_shadow(self._footprint)
            self._set_too_near_points(view.get_too_near_points(obstacles), pose)
        return view


class LaserState(SensorState):
    name = "laser"

    def __init__(self, body: Body) -> None:
        super().__init__(body, math.inf)  # what crosses a plane above the body usually reaches the floor
        self._beams = BeamHistory()

    def add_scan(self, scan: Scan, mount: Mount, pose: Pose, odometer_m: float) -> ScanView:
        view = ScanView(self._beams.validate_scan(scan, odometer_m), mount, self._footprint)
        self._add_view(view, pose, odometer_m, _OWN_BODY_M)
        self._set_too_near_points(view.get_too_near_points(), pose)
        return view
