"""Goals and stops from the dashboard. It reports only what ring has confirmed."""

import asyncio
import logging
import time
import uuid
from concurrent.futures import Future
from typing import Protocol, TypeVar

from ring.mission.messages import GoalReply, GoalRequest
from ring.mission.status import State, Status
from ring.web.limits import Refusal
from ring.web.watch import RobotWatch

log = logging.getLogger(__name__)

T = TypeVar("T")

_WITHDRAWN = "A stop came, so the goal was withdrawn."


class Radio(Protocol):
    """The transport to ring. No call blocks, and a returned future may never complete."""

    def send_request(self, request: GoalRequest, sent_s: float) -> "Future[GoalReply]":
        """`sent_s` is when the user sent the goal, on the monotonic clock."""

    def renew_lease(self, lease_id: str) -> None: ...

    def send_empty_goal(self) -> None: ...

    def request_stop(self) -> "Future[bool]":
        """True once ring has answered that it stopped."""


class Remote:
    """For the event loop alone."""

    goal_timeout_s = 5.0
    stop_timeout_s = 1.5

    def __init__(self, watch: RobotWatch, radio: Radio) -> None:
        self.watch, self._radio = watch, radio
        self.stops = 0  # asked for, whether or not ring confirmed them
        self._own_search: Status | None = None  # the latest that was started here
        self._pending_goal_count, self._has_left = 0, False

    async def start(
        self, text: str, stops: int | None = None, lease_id: str = "", sent_s: float | None = None
    ) -> GoalReply:
        """Return once ring has accepted the goal. `stops` is the stop count that the sender last read."""
        if stops not in (None, self.stops):
            raise Refusal(409, _WITHDRAWN)
        self._require_ready()
        stop_count, now_s = self.stops, time.monotonic()
        request = GoalRequest(uuid.uuid4().hex, text, lease_id, may_restart=False)
        future = self._radio.send_request(request, now_s if sent_s is None else min(sent_s, now_s))
        self._pending_goal_count += 1
        try:
            reply = await _await_result(future, self.goal_timeout_s)
        finally:
            self._pending_goal_count -= 1
        if self.stops != stop_count:  # ring cancels or rejects the goal, whichever arrives first
            raise Refusal(409, _WITHDRAWN)
        if reply is None:
            self._radio.send_empty_goal()  # only the reply may have been lost
            raise Refusal(504, "ring did not reply to the goal, so it was withdrawn.")
        if reply.is_invalid:
            raise Refusal(422, reply.rejection_reason)
        if reply.rejection_reason:
            raise Refusal(409, f"ring rejected the goal: {reply.rejection_reason}.")
        self._own_search = reply.status
        return reply

    def renew_lease(self, lease_id: str) -> None:
        """Forwarded unchanged, so that ring's one timeout covers the page, the network and this server."""
        self._radio.renew_lease(lease_id)

    async def stop(self) -> None:
        """Raises unless ring confirms it."""
        self.stops += 1
        if not await _await_result(self._radio.request_stop(), self.stop_timeout_s):
            self._radio.send_empty_goal()
            raise Refusal(
                504, "ring did not confirm the stop. The robot may still be moving: go and stop it."
            )

    async def leave(self) -> None:
        """A search that was started here must not outlive its stop button."""
        self._has_left = True
        if self._pending_goal_count or self._may_own_search_be_running():
            try:
                await self.stop()
            except Refusal as refusal:
                log.error(refusal.detail)

    def _require_ready(self) -> None:
        status = self.watch.status
        if status is None or self._has_left or self.watch.link(time.monotonic()) != "live":
            raise Refusal(503, "ring is not answering, so the goal was not sent.")
        if status.state is State.STARTING:  # it would keep the goal, and start at an unknown time
            raise Refusal(409, f"ring is not ready: {status.reason or 'it is starting'}.")

    def _may_own_search_be_running(self) -> bool:
        own, latest = self._own_search, self.watch.status
        if own is None or latest is None:
            return False
        if latest.search == own.search - 1:  # the reply arrived before the status
            return True
        return (latest.search, latest.goal) == (own.search, own.goal) and not latest.is_final


async def _await_result(future: "Future[T]", timeout_s: float) -> T | None:
    """Cancel `future` and return None after `timeout_s`."""
    try:
        return await asyncio.wait_for(asyncio.wrap_future(future), timeout_s)
    except asyncio.TimeoutError:
        return None
