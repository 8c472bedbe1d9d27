"""When simulated time may move on."""

_ANSWER_S = 1.0
_SETTLING_S = 0.15  # of simulated rest, for which a controller waits before it ends a step
_FRAME_DELIVERY_S = 0.3  # of simulated rest after a capture request, in which the frame is published
# Time cannot stop during inference, because the nodes' message timeouts are on the monotonic clock.
_INFERENCE_SLOWDOWN = 8


class Lockstep:
    """ring answers each odometry message with a velocity. While it does, time waits for each answer.

    So a slow computer adds no delay to the control loop, and a fast one drives faster than real time.
    A robot at rest, or left alone, keeps real time, which spares the processor for the policy.
    During a slow decision it runs `_INFERENCE_SLOWDOWN` times slower than that.
    """

    def __init__(self, period_s: float) -> None:
        self._period_s, self._ticked_s, self._rested_s = period_s, 0.0, 0.0
        self._is_driven = self._is_answered = False
        self._rest_since_capture_s: float | None = None  # None unless a decision is pending

    def on_capture_request(self) -> None:
        self._rest_since_capture_s = 0.0

    def on_order(self) -> None:
        self._rest_since_capture_s = None

    def answer(self) -> None:
        self._is_answered = True

    def expect_no_answer(self) -> None:
        self._is_driven = False

    def take_tick(self, is_at_rest: bool, now_s: float) -> bool:
        if self._is_answered:
            wait_s = self._period_s if is_at_rest and self._rested_s >= _SETTLING_S else 0.0
        else:
            wait_s = _ANSWER_S if self._is_driven else self._period_s
        if is_at_rest and (self._rest_since_capture_s or 0.0) >= _FRAME_DELIVERY_S:
            wait_s = max(wait_s, _INFERENCE_SLOWDOWN * self._period_s)
        if now_s - self._ticked_s < 0.75 * wait_s:  # a timer of the same period must never just miss
            return False
        self._ticked_s, self._is_driven, self._is_answered = now_s, self._is_answered, False
        self._rested_s = self._rested_s + self._period_s if is_at_rest else 0.0
        if is_at_rest and self._rest_since_capture_s is not None:
            self._rest_since_capture_s += self._period_s
        return True
