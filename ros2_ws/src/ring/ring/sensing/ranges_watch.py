"""Which of a range sensor's messages the guard may believe."""

import math
from collections.abc import Callable

import numpy as np

from ring.errors import InputError
from ring.sensing.buffers import are_same
from ring.sensing.stream import Stream

_OLDEST_S = 0.35  # a scan is stamped as its sweep begins, some 0.2 s before it is sent
_EARLIEST_S = 0.25
MAX_TIMEOUT_S = 0.5  # lets a 5 Hz laser lose one scan


def _has_readings(data: memoryview) -> bool:
    """False for all zeros or no finite float: a covered camera or open space, which the guard deals with."""
    words = np.frombuffer(bytes(data), np.float32, data.nbytes // 4)
    return bool(bytes(data).strip(b"\0")) and (not len(words) or bool(np.isfinite(words).any()))


class RangeWatch:
    """Whatever it rejects counts as silence, which is a fault."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._stamp_s = self._used_s = -math.inf
        self._data = memoryview(b"")

    def offer(
        self,
        stamp_s: float,
        data: memoryview,
        use: Callable[[], object],
        *,
        clock_s: float | None,
        is_moving: bool,
        period_s: float,
        now_s: float,
    ) -> None:
        """Calls `use`, which may raise InputError, at most once in `period_s`. The clock is odometry's."""
        last, self._stamp_s, self._data = (self._stamp_s, self._data), stamp_s, data
        age_s = 0.0 if clock_s is None else clock_s - stamp_s
        try:
            if stamp_s == last[0]:
                raise InputError("its stamps have stopped")
            if not -_EARLIEST_S <= age_s <= _OLDEST_S:
                side = "behind" if age_s > 0 else "ahead of"
                raise InputError(f"its stamps are {abs(age_s):.1f} s {side} the odometry's")
            if is_moving and are_same(data, last[1]) and _has_readings(data):
                raise InputError("it is frozen: its readings stay the same while the robot moves")
            if abs(stamp_s - self._used_s) >= period_s:
                use()
                self._used_s = stamp_s
        except InputError as error:
            self.stream.reject(str(error))
        else:
            self.stream.accept(now_s)
