"""The headings that the body has had at its present position.

The body has occupied all that it swept there. The margin to unobserved space must not forbid turning back
through it, or a permitted turn could leave the robot with no permitted step.
"""

import math

from ring.motion.pose import Pose, wrap_angle

_POSITION_TOLERANCE_M, _HEADING_TOLERANCE_RAD = 0.02, math.radians(1)


class SweptTurn:
    _yaw_rad: float
    _min_yaw_rad: float
    _max_yaw_rad: float

    def __init__(self, pose: Pose) -> None:
        self._reset(pose)

    def add_pose(self, pose: Pose) -> None:
        if math.dist(pose[:2], self._position_m) > _POSITION_TOLERANCE_M:
            self._reset(pose)
        self._yaw_rad += wrap_angle(pose.yaw - self._yaw_rad)
        self._min_yaw_rad = min(self._min_yaw_rad, self._yaw_rad)
        self._max_yaw_rad = max(self._max_yaw_rad, self._yaw_rad)

    def contains(self, start: Pose, end: Pose) -> bool:
        """Whether the step to `end`, as seen from `start`, is a turn within the swept headings."""
        if end.x or math.dist(start[:2], self._position_m) > _POSITION_TOLERANCE_M:
            return False
        yaw_rad = self._yaw_rad + wrap_angle(start.yaw - self._yaw_rad) + end.yaw
        return (
            self._min_yaw_rad - _HEADING_TOLERANCE_RAD
            <= yaw_rad
            <= self._max_yaw_rad + _HEADING_TOLERANCE_RAD
        )

    def _reset(self, pose: Pose) -> None:
        self._position_m = pose[:2]
        self._yaw_rad = self._min_yaw_rad = self._max_yaw_rad = pose.yaw  # unwrapped
