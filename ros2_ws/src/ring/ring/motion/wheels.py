"""Velocities from the driver's odometry, screened for what drivers really send."""

import math
from collections import Counter, deque
from typing import NamedTuple

from ring.motion.pose import Pose, wrap_angle
from ring.motion.state import STOP, BaseState, Velocity
from ring.motion.timeline import BURST_GAP_S, Timeline

_MOVING = Velocity(0.005, 0.02, 0.005)  # a twist beyond this must show in the pose
_NOISE = Velocity(0.01, 0.03, 0.01)  # in metres and radians: less is no jump
_ACCELERATION = Velocity(3.0, 15.0, 3.0)  # per second: more than an indoor base has
_MAX_VELOCITY = Velocity(4.0, 8.0, 4.0)  # likewise
_MAX_TWIST_STEP = Velocity(1.0, 3.0, 1.0)  # above the recent mean
_JITTER_S = 0.06  # of a stamp that the driver gave on arrival
_MIN_DURATION_S = 0.002  # a shorter interval gives no usable velocity
_BURST_FRACTION = 0.3  # a burst lasts less than this fraction of the gap before it
_HISTORY_S = 0.5
_MAX_BRIDGED_S, _BRIDGED_DECAY_S = 0.4, 2.0  # exceeded once a fifth of the time is bridged

_INVALID = "its pose is not a number, or its orientation is all zeros"
_ALL_ZERO = (
    "its pose is all zeros, the orientation included: the driver has no link to its base, "
    "or fills in only the twist"
)
TWIST_ONLY = "it has a twist but no pose: integrate it first, for example with robot_localization"
_REPEATED = "it is frozen: the same message keeps coming"
_FROZEN = (
    "it is frozen, or has only a twist: the twist says that the base moves, and the pose does not change"
)
_DISORDERED = "its stamps are out of order"
_JUMPED = "its pose jumps"
_UNRELIABLE = (
    "its pose keeps changing faster than a base can move: check that it is in metres, "
    "and that the topic has one publisher"
)


class Interval(NamedTuple):
    """The base's mean velocity between two readings."""

    end_s: float
    duration_s: float
    velocity: Velocity
    replaces_previous: bool = False  # it has the previous interval's start, and a later end
    is_bridged: bool = False  # the pose jumped, so `velocity` is extrapolated


