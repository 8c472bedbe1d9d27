"""The pose of the base, from its wheels and its gyro.

Wheels give distance, and the gyro heading, as wheels slip in a turn. At rest the gyro shows its bias.
"""

import math
from collections.abc import Sequence
from copy import copy

from ring.motion.ekf import BIAS, Array, PlanarFilter
from ring.motion.gyro import Gyro
from ring.motion.mounting import Mounting
from ring.motion.pose import Pose, wrap_angle
from ring.motion.state import STOP, BaseState, Velocity
from ring.motion.wheels import Interval, Wheels

# A driver's heading may be a gyro's, which creeps at rest. The slowest turn that ring commands is faster.
_STILL_M_S, _STILL_RAD_S = 0.002, 0.02
_NO_CREEP_RAD_S, _SAME_RAD_S = 0.0005, 0.008
_PLAINLY_TURNING_RAD_S = 0.1  # beyond any bias
_SETTLED_S = 0.1  # of stillness, after which the gyro no longer trails the wheels


class OdometryFilter:
    """Starts at the origin, at the first wheel reading. `wheels.flaw` and `gyro.flaw` judge each reading."""

    def __init__(self, gyro_upside_down: bool = False) -> None:
        self.wheels, self.gyro = Wheels(), Gyro()
        self._mounting, self._filter = Mounting(gyro_upside_down), PlanarFilter()
        self._still_s = self._creep_rad_s = 0.0
        self._is_turning = self._has_gyro = self._uses_gyro = False
        self.unaided_s = 0.0  # of motion for which the gyro gave nothing
        self.interval: Interval | None = None  # the latest
        self._save_checkpoint()

    @property
    def gyro_bias_rad_s(self) -> float:
        return float(self._filter.x[BIAS])

    @property
    def covariance(self) -> Array:
        return self._filter.P

    @property
    def warnings(self) -> list[str]:
        """What is wrong with the sensors, and is being made up for."""
        clock = self.wheels.timeline.flaw
        clock_warning = (
            f"the odometry's clock {clock}, and is corrected by its messages' arrivals" if clock else ""
        )
        return list(filter(None, (self._mounting.warning, clock_warning)))

    def add_gyro(self, rates_rad_s: Sequence[float] | None, acceleration: Sequence[float] = ()) -> None:
        """Take the rates about the gyro's own x, y and z, or None for a message that has none."""
        self._has_gyro = True
        self.gyro.add(rates_rad_s, acceleration, self._is_turning)

    def add_wheels(self, reading: BaseState, arrival_s: float | None = None) -> BaseState | None:
        """Take the driver's odometry. The result is stamped by the clock of `arrival_s`, if that is given."""
        interval = self.wheels.add(reading, reading.stamp_s if arrival_s is None else arrival_s)
        if interval is None:
            return None
        self.interval = interval
        if interval.replaces_previous:
            self._restore_checkpoint()
        elif self._has_gyro and not self._uses_gyro:  # any bias so far was that of the driver's heading
            self._uses_gyro = True
            self._filter.forget_bias()
        self._save_checkpoint()
        forward, turn, left = interval.velocity
        self._is_turning = abs(turn) > _STILL_RAD_S
        self._time_stillness(interval)
        self._filter.step(interval.duration_s, forward, left, *self._turn_rates(interval))
        x, y, yaw, forward, left, turn, _ = self._filter.x.tolist()
        if interval.velocity == STOP and abs(turn) > _PLAINLY_TURNING_RAD_S:
            self.wheels.flaw = "it is frozen, or the robot is being carried: only the gyro turns"
        return BaseState(interval.end_s, Pose(x, y, wrap_angle(yaw)), Velocity(forward, turn, left))

    def _save_checkpoint(self) -> None:
        """The state at the start of an interval, which the next message of a burst may extend."""
        estimate = self._filter.x.copy(), self._filter.P.copy()
        self._checkpoint = *estimate, copy(self._mounting), self._still_s, self._creep_rad_s, self.unaided_s

    def _restore_checkpoint(self) -> None:
        self._filter.x, self._filter.P, self._mounting = self._checkpoint[:3]
        self._still_s, self._creep_rad_s, self.unaided_s = self._checkpoint[3:]

    def _time_stillness(self, interval: Interval) -> None:
        forward, turn, left = map(abs, interval.velocity)
        if self._still_s <= _SETTLED_S:
            self._creep_rad_s = max(turn, self._creep_rad_s) if self._still_s else turn
        # More creep than before is the gentle start of a turn, which must not pass for bias.
        is_still = math.hypot(forward, left) < _STILL_M_S and turn < min(
            _STILL_RAD_S, 2 * self._creep_rad_s + 1e-4
        )
        self._still_s = self._still_s + interval.duration_s if is_still else 0.0

    def _turn_rates(self, interval: Interval) -> tuple[float | None, float | None]:
        """The unbiased rate and the biased one, where each is to be believed."""
        wheels_rad_s, is_resting = interval.velocity.turn_rad_s, self._still_s > _SETTLED_S
        gyro_rad_s = self._gyro_rate(interval, is_resting) if self._uses_gyro else wheels_rad_s
        if gyro_rad_s is None:
            return 0.0 if is_resting else wheels_rad_s, None
        # Wheels that creep are turning, unless the creep is this very gyro's.
        is_resting &= abs(wheels_rad_s) < _NO_CREEP_RAD_S or abs(wheels_rad_s - gyro_rad_s) < _SAME_RAD_S
        # A robot that is turned by hand has still wheels, and a rate that no bias explains.
        return 0.0 if is_resting and self._filter.could_be_bias(gyro_rad_s) else None, gyro_rad_s

    def _gyro_rate(self, interval: Interval, is_resting: bool) -> float | None:
        rates, mounting = self.gyro.take_mean(interval.duration_s, interval.replaces_previous), self._mounting
        if rates is None:
            self.unaided_s += 0.0 if is_resting else interval.duration_s
            return None
        if is_resting:
            mounting.add_rest(rates)
        self._filter.x[BIAS] += mounting.add_motion(rates, interval.velocity.turn_rad_s, interval.duration_s)
        return float(rates @ mounting.up) if mounting.is_credible else None
