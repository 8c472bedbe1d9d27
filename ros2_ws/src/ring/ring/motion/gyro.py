"""A gyro's mean rates between two wheel readings, screened for NaNs, spikes and freezing."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_FASTEST_RAD_S = 10.0
_SPIKE_RAD_S = 0.3  # from one sample to the next
_SHAKE_FACTOR, _SHAKE_GAIN = 5.0, 0.1  # a rough ride widens that by a multiple of the recent changes
_LONGEST_SPIKE = 2  # samples
_MAX_REPEAT_COUNT = 10  # of identical rates in a turn; a coarse gyro may repeat a few
_HOLD_S = 0.12  # for which the last sample stands in, as a gyro may be slower than the wheels

_INVALID = "its turn rate is not a number, or impossible: it must be in rad/s"
_FROZEN = "it is frozen: its readings repeat exactly, without a real sensor's noise"
_SPIKE = "it spikes"
_ABSENT = "it marks its angular velocity as absent: choose a topic that has a gyro, or use none"
_ZERO = "its rates are exactly zero while the wheels turn: choose a topic that has a gyro, or use none"


class _Despiker:
    """Holds back a sudden change until it has lasted, then makes up for the wait, so no angle is lost."""

    def __init__(self) -> None:
        self.rate_rad_s = self._shake_rad_s = 0.0
        self._held: list[float] = []
        self.spikes = 0

    def add(self, rate_rad_s: float) -> float:
        """What this sample adds to the sum of all samples."""
        change_rad_s = abs(rate_rad_s - self.rate_rad_s)
        if change_rad_s <= _SPIKE_RAD_S + _SHAKE_FACTOR * self._shake_rad_s:
            self._shake_rad_s += _SHAKE_GAIN * (change_rad_s - self._shake_rad_s)
            self.spikes += len(self._held)
            owed = len(self._held) * (rate_rad_s - self.rate_rad_s) / 2
        elif len(self._held) < _LONGEST_SPIKE:
            self._held.append(rate_rad_s)
            return self.rate_rad_s
        else:  # a spike may hide in a real change
            low, high = sorted((self.rate_rad_s, float(np.median([*self._held, rate_rad_s]))))
            *held, rate_rad_s = np.clip([*self._held, rate_rad_s], low - _SPIKE_RAD_S, high + _SPIKE_RAD_S)
            owed = sum(held) - len(held) * self.rate_rad_s
        self.rate_rad_s, self._held = rate_rad_s, []
        return rate_rad_s + owed


class Gyro:
    """Samples are averaged in their order of arrival, so the gyro's own clock does not matter."""

    def __init__(self) -> None:
        self._axes = [_Despiker() for _ in range(3)]
        self._samples: list[list[float]] = []
        self._taken_samples: list[list[float]] = []
        self._reading: tuple[float, ...] = ()
        self._repeat_count = 0
        self._age_s = math.inf
        self._refusals: Counter[str] = Counter()
        self.flaw = ""  # of the latest sample

    @property
    def flaws(self) -> Counter[str]:
        return self._refusals + Counter({_SPIKE: max(axis.spikes for axis in self._axes)})

    def add(
        self, rates_rad_s: Sequence[float] | None, acceleration: Sequence[float], is_turning: bool
    ) -> None:
        """The acceleration serves only as a sign of life."""
        if rates_rad_s is None:
            self.flaw = _ABSENT
        elif not any(rates_rad_s):
            # Not a measurement: an accelerometer's message, or a driver that rounds stillness to zero.
            self.flaw = _ZERO if is_turning else ""
            self._age_s = self._age_s if self._samples or is_turning else math.inf
        else:
            self.flaw = self._screen(rates_rad_s, acceleration, is_turning)
            if not self.flaw:
                sample = [axis.add(rate) for axis, rate in zip(self._axes, rates_rad_s, strict=True)]
                self._samples.append(sample)
        if self.flaw:
            self._refusals[self.flaw] += 1

    def take_mean(self, duration_s: float, extends_previous: bool = False) -> NDArray[np.float64] | None:
        """The mean of the `duration_s` since the last call. None if the gyro has nothing recent to say.

        With `extends_previous`, the mean also covers the samples of the last call.
        """
        samples = (self._taken_samples if extends_previous else []) + self._samples
        self._taken_samples, self._samples = samples, []
        if samples:
            self._age_s = 0.0
        elif not extends_previous:
            self._age_s += duration_s
        if self._age_s > _HOLD_S:
            return None
        return np.array(samples or [[axis.rate_rad_s for axis in self._axes]]).mean(axis=0)

    def _screen(self, rates_rad_s: Sequence[float], acceleration: Sequence[float], is_turning: bool) -> str:
        reading, last = (*rates_rad_s, *filter(math.isfinite, acceleration)), self._reading
        self._reading, self._repeat_count = reading, self._repeat_count + 1 if reading[:3] == last[:3] else 0
        if not all(abs(rate) < _FASTEST_RAD_S for rate in rates_rad_s):
            return _INVALID
        return _FROZEN if reading == last or (is_turning and self._repeat_count >= _MAX_REPEAT_COUNT) else ""
