"""Decides which goals may start a search, and ends a search whose client has gone.

A goal starts a search only if it was sent after the last stop, and arrives within `max_age_s`. A cancel, a
takeover, a fault and a stall of this process count as stops. All times are on the monotonic clock.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ring.errors import InputError
from ring.mission.goal_filter import GoalFilter
from ring.mission.messages import GoalReply, GoalRequest, StepResult, Takeover
from ring.mission.search import Searcher
from ring.policy import commands

MAX_GOAL_AGE_S = 2.0  # also the limit on the offset between the sender's clock and ours
LEASE_TIMEOUT_S = 4.0
LEASE_RENEWAL_PERIOD_S = 0.5
_REQUEST_HISTORY_LENGTH = 100
_QUOTED_GOAL_LENGTH = 60


class MessageTimes(NamedTuple):
    """The middleware's timestamps. `sent_s` includes the offset of the sender's clock."""

    sent_s: float
    received_s: float


class GoalAdmission:
    """`resolve_goal` returns a request's goal as it will be encoded, or raises InputError."""

    def __init__(
        self,
        searcher: Searcher,
        resolve_goal: Callable[[GoalRequest], str],
        stall_timeout_s: float,
        now_s: float,
    ) -> None:
        self._searcher, self._resolve_goal, self._stall_timeout_s = searcher, resolve_goal, stall_timeout_s
        self.max_age_s = max(MAX_GOAL_AGE_S, stall_timeout_s)
        self.repeat_filter = GoalFilter(now_s)
        self._last_stop_s, self._last_stop_reason = -math.inf, ""
        self._last_stop_received_s, self._last_call_s = -math.inf, math.inf
        self._lease_id, self._lease_deadline_s = "", math.inf
        self._request_ids: deque[str] = deque(maxlen=_REQUEST_HISTORY_LENGTH)
        self._rejection = ""  # of the latest goal on the public topic, whose sender gets no reply

    def on_goal(self, text: str, times: MessageTimes, now_s: float) -> None:
        """Handle a message on the public goal topic, which its publisher may repeat."""
        self._detect_stall(now_s)
        text = text.strip()
        if not text or commands.is_stop_command(text):
            self.stop(f"the command {_quote(text)}" if text else "an empty goal", times.sent_s, now_s)
            self._last_stop_received_s = times.received_s  # holds whatever the offset of the sender's clock
            return
        # The filter records late goals too, so that their publisher's next message counts as a repeat.
        is_new = self.repeat_filter.is_new(text, now_s)
        if timing_error := self._check_timing(times, now_s):
            if is_new or self.repeat_filter.held_goal == text:
                self.repeat_filter.clear()
                self._rejection = f"rejected the goal {_quote(text)}: {timing_error}"
        elif is_new:
            self._start_public_goal(text, now_s)

    def on_request(self, request: GoalRequest, times: MessageTimes, now_s: float) -> GoalReply | None:
        """Handle a goal from one of ring's own clients. Returns None for a duplicate `request_id`."""
        self._detect_stall(now_s)
        if request.request_id in self._request_ids:
            return None
        self._request_ids.append(request.request_id)
        times = times._replace(sent_s=times.sent_s - request.delay_s)
        if timing_error := self._check_timing(times, now_s):
            return GoalReply(request.request_id, self._searcher.status, timing_error)
        return self._start_search(request, now_s)

    def stop(self, reason: str, sent_s: float, now_s: float) -> None:
        """Cancel the search however old the stop is, and reject every goal sent up to `sent_s`."""
        is_plausible = abs(now_s - sent_s) <= self.max_age_s
        self._record_stop(reason, sent_s if is_plausible else now_s)
        self._searcher.cancel(reason)

    def renew_lease(self, lease_id: str, now_s: float) -> None:
        if lease_id and lease_id == self._lease_id:
            self._lease_deadline_s = now_s + LEASE_TIMEOUT_S

    def on_takeover(self, takeover: Takeover, now_s: float) -> None:
        with self._record_stop_if_search_ends(now_s):
            self._searcher.on_takeover(takeover)

    def on_step_result(self, result: StepResult, now_s: float) -> None:
        with self._record_stop_if_search_ends(now_s):
            self._searcher.on_step_result(result, now_s)

    def tick(self, fault: str, now_s: float, detail: str = "") -> None:
        """`fault` is why the robot must not move. `detail` is shown unless a goal was held or rejected."""
        self._detect_stall(now_s)
        if self._searcher.is_searching and now_s > self._lease_deadline_s:
            reason = f"the client that sent the goal has been unreachable for {LEASE_TIMEOUT_S:g} s"
            self.stop(reason, now_s, now_s)
        if not fault and self.repeat_filter.is_starting(now_s):
            fault = "listening for goals left over from an earlier run"
        with self._record_stop_if_search_ends(now_s):
            self._searcher.tick(fault, now_s, self.repeat_filter.note or self._rejection or detail)
        if held_goal := self.repeat_filter.release(now_s):
            self._start_public_goal(held_goal, now_s)

    def _check_timing(self, times: MessageTimes, now_s: float) -> str:
        age_s = now_s - times.sent_s
        if abs(age_s) > self.max_age_s:
            return (
                f"its timestamp is {abs(age_s):.1f} s {'old' if age_s > 0 else 'in the future'}, and the "
                f"limit is {self.max_age_s:g} s. Send it again; if that fails, synchronize the sender's clock"
            )
        if min(times) <= self._last_stop_s or times.received_s < self._last_stop_received_s:
            return f"it was sent before the last stop ({self._last_stop_reason}). Send it again"
        return ""

    def _start_public_goal(self, text: str, now_s: float) -> None:
        if reason := self._start_search(GoalRequest("", text), now_s).rejection_reason:
            self._rejection = f"rejected the goal {_quote(text)}: {reason}"

    def _start_search(self, request: GoalRequest, now_s: float) -> GoalReply:
        searcher = self._searcher
        if request.drill and searcher.is_searching:
            return GoalReply(request.request_id, searcher.status, "a search is running")
        try:
            commands.validate_goal(request.text)  # here too, so that it holds for every `resolve_goal`
            goal = self._resolve_goal(request)
        except InputError as error:
            return GoalReply(request.request_id, searcher.status, str(error), is_invalid=True)
        self.repeat_filter.clear()
        self._rejection, self._lease_id = "", request.lease_id
        self._lease_deadline_s = now_s + LEASE_TIMEOUT_S if request.lease_id else math.inf
        is_repeat = not request.may_restart and searcher.is_searching and searcher.status.goal == goal
        if not is_repeat:
            searcher.start(goal, now_s, is_exact=request.drill is not None)
        return GoalReply(request.request_id, searcher.status, is_repeat=is_repeat)

    def _detect_stall(self, now_s: float) -> None:
        """Runs before each goal as well as each tick, since either may be the first call after a stall."""
        gap_s, self._last_call_s = now_s - self._last_call_s, now_s
        if gap_s > self._stall_timeout_s:
            reason = f"the policy node stalled for {gap_s:.1f} s"
            self._record_stop(reason, now_s)
            self._searcher.fail(reason)

    def _record_stop(self, reason: str, stop_s: float) -> None:
        self.repeat_filter.drop_held(reason)
        self._rejection = ""
        if stop_s >= self._last_stop_s:
            self._last_stop_s, self._last_stop_reason = stop_s, reason

    @contextmanager
    def _record_stop_if_search_ends(self, now_s: float) -> Iterator[None]:
        was_searching = self._searcher.is_searching
        yield
        if was_searching and self._searcher.was_interrupted:
            self._record_stop(self._searcher.status.reason, now_s)


def _quote(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_GOAL_LENGTH else f"{text[:_QUOTED_GOAL_LENGTH]}…")
