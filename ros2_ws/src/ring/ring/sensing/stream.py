"""The freshness of one stream of messages."""

import statistics
from collections import deque
from itertools import pairwise

_LOST_MESSAGE_PERIODS = 2.5  # two periods, and half of one for jitter


class Stream:
    """Goes by arrival on the monotonic clock, which neither a driver nor a simulator can bend.

    The timeout is `silence_s`. For a slow stream it grows to allow one lost message, up to `max_timeout_s`.
    """

    def __init__(self, name: str, silence_s: float, max_timeout_s: float = 0.0) -> None:
        self.name, self._silence_s, self._max_timeout_s = name, silence_s, max_timeout_s
        self._arrivals_s: deque[float] = deque(maxlen=30)
        self._rejection = ""

    def accept(self, now_s: float) -> None:
        self._arrivals_s.append(now_s)
        self._rejection = ""

    def reject(self, why: str) -> None:
        """Something came that cannot be used. It counts as silence, and explains it."""
        self._rejection = why

    def problem(self, now_s: float) -> str:
        timeout_s = self._get_timeout_s()
        if self._arrivals_s and now_s - self._arrivals_s[-1] <= timeout_s:
            return ""
        if self._rejection:
            return f"{self.name} is unusable: {self._rejection}"
        if self._arrivals_s:
            return f"{self.name} has been silent for over {round(timeout_s, 2):g} s"
        return f"nothing has come from {self.name}"

    def _get_timeout_s(self) -> float:
        if self._max_timeout_s <= self._silence_s or len(self._arrivals_s) < 2:
            return self._silence_s
        period_s = statistics.median(later - earlier for earlier, later in pairwise(self._arrivals_s))
        return max(self._silence_s, min(_LOST_MESSAGE_PERIODS * period_s, self._max_timeout_s))

    def figures(self, now_s: float) -> dict[str, float]:
        if len(self._arrivals_s) < 2:
            return {}
        return {
            f"{self.name} rate_hz": (len(self._arrivals_s) - 1) / max(now_s - self._arrivals_s[0], 1e-6),
            f"{self.name} age_s": now_s - self._arrivals_s[-1],
        }
