"""Tells a stream that repeats one picture under new stamps from a view that truly stands still."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState
from ring.sensing.buffers import are_same
from ring.sensing.images import Rgb

# Metres and radians of travel, after which a picture must have changed.
_TRAVEL = 0.01, math.radians(1)
_BLANK_TRAVEL = 1.0, math.radians(90)
_BLANK_LEVELS = 16  # a picture that spans fewer may look the same from elsewhere
_OLDEST_STATE_S = 0.5  # odometry that died in mid-step is not the camera's fault
_NOISY_FRAMES = 30
_SAME_VIEW_LEVELS = 4


class FreezeDetector:
    """A picture that repeats exactly is frozen if the base moves, or if this camera is known to have noise.

    Simulated cameras have none, and a blank or overexposed wall hides both noise and motion.
    """

    def __init__(self, rest_m_s: float, rest_rad_s: float) -> None:
        self._rest_m_s, self._rest_rad_s = rest_m_s, rest_rad_s
        self._data: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._changed_s = math.inf
        self._is_blank: bool | None = None
        self._state = BaseState(-math.inf, Pose(), STOP)
        self._travel = Pose()  # since the picture last changed
        self._is_moving = self._has_noise = False
        self._changes_at_rest = 0
        self._view: NDArray[Any] = np.empty(0)

    def move(self, state: BaseState) -> None:
        last, self._state = self._state, state
        forward_m_s, turn_rad_s, _ = state.velocity
        self._is_moving = abs(forward_m_s) > self._rest_m_s or abs(turn_rad_s) > self._rest_rad_s
        if self._is_moving:  # odometry may drift while the base stands
            self._changes_at_rest = 0
            if last.stamp_s >= self._changed_s:
                self._travel = self._travel.compose(state.pose.relative_to(last.pose))

    def is_frozen(self, data: Any, stamp_s: float, decode: Callable[[], Rgb]) -> bool:
        """`data` is the next frame's buffer, which must not change afterwards."""
        last, self._data = self._data, np.frombuffer(data, np.uint8)
        if not are_same(last, self._data):
            self._changed_s, self._is_blank, self._travel = stamp_s, None, Pose()
            self._has_noise = self._has_noise or self._shows_noise(decode)
            return False
        self._changes_at_rest = 0
        if self._is_blank is None:
            self._is_blank = bool(np.ptp(decode()[::4, ::4], axis=(0, 1)).max() < _BLANK_LEVELS)
        (x, y, yaw), (limit_m, limit_rad) = self._travel, _BLANK_TRAVEL if self._is_blank else _TRAVEL
        if math.hypot(x, y) > limit_m or abs(yaw) > limit_rad:
            return True
        is_moving = self._is_moving and stamp_s - self._state.stamp_s < _OLDEST_STATE_S
        return not self._is_blank and (is_moving or self._has_noise)

    def _shows_noise(self, decode: Callable[[], Rgb]) -> bool:
        """Noise changes every frame and leaves the view as it was, which a moving head does not."""
        self._changes_at_rest += 1
        if self._is_moving or self._changes_at_rest % _NOISY_FRAMES != 1:
            return False
        before, self._view = self._view, cv2.resize(decode(), (32, 32), interpolation=cv2.INTER_AREA)
        return (
            self._changes_at_rest > 1
            and before.size > 0
            and int(cv2.absdiff(before, self._view).max()) <= _SAME_VIEW_LEVELS
        )