class Wheels:
    """Goes by differences of the driver's pose, so a lost or refused message loses no distance.

    Of messages that were stamped on arrival in a burst, only the last has a correct stamp. So each extends
    the interval that ended with the one before, and starts no new one.
    """

    def __init__(self) -> None:
        self.timeline = Timeline()
        self._start: BaseState | None = None  # the readings at the ends of the current interval
        self._last: BaseState | None = None
        self._current: Interval | None = None
        self._history: deque[Interval] = deque()  # before the current interval
        self._duration_s = self._burst_s = self._recent_bridged_s = 0.0
        self._measured = self._previous_measured = STOP
        self.flaw = ""  # of the latest reading
        self.flaws: Counter[str] = Counter()

    def add(self, reading: BaseState, arrival_s: float) -> Interval | None:
        """None for the first reading, and for a useless one. A jump is bridged at the recent velocity."""
        self.flaw = self._screen(reading)
        interval = None if self.flaw else self._advance(reading, arrival_s)
        if self.flaw:
            self.flaws[self.flaw] += 1
        return interval

    def _get_mean_velocity(self, window_s: float) -> Velocity:
        """Over the completed intervals that cover `window_s`, which averages out the stamps' jitter."""
        duration_s, travel = 0.0, [0.0, 0.0, 0.0]
        for interval in reversed(self._history):
            duration_s += interval.duration_s
            for axis, speed in enumerate(interval.velocity):
                travel[axis] += speed * interval.duration_s
            if duration_s >= window_s:
                break
        return Velocity(*(distance / duration_s for distance in travel)) if duration_s else STOP

    def _screen(self, reading: BaseState) -> str:
        is_moving = any(abs(speed) > least for speed, least in zip(reading.velocity, _MOVING, strict=True))
        if reading.pose[:2] == (0, 0) and math.isnan(reading.pose.yaw):
            return TWIST_ONLY if is_moving else _ALL_ZERO
        if not all(map(math.isfinite, (reading.stamp_s, *reading.pose))):
            return _INVALID
        if not self._last or reading.pose != self._last.pose:
            return ""
        if is_moving:  # a base that is really blocked reports no twist
            return _FROZEN
        return _REPEATED if reading.stamp_s == self._last.stamp_s != 0 else ""

    def _advance(self, reading: BaseState, arrival_s: float) -> Interval | None:
        gap_s = self.timeline.advance(reading.stamp_s, arrival_s)
        if gap_s is None:
            self.flaw = _DISORDERED
            return None
        is_in_burst = gap_s < BURST_GAP_S and self._burst_s + gap_s < _BURST_FRACTION * self._duration_s
        if self._current and not is_in_burst:
            self._complete_interval(self._current)
        self._burst_s = self._burst_s + gap_s if self._current else 0.0
        self._duration_s += gap_s
        self._start, self._last = self._start or reading, reading
        if self._duration_s < _MIN_DURATION_S:
            return None
        self._measured = _mean_velocity(self._start.pose, reading.pose, self._duration_s)
        expected = self._get_mean_velocity(_HISTORY_S / 2)
        is_bridged = not self._is_plausible(expected, reading.velocity)
        if self._recent_bridged_s > _MAX_BRIDGED_S:
            self.flaw = _UNRELIABLE
        elif is_bridged:
            self.flaw = _JUMPED
        velocity, is_revision = expected if is_bridged else self._measured, self._current is not None
        self._current = Interval(self.timeline.time_s, self._duration_s, velocity, is_revision, is_bridged)
        return self._current

    def _complete_interval(self, interval: Interval) -> None:
        self._history.append(interval)
        while self._history[0].end_s < interval.end_s - _HISTORY_S:
            self._history.popleft()
        self._recent_bridged_s *= math.exp(-interval.duration_s / _BRIDGED_DECAY_S)
        self._recent_bridged_s += min(interval.duration_s, _MAX_BRIDGED_S / 2) * interval.is_bridged
        self._start, self._previous_measured = self._last, self._measured
        self._current, self._duration_s = None, 0.0

    def _is_plausible(self, expected: Velocity, twist: Velocity) -> bool:
        """Two intervals that agree, or the twist, show that a sudden change was real."""
        duration_s = self._duration_s
        # After a long gap, the following messages may be stamped late by as much.
        delay_s = min(max((interval.duration_s for interval in self._history), default=0.0), _HISTORY_S)
        jitter_s = max(_JITTER_S, delay_s, min(duration_s, _HISTORY_S))
        if not all(
            abs(speed) * duration_s <= limit * max(duration_s, delay_s)
            for speed, limit in zip(self._measured, _MAX_VELOCITY, strict=True)
        ):
            return False
        references = [expected, self._previous_measured]
        # A twist that is computed from the pose spikes with it. The first one has nothing to compare with.
        if not self._history or all(
            abs(new) <= abs(old) + step
            for new, old, step in zip(twist, expected, _MAX_TWIST_STEP, strict=True)
        ):
            references.append(twist)
        return any(
            all(
                abs(new - old) * duration_s
                <= noise + abs(old) * jitter_s + acceleration * max(duration_s, delay_s) ** 2 / 2
                for new, old, noise, acceleration in zip(
                    self._measured, reference, _NOISE, _ACCELERATION, strict=True
                )
            )
            for reference in references
        )


def _mean_velocity(start: Pose, end: Pose, duration_s: float) -> Velocity:
    turned = wrap_angle(end.yaw - start.yaw)
    moved = end.relative_to(start._replace(yaw=start.yaw + turned / 2))
    return Velocity(moved.x / duration_s, turned / duration_s, moved.y / duration_s)
