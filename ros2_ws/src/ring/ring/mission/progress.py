"""Decides when the explorer takes over from the policy, and when it hands back."""

from collections import deque
from typing import NamedTuple


class ProgressLimits(NamedTuple):
    window_steps: int
    min_gain_m2: float  # of coverage, over the window
    takeover_gain_m2: float  # the explorer hands back once it has added this much,
    takeover_steps: int  # or after this many steps
    backoff: float  # the factor by which each takeover may be longer than the one before
    refusal_scale: float  # of a takeover that follows refusals


# Alone, the policy must also approach its target, which adds no coverage. With a detector, the verifier does.
UNVERIFIED_LIMITS = ProgressLimits(30, 1.0, 4.0, 40, 1.0, 0.15)
VERIFIED_LIMITS = ProgressLimits(8, 3.0, 20.0, 40, 2.0, 1.0)
_REFUSAL_WINDOW_STEPS, _MAX_REFUSAL_COUNT = 8, 4


class ProgressMonitor:
    def __init__(self, limits: ProgressLimits) -> None:
        self._limits, self._scale = limits, 1.0
        self._gains_m2: deque[float] = deque(maxlen=limits.window_steps)
        self._refusals: deque[bool] = deque(maxlen=_REFUSAL_WINDOW_STEPS)
        self._remaining_gain_m2 = self._remaining_steps = 0.0
        self.takeover_reason = ""  # empty while the policy drives

    def update(self, gain_m2: float, refusal_reason: str) -> None:
        """`refusal_reason` is why the policy's proposed action cannot be taken, or empty."""
        limits = self._limits
        self._gains_m2.append(gain_m2)
        if self.takeover_reason:
            self._remaining_gain_m2 -= gain_m2
            self._remaining_steps -= 1
            if min(self._remaining_gain_m2, self._remaining_steps) <= 0 and not refusal_reason:
                self.takeover_reason = ""
                self._gains_m2.clear()
            return
        self._refusals.append(bool(refusal_reason))
        if sum(self._refusals) >= _MAX_REFUSAL_COUNT:
            self.start_takeover(refusal_reason, is_refusal=True)
        elif len(self._gains_m2) == limits.window_steps and sum(self._gains_m2) < limits.min_gain_m2:
            self.start_takeover(f"the policy has seen little that is new in {limits.window_steps} steps")

    def start_takeover(self, reason: str, is_refusal: bool = False) -> None:
        limits = self._limits
        scale = self._scale * (limits.refusal_scale if is_refusal else 1)
        self._remaining_gain_m2, self._remaining_steps = (
            scale * limits.takeover_gain_m2,
            scale * limits.takeover_steps,
        )
        self.takeover_reason, self._scale = reason, self._scale * limits.backoff
        self._refusals.clear()
