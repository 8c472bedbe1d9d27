"""Turns the search's orders into the pilot's steps, and their outcomes into results."""

from collections.abc import Callable

from ring.mission.messages import Order, StepResult
from ring.mission.override import OverrideDetector
from ring.motion.actions import LOOKS, MOTIONS, Motion
from ring.motion.controller import Outcome
from ring.motion.guard import Pilot
from ring.motion.state import STOP, BaseState, Velocity

_FRESH_S = 0.06  # a period of the slowest base's odometry


class Stepper:
    """Sends one velocity for each state in a search, and one result for each order.

    `now_s` is on the monotonic clock.
    """

    def __init__(
        self, pilot: Pilot, send: Callable[[Velocity], None], report: Callable[[StepResult], None]
    ) -> None:
        self._pilot, self._send, self._report = pilot, send, report
        self._order = self._begun = self._reported = Order()
        self._engaged_search = 0
        self._state: BaseState | None = None
        self._state_s, self._velocity = 0.0, STOP
        self._override = OverrideDetector(pilot.profile)

    def on_engaged(self, order: Order) -> None:
        """The base is ready for that order's search."""
        self._engaged_search = order.search

    def on_order(self, order: Order, now_s: float) -> None:
        is_same_search = order.search == self._order.search
        self._order = order
        if not is_same_search:
            self._pilot.halt()
            self._override = OverrideDetector(self._pilot.profile)
            self._tell(Outcome.CANCELLED, "its search has ended")
        elif self._state and now_s - self._state_s < _FRESH_S and self._velocity == STOP:
            self._update(self._state, is_repeat=True)  # sets off without waiting for the next state

    def on_state(self, state: BaseState, now_s: float) -> None:
        """When idle too: the guard follows a robot that is driven by hand."""
        self._state, self._state_s = state, now_s
        if self._order.search and not self._override.reason:
            self._override.update(state, self._velocity)
            if self._override.reason:
                self._pilot.halt()  # also discards a stall, which the guard would record as an obstacle
                self._begun = self._reported = self._order
                self._report(StepResult(self._order, Outcome.CANCELLED, self._override.reason))
        self._update(state, is_repeat=False)

    def _update(self, state: BaseState, is_repeat: bool) -> None:
        order, pilot = self._order, self._pilot
        may_begin = order.search and order.search == self._engaged_search and not self._override.reason
        if order != self._begun and may_begin:
            if order.search != self._begun.search:
                pilot.begin_search()
            if order.action in LOOKS:
                pilot.begin_look(LOOKS[order.action])
            else:
                pilot.begin_step(MOTIONS[order.action] if order.action else Motion(), order.may_chain)
            self._begun = order
        self._velocity = pilot.update(state)
        if order.search and not (is_repeat and self._velocity == STOP):
            self._send(self._velocity)
        if pilot.outcome:
            self._tell(pilot.outcome, pilot.reason)

    def _tell(self, outcome: Outcome, reason: str) -> None:
        if self._begun != self._reported:
            self._reported = self._begun
            self._report(StepResult(self._begun, outcome, reason))
