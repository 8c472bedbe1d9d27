"""The course of a search: come to rest, look, decide, step, and look again as the step ends."""

import math
from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from typing import Protocol

from ring.mission.messages import Capture, Order, StepResult, Takeover
from ring.mission.observation import GIVE_UP, SupervisorDecision
from ring.mission.status import State, Status
from ring.motion.actions import DONE, LOOKS, MOTIONS
from ring.motion.controller import Outcome
from ring.robots.profile import Limits

_STEP_S = 120.0  # a backstop: the controller has its own, much shorter, deadline
_BLOCKED_WAIT_S = 7.0  # for a person to pass, spread over the second half of `blocked_steps`


class Phase(Enum):
    """What a search is waiting for."""

    READINESS = "the robot to be ready"
    STEP = "the step to end"
    RETRY = "the way to clear"
    FRAMES = "a new camera frame"
    RANGES = "a depth image as recent as the camera frame"
    DECISION = "the policy's decision"


class Outlet(Protocol):
    """Where a search's effects go."""

    def report(self, status: Status) -> None: ...
    def order(self, order: Order) -> None: ...
    def capture(self, capture: Capture) -> None: ...


class Searcher:
    """Runs one search at a time. `step_budget` gives a goal's steps. Times are on the monotonic clock."""

    def __init__(
        self,
        outlet: Outlet,
        limits: Limits,
        step_budget: Callable[[str], int],
        start_wait_s: float,
        dry_run: bool = False,
    ) -> None:
        self._outlet, self._limits, self._step_budget, self._dry_run = outlet, limits, step_budget, dry_run
        self._waits_s = {
            Phase.READINESS: start_wait_s,
            Phase.STEP: _STEP_S,
            Phase.RETRY: _BLOCKED_WAIT_S / max(limits.blocked_steps // 2, 1),
            Phase.FRAMES: 2.0 + limits.silence_s,
            Phase.RANGES: 2.0 + limits.silence_s,
            Phase.DECISION: limits.decision_s,
        }
        self._phase: Phase | None = None
        self._phase_ends_s = self._search_ends_s = math.inf
        self._problem, self._was_ready = "not started", False
        self._blocked_steps, self._ending, self._note = 0, "", ""
        self._is_exact, self._max_steps = False, 0
        self.status = Status()
        outlet.report(self.status)

    @property
    def is_searching(self) -> bool:
        return self._phase is not None

    @property
    def was_interrupted(self) -> bool:
        return self.status.state in (State.CANCELLED, State.FAULT)

    @property
    def wanted_frames(self) -> Capture | None:
        return self._capture if self._phase is Phase.FRAMES else None

    @property
    def was_blocked(self) -> bool:
        """Whether the latest step did not complete."""
        return self._blocked_steps > 0

    def is_waiting_for(self, phase: Phase, capture: Capture) -> bool:
        return self._phase is phase and capture == self._capture

    @property
    def _capture(self) -> Capture:
        return Capture(self.status.search, self.status.step)

    def start(self, goal: str, now_s: float, is_exact: bool = False) -> None:
        """A goal waits only for start-up: a robot must not set off because a fault has cleared.

        In an exact search, every step ends at rest.
        """
        self.cancel("replaced by a new goal")
        self.status = Status(State.STARTING, self.status.search + 1, goal)
        self._note = ""
        self._blocked_steps, self._is_exact, self._max_steps = 0, is_exact, self._step_budget(goal)
        self._wait_for(Phase.READINESS, now_s)
        self.tick(self._problem, now_s)

    def cancel(self, reason: str) -> None:
        self._end(State.CANCELLED, reason)

    def on_takeover(self, takeover: Takeover) -> None:
        if takeover.search == self.status.search:
            self.cancel(takeover.reason)

    def fail(self, reason: str) -> None:
        self._end(State.FAULT, reason)

    def tick(self, problem: str, now_s: float, note: str = "") -> None:
        """`problem` is why the robot must not move, or empty. `note` is appended to the status reason."""
        self._problem, self._was_ready = problem, self._was_ready or not problem
        if self._phase is None:
            if not self.status.is_final:
                reason = "; ".join(filter(None, (note, problem)))
                self._update(State.IDLE if self._was_ready else State.STARTING, reason)
            elif note != self._note:
                self._update(self.status.state, "; ".join(filter(None, (self._ending, note))))
            self._note = note
        elif problem and (self._was_ready or now_s > self._phase_ends_s):
            self.fail(problem)
        elif problem:
            self._update(State.STARTING, problem)
        elif self._phase is Phase.READINESS:
            self._search_ends_s = now_s + self._limits.search_s
            self._update(State.RUNNING)
            self._move(now_s)
        elif now_s > self._search_ends_s:
            self._end(State.GAVE_UP, f"not found within {self._limits.search_s:g} s")
        elif now_s > self._phase_ends_s and self._phase is Phase.RETRY:
            self._look(now_s)
        elif now_s > self._phase_ends_s:
            self.fail(f"waited {self._waits_s[self._phase]:g} s for {self._phase.value}")
        elif note != self._note:
            self._note = note
            self._update(State.RUNNING, note)

    def on_step_result(self, result: StepResult, now_s: float) -> None:
        if result.outcome is Outcome.CANCELLED and result.order.search == self.status.search:
            self.cancel(result.reason)  # in any phase: a takeover may come between steps
        if self._phase is not Phase.STEP or result.order != self._order:
            return
        self._blocked_steps = self._blocked_steps + 1 if result.outcome is Outcome.BLOCKED else 0
        why = f": {result.reason}" if result.reason else ""
        if result.outcome not in (Outcome.ARRIVED, Outcome.BLOCKED):
            self.fail(f"{result.order.action or 'coming to rest'} {result.outcome.value}{why}")
        elif self._blocked_steps >= self._limits.blocked_steps:
            self._end(State.GAVE_UP, f"blocked {self._blocked_steps} times in a row{why}")
        elif 2 * self._blocked_steps >= self._limits.blocked_steps and self.status.step < self._max_steps:
            self._wait_for(Phase.RETRY, now_s)
        else:
            self._look(now_s)

    def on_ranges_requested(self, now_s: float) -> None:
        """The frames have arrived, and the supervisor also needs the range data."""
        self._wait_for(Phase.RANGES, now_s)

    def on_frames(self, now_s: float) -> None:
        """The observation has gone to the supervisor."""
        self._wait_for(Phase.DECISION, now_s)

    def on_decision(self, capture: Capture, decision: SupervisorDecision, now_s: float) -> None:
        if not self.is_waiting_for(Phase.DECISION, capture):
            return
        action, target = decision.action, decision.target
        self.status = replace(
            self.status,
            step=self.status.step + 1,
            action=action,
            explanation=decision.explanation,
            searched_area_m2=decision.searched_area_m2,
        )
        self._outlet.report(self.status)
        if decision.is_verified and target:
            self.status = replace(self.status, confidence=target.confidence, position_m=target.position_m)
            self._end(State.DONE, f"found {target.describe_location()}")
        elif action == DONE:
            self._end(State.DONE, "the policy believes that it has arrived")
        elif action == GIVE_UP:
            self._end(State.GAVE_UP, f"not found: {decision.reason}")
        elif action in MOTIONS or action in LOOKS:
            self._move(now_s)
        else:  # the end of a subtask: nothing for the robot
            self._look(now_s)

    @property
    def _order(self) -> Order:
        status = self.status
        may_chain = not self._is_exact and status.step < self._max_steps
        return Order(status.search, status.step, status.action, may_chain)

    def _move(self, now_s: float) -> None:
        if self._dry_run:
            self._look(now_s)
        else:
            self._wait_for(Phase.STEP, now_s)
            self._outlet.order(self._order)

    def _look(self, now_s: float) -> None:
        if self.status.step >= self._max_steps:
            self._end(State.GAVE_UP, f"not found within {self._max_steps} steps")
        else:
            self._wait_for(Phase.FRAMES, now_s)
            self._outlet.capture(self._capture)

    def _wait_for(self, phase: Phase, now_s: float) -> None:
        self._phase, self._phase_ends_s = phase, now_s + self._waits_s[phase]

    def _end(self, state: State, reason: str) -> None:
        if self._phase is not None:
            if state is State.GAVE_UP and self.status.searched_area_m2 is not None:
                reason += f"; covered {self.status.searched_area_m2:.0f} m²"
            self._phase, self._ending = None, reason
            self._outlet.order(Order())
            self._update(state, reason)

    def _update(self, state: State, reason: str = "") -> None:
        if (state, reason) != (self.status.state, self.status.reason):
            self.status = replace(self.status, state=state, reason=reason)
            self._outlet.report(self.status)
