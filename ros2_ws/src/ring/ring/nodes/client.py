"""Sends a goal and follows its search, for `ring goal` and `ring demo`."""

import os
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger

from ring.errors import InputError, RingError
from ring.mission.admission import LEASE_RENEWAL_PERIOD_S
from ring.mission.messages import Drill, GoalReply, GoalRequest
from ring.mission.status import State, Status
from ring.nodes import topics
from ring.stack.signals import StopSignals

EVERY_STATUS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_REPLY_TIMEOUT_S = 10.0
_STEP_S = 180.0  # longer than any wait inside a search, each of which ends in a status
_STOP_UNCONFIRMED = "ring did not confirm the stop: check that the robot is standing still"


class SearchClient(Node):
    """`check` is called while waiting, and may raise."""

    def __init__(self, signals: StopSignals, check: Callable[[], None] = lambda: None) -> None:
        super().__init__(f"ring_goal_{os.getpid()}")
        self._signals, self._check = signals, check
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._latest: Status | None = None
        self._ours: Status | None = None
        self._request_id = ""
        self._reply: GoalReply | None = None
        self._early_statuses: deque[Status] = deque(maxlen=EVERY_STATUS.depth)  # may precede the reply
        self._send_request = topics.REQUEST.publisher(self)
        self._renew_lease = topics.LEASE.publisher(self)
        self._stop = self.create_client(Trigger, topics.STOP_SERVICE)
        topics.REPLY.subscribe(self, self._on_reply)
        topics.STATUS.subscribe(self, self._on_status, EVERY_STATUS)

    def search(
        self, text: str, start_s: float = 30.0, detach: bool = False, drill: Drill | None = None
    ) -> Status:
        """Return the search's last status, or with `detach` its first. Steps go to stderr as they happen.

        Without `detach`, ring cancels the search when this process stops renewing its lease.
        """
        self._await_ring(start_s)
        request_id = self._request_id = uuid.uuid4().hex
        self._reply = self._ours = None
        self._early_statuses.clear()
        lease_timer = self.create_timer(
            LEASE_RENEWAL_PERIOD_S,
            lambda: self._renew_lease(request_id),
            clock=Clock(clock_type=ClockType.STEADY_TIME),
        )
        try:
            self._send_request(GoalRequest(request_id, text, "" if detach else request_id, drill=drill))
            self._await_reply()
            if detach and self._ours:
                return self._ours
            while not self._has_ended() and not self._signals.received:
                self._await_change(self._ours)
        except BaseException:
            self._cancel()
            raise
        finally:
            self.destroy_timer(lease_timer)
        self._cancel()
        if not (self._ours and self._ours.is_final):
            raise RingError(_STOP_UNCONFIRMED)
        return self._ours

    def fetch_target_image(self, status: Status) -> bytes:
        """The JPEG of a verified search's target, with its box."""
        images: dict[str, bytes] = {}
        topics.TARGET_IMAGE.subscribe(
            self, lambda image: images.update({image.header.frame_id: bytes(image.data)})
        )
        label = topics.get_search_label(status.search)
        if not self.wait(lambda: label in images, _REPLY_TIMEOUT_S):
            raise RingError(f"the target's image did not arrive within {_REPLY_TIMEOUT_S:g} s")
        return images[label]

    def stop(self) -> Status:
        """Stop the robot, whoever started its search. Returns the status after the stop."""
        self.wait(lambda: self._latest and self._stop.service_is_ready(), _REPLY_TIMEOUT_S, False)
        if not (self._latest and self._call_stop_service()):
            raise RingError(_STOP_UNCONFIRMED)
        self.wait(lambda: self._latest and self._latest.state is not State.RUNNING, 2.0, False)
        return self._latest

    def wait(self, is_met: Callable[[], object], timeout_s: float, interruptible: bool = True) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not is_met():
            if time.monotonic() > deadline_s or (interruptible and self._signals.received):
                return False
            if interruptible:
                self._check()
            self._spinner.spin_once(timeout_sec=0.1)
        return True

    def _await_ring(self, start_s: float) -> None:
        def is_ready() -> bool:
            return bool(
                self._latest
                and self._latest.state is not State.STARTING
                and self._stop.service_is_ready()
                and self.count_subscribers(self.resolve_topic_name(topics.REQUEST.name))
            )

        self.wait(lambda: self._latest, start_s / 3)
        if not (self._latest and self.wait(is_ready, start_s)):
            if self._signals.received:
                raise KeyboardInterrupt
            raise RingError(
                f"ring is not ready: {self._latest.reason or 'its policy node is unreachable'}"
                if self._latest
                else f"nothing publishes {self.resolve_topic_name(topics.STATUS.name)}: start ring first, "
                "with the same ROS_DOMAIN_ID and namespace"
            )

    def _await_reply(self) -> None:
        self.wait(lambda: self._reply, _REPLY_TIMEOUT_S)
        if self._reply is None:
            if self._signals.received:
                raise KeyboardInterrupt
            raise RingError(f"ring did not reply to the goal within {_REPLY_TIMEOUT_S:g} s")
        if self._reply.is_invalid:
            raise InputError(self._reply.rejection_reason)
        if self._reply.rejection_reason:
            raise RingError(f"ring rejected the goal: {self._reply.rejection_reason}")

    def _await_change(self, seen: Status | None) -> None:
        self.wait(lambda: self._ours is not seen or not self._stop.service_is_ready(), _STEP_S)
        # A ring that is shutting down still publishes a final status.
        if not self.wait(lambda: self._ours is not seen, 2.0) and not self._signals.received:
            raise RingError("lost contact with ring during the search")

    def _cancel(self) -> None:
        """Stop the robot unless our goal was rejected or has ended: any other search is someone else's."""
        is_rejected = self._reply and self._reply.rejection_reason
        if not (is_rejected or self._has_ended()) and self._call_stop_service():
            self.wait(self._has_ended, 2.0, interruptible=False)

    def _call_stop_service(self) -> bool:
        response = self._stop.call_async(Trigger.Request())
        timeout_s = _REPLY_TIMEOUT_S if self._stop.service_is_ready() else 0
        return self.wait(response.done, timeout_s, interruptible=False)

    def _has_ended(self) -> bool:
        return bool(self._ours and self._ours.is_final)

    def _on_reply(self, reply: GoalReply) -> None:
        if reply.request_id != self._request_id or self._reply:
            return
        self._reply = reply
        if not reply.rejection_reason:
            self._ours = reply.status
            for status in self._early_statuses:
                self._update_search(status)

    def _on_status(self, status: Status) -> None:
        self._latest = status
        if self._ours:
            self._update_search(status)
        else:
            self._early_statuses.append(status)

    def _update_search(self, status: Status) -> None:
        ours = self._ours
        if ours is None or ours.is_final or status.search < ours.search:
            return
        if status.search > ours.search:
            status = replace(ours, state=State.CANCELLED, action="", reason="replaced by a new goal")
        elif status.step > ours.step:
            print(
                f"step {status.step:3}  {status.action:18}  {status.explanation}", file=sys.stderr, flush=True
            )
        self._ours = status
