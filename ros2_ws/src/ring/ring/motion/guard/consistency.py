"""Compares one sensor's readings with the odometry, to detect a robot that is lifted or carried."""

import math
from typing import NamedTuple

import numpy as np

from ring.motion.guard.shape import Footprint, placed
from ring.motion.guard.views import View
from ring.motion.pose import Pose
from ring.sensing.ranges import Floats

# Motion is the distance plus 1 m for each radian.
_CHECK_INTERVAL_M, _STATIC_FAULT_M = 0.3, 0.55
_MIN_POINT_COUNT = 15
_MIN_INFORMATIVE_FRACTION = 0.1  # of the points: fewer may be a person who keeps pace with the robot
_MIN_STATIC_FRACTION = 0.75
_MAX_MISMATCH_FRACTION = 0.6  # more than people and doors explain
_OWN_BODY_M = 0.05


class _Keyframe(NamedTuple):
    view: View
    pose: Pose
    odometer_m: float
    points: Floats


class ConsistencyMonitor:
    """Holds a keyframe, and compares later views with it each time the odometry has moved far enough."""

    def __init__(self, footprint: Footprint) -> None:
        self._footprint = footprint
        self._keyframe: _Keyframe | None = None
        self._newest: tuple[View, Pose, float] | None = None
        self._checked_pose, self._displaced_odometer_m = Pose(), -math.inf
        self.is_static = False  # the odometry has moved, and the ranges have not

    def add_view(self, view: View, pose: Pose, odometer_m: float) -> None:
        self._newest, previous = (view, pose, odometer_m), self._keyframe
        if previous and _measure_motion_m(pose, self._checked_pose) < _CHECK_INTERVAL_M:
            return
        self._checked_pose, current = pose, self._make_keyframe(view, pose, odometer_m)
        if previous and _has_stayed(previous, current):
            if _measure_motion_m(pose, previous.pose) < _STATIC_FAULT_M:
                return  # the same keyframe must confirm it
            self.is_static, self._displaced_odometer_m = True, odometer_m
        self._replace_keyframe(current)

    def begin_search(self) -> float:
        """The odometer's reading when the robot was last moved without its odometry, or -inf."""
        if self._newest:
            self._replace_keyframe(self._make_keyframe(*self._newest))
            self._checked_pose = self._newest[1]
        odometer_m, self._displaced_odometer_m, self.is_static = self._displaced_odometer_m, -math.inf, False
        return odometer_m

    def _replace_keyframe(self, current: _Keyframe) -> None:
        if self._keyframe and _has_jumped(self._keyframe, current):
            self._displaced_odometer_m = current.odometer_m
        self._keyframe = current

    def _make_keyframe(self, view: View, pose: Pose, odometer_m: float) -> _Keyframe:
        points = view.sample_surfaces()
        return _Keyframe(view, pose, odometer_m, points[self._footprint.gaps_m(points) > _OWN_BODY_M])


def _has_stayed(previous: _Keyframe, current: _Keyframe) -> bool:
    """Whether the points that the odometry's motion would have changed are unchanged, and not as predicted.

    Along a plain corridor the motion changes none, and nothing follows.
    """
    is_unchanged = current.view.match_surfaces(previous.points)[1]
    if np.count_nonzero(is_unchanged) < _MIN_POINT_COUNT:
        return False
    predicted_points = _transform_points(previous, current)
    is_in_view, is_invariant = previous.view.match_surfaces(predicted_points)
    is_informative = is_in_view & ~is_invariant
    if np.count_nonzero(is_informative) < max(_MIN_POINT_COUNT, _MIN_INFORMATIVE_FRACTION * len(is_in_view)):
        return False
    is_static = is_unchanged & ~current.view.match_surfaces(predicted_points)[1]
    return bool(is_static[is_informative].mean() > _MIN_STATIC_FRACTION)


def _has_jumped(previous: _Keyframe, current: _Keyframe) -> bool:
    """Whether most surfaces of either view are not where the other view and the odometry put them."""
    in_view_count = match_count = 0
    for source, target in ((previous, current), (current, previous)):
        is_in_view, is_match = target.view.match_surfaces(_transform_points(source, target))
        in_view_count += int(np.count_nonzero(is_in_view))
        match_count += int(np.count_nonzero(is_match))
    return in_view_count >= _MIN_POINT_COUNT and match_count < (1 - _MAX_MISMATCH_FRACTION) * in_view_count


def _transform_points(source: _Keyframe, target: _Keyframe) -> Floats:
    return placed(source.points, source.pose.relative_to(target.pose))


def _measure_motion_m(pose: Pose, origin: Pose) -> float:
    x, y, yaw = pose.relative_to(origin)
    return math.hypot(x, y) + abs(yaw)
