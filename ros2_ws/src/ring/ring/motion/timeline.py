"""A steady time for each message of a sensor whose own clock may be wrong."""

import math

from ring.motion.state import clamp

_SAME_CLOCK_S = 0.2  # a stamp this near its arrival is by our clock
_REORDERING_S = 0.2  # a stamp no further back than this was overtaken; any more, and its clock was set
_JUMP_S = 0.5
BURST_GAP_S = 0.015  # the longest between two messages of one burst
_STANDSTILL_S = 0.002  # stamps this close are those of a burst, or of a stopped clock
_MIN_INTERVAL_S = 1e-5
_ARRIVAL_GAIN = 0.05  # arrivals jitter, so they are followed slowly
_MEMORY_S = 30.0  # of drift, so that a crystal's is forgiven
_ASTRAY_S = 1.0  # for so long out of step with the arrivals, which no network hiccup explains


class Timeline:
    """Takes intervals from the stamps, which do not jitter, while they keep pace with the arrivals.

    `time_s` always advances, and is on the clock of the arrivals: it is the stamp, if that is too.
    """

    def __init__(self) -> None:
        self.time_s = self._stamp_s = self._arrival_s = self._in_step_s = math.nan
        self._lag_s, self._keeps_pace = 0.0, True
        self.flaw = ""  # the last thing found wrong with the sensor's clock

    def advance(self, stamp_s: float, arrival_s: float) -> float | None:
        """The interval since the last message. None for one that is out of order."""
        is_ours = self._keeps_pace and abs(stamp_s - arrival_s) < _SAME_CLOCK_S
        if math.isnan(self.time_s):
            self.flaw = "" if is_ours else f"is off by {stamp_s - arrival_s:+.1f} s"
            self.time_s, self._in_step_s, interval_s = stamp_s if is_ours else arrival_s, arrival_s, 0.0
        elif (interval_s := self._interval_s(stamp_s, arrival_s)) >= 0:
            interval_s = max(interval_s, _MIN_INTERVAL_S)
            self._check_pace(arrival_s, interval_s)
            self.time_s += interval_s
            error_s = stamp_s - self.time_s if is_ours else _ARRIVAL_GAIN * (arrival_s - self.time_s)
            self.time_s += clamp(error_s, interval_s / 2)
        else:
            return None
        self._stamp_s, self._arrival_s = stamp_s, arrival_s
        return interval_s

    def _interval_s(self, stamp_s: float, arrival_s: float) -> float:
        stamped_s, waited_s = stamp_s - self._stamp_s, arrival_s - self._arrival_s
        if not self._keeps_pace:
            return waited_s
        is_overtaken = -_REORDERING_S < stamped_s < 0
        # After a stall, an old message comes first, and the next one rightly makes up the lag.
        if is_overtaken or _STANDSTILL_S <= stamped_s < waited_s + max(self._lag_s, 0.0) + _JUMP_S:
            return stamped_s
        if not 0 <= stamped_s < _STANDSTILL_S:
            self.flaw = "jumps"
        elif stamped_s and (waited_s < BURST_GAP_S or abs(stamp_s - arrival_s) < _SAME_CLOCK_S):
            return stamped_s
        elif waited_s >= BURST_GAP_S:
            self.flaw = "stands still"
        return waited_s

    def _check_pace(self, arrival_s: float, interval_s: float) -> None:
        waited_s = arrival_s - self._arrival_s
        self._lag_s = self._lag_s * math.exp(-interval_s / _MEMORY_S) + waited_s - interval_s
        if abs(self._lag_s) < _JUMP_S or waited_s > _JUMP_S:
            self._in_step_s = arrival_s
        elif self._keeps_pace and arrival_s - self._in_step_s > _ASTRAY_S:
            self._keeps_pace, self.flaw = False, "runs at the wrong rate"
