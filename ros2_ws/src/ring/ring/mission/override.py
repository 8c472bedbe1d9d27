"""Detects a takeover that no topic shows, such as a remote control or a push, from the odometry."""

import math
from collections import deque

from ring.motion.state import BaseState, Velocity
from ring.robots import Profile

_SCALE_TOLERANCE = 1.3  # a base may run this much faster than commanded
_MIN_WINDOW_S = 0.5
# Per `Velocity` field: its verb, the speed that counts as noise, and the limit on uncommanded travel.
_AXES = (("drove", 0.03, 0.08), ("turned", 0.1, math.radians(12)), ("moved sideways", 0.08, 0.12))


class OverrideDetector:
    """Integrates the speed beyond all recent commands. An obstacle only slows the base, so adds nothing.

    Use one instance for each search.
    """

    def __init__(self, profile: Profile) -> None:
        drive, turn = profile.drive, profile.turn
        braking_s = max(
            drive.max_speed_m_s / drive.acceleration_m_s2, turn.max_speed_rad_s / turn.acceleration_rad_s2
        )
        self._window_s = _MIN_WINDOW_S + 3 * profile.base.latency_s + braking_s
        self._commands: deque[tuple[float, Velocity]] = deque()
        self._is_window_full = False  # until then, the base may be braking from an earlier motion
        self._excess_travel = [0.0] * len(_AXES)
        self.reason = ""  # latched

    def update(self, state: BaseState, command: Velocity) -> None:
        """`command` is the last one sent before `state`."""
        interval_s = max(0.0, state.stamp_s - self._commands[-1][0]) if self._commands else 0.0
        self._commands.append((state.stamp_s, command))
        while state.stamp_s - self._commands[0][0] > self._window_s:
            self._commands.popleft()
            self._is_window_full = True
        if self.reason or not self._is_window_full:
            return
        for axis, (verb, noise_speed, travel_limit) in enumerate(_AXES):
            speed = state.velocity[axis]
            excess_speed = abs(speed) - noise_speed
            if excess_speed > 0:
                direction = math.copysign(1.0, speed)
                commanded_speed = max(direction * sent[axis] for _, sent in self._commands)
                excess_speed -= _SCALE_TOLERANCE * max(0.0, commanded_speed)
            travel = self._excess_travel[axis] + excess_speed * interval_s if excess_speed > 0 else 0.0
            self._excess_travel[axis] = travel
            if travel > travel_limit:
                self.reason = (
                    f"someone else has taken over: the base {verb} without a command from ring "
                    "(or its odometry has the wrong scale or frame)"
                )
