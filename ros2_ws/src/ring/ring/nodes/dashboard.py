"""The dashboard's ear and voice in the ROS graph. One thread does all that touches rclpy."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from ring.mission.messages import GoalReply, GoalRequest
from ring.nodes import convert, topics
from ring.nodes.client import EVERY_STATUS
from ring.nodes.runtime import Process, ros_session
from ring.nodes.surroundings import FOOTPRINT, SURROUNDINGS
from ring.sensing.images import upright_rgb
from ring.stack.transport import udp_only
from ring.web.remote import Remote
from ring.web.watch import Level, NodeHealth, RobotWatch

_CAMERAS = range(2)
_SURVEY_S = 0.25
_LEVELS: dict[bytes, Level] = {DiagnosticStatus.OK: "ok", DiagnosticStatus.WARN: "warning"}


class DashboardNode(Process):
    """A `Radio` that feeds `watch`. It takes pictures and the map only while a page is open."""

    def __init__(self, watch: RobotWatch, namespace: str) -> None:
        super().__init__(f"ring_dashboard_{os.getpid()}")
        self._watch, self._health_prefix = watch, f"{namespace}/ring/"
        self._errands: deque[Callable[[], None]] = deque()
        self._wake = self.create_guard_condition(self._run_errands)
        self._publish_goal = topics.GOAL.publisher(self)
        self._publish_request = topics.REQUEST.publisher(self)
        self._publish_lease = topics.LEASE.publisher(self)
        self._pending_replies: dict[str, Future[GoalReply]] = {}
        topics.REPLY.subscribe(self, self._on_reply)
        self._stop = self.create_client(Trigger, topics.STOP_SERVICE)
        self._on_demand: dict[str, Subscription] = {}
        topics.STATUS.subscribe(self, watch.hear_status, EVERY_STATUS)
        topics.DECISION.subscribe(self, watch.hear_decision)
        FOOTPRINT.subscribe(self, watch.hear_footprint)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, topics.SENSOR_QUEUE)
        self.every(_SURVEY_S, self._survey)

    def send_request(self, request: GoalRequest, sent_s: float) -> "Future[GoalReply]":
        reply: Future[GoalReply] = Future()
        self._pending_replies[request.request_id] = reply
        reply.add_done_callback(lambda _: self._pending_replies.pop(request.request_id))
        self._soon(lambda: self._publish_request(replace(request, delay_s=time.monotonic() - sent_s)))
        return reply

    def renew_lease(self, lease_id: str) -> None:
        self._soon(partial(self._publish_lease, lease_id))

    def send_empty_goal(self) -> None:
        self._soon(partial(self._publish_goal, ""))

    def request_stop(self) -> "Future[bool]":
        answer: Future[bool] = Future()
        self._soon(partial(self._call_stop, answer))
        return answer

    def _soon(self, errand: Callable[[], None]) -> None:
        self._errands.append(errand)
        self._wake.trigger()

    def _run_errands(self) -> None:
        while self._errands:
            self._errands.popleft()()

    def _on_reply(self, reply: GoalReply) -> None:
        if future := self._pending_replies.get(reply.request_id):
            with suppress(InvalidStateError):  # the request has timed out
                future.set_result(reply)

    def _call_stop(self, answer: "Future[bool]") -> None:
        def on_reply(reply: Any) -> None:
            with suppress(InvalidStateError):  # nobody waits any longer
                answer.set_result(reply.result().success)

        call = self._stop.call_async(Trigger.Request())
        call.add_done_callback(on_reply)
        answer.add_done_callback(lambda _: self._soon(partial(self._stop.remove_pending_request, call)))

    def _survey(self, now_s: float) -> None:
        watch, is_watched = self._watch, self._watch.is_watched(now_s)
        watch.can_stop = self._stop.service_is_ready()
        self._listen_if(is_watched or watch.is_running, topics.ODOMETRY, self._on_odometry, topics.SENSOR)
        self._listen_if(is_watched, SURROUNDINGS, lambda grid: watch.hear_overhead(grid, time.monotonic()))
        self._listen_if(is_watched, topics.MAP, watch.on_search_map)
        for camera in _CAMERAS:
            self._listen_if(is_watched, topics.frames(camera), partial(self._on_frame, camera))

    def _listen_if(
        self,
        is_wanted: bool,
        topic: topics.Topic[Any],
        callback: Callable[[Any], None],
        qos: QoSProfile | None = None,
    ) -> None:
        if is_wanted and topic.name not in self._on_demand:
            self._on_demand[topic.name] = self.create_subscription(
                topic.message_type, topic.name, lambda raw: callback(topic.decode(raw)), qos or topic.qos
            )
        elif not is_wanted and topic.name in self._on_demand:
            self.destroy_subscription(self._on_demand.pop(topic.name))

    def _on_odometry(self, message: Any) -> None:
        self._watch.hear_base(convert.base_state(message), time.monotonic())

    def _on_frame(self, camera: int, frame: Image) -> None:
        self._watch.hear_frame(camera, frame.header.frame_id, partial(upright_rgb, frame))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """Drivers and other robots share this topic."""
        health = [
            NodeHealth(
                status.name.removeprefix(self._health_prefix),
                _LEVELS.get(status.level, "problem"),
                status.message,
                _figures(status),
            )
            for status in message.status
            if status.name.rpartition("/")[0] + "/" == self._health_prefix
        ]
        if health:
            self._watch.hear_health(health, time.monotonic())


def _figures(status: DiagnosticStatus) -> dict[str, float]:
    figures = {}
    for pair in status.values:
        with suppress(ValueError):
            figures[pair.key] = float(pair.value)
    return figures


@contextmanager
def connected_remote(namespace: str) -> Iterator[Remote]:
    """Opens this process's ROS session."""
    watch, is_closing = RobotWatch(), threading.Event()
    frames = [f"{namespace}/{topics.frames(camera).name}" for camera in _CAMERAS]
    with ExitStack() as session:
        with udp_only(frames) if "fastrtps" in rclpy.get_rmw_implementation_identifier() else nullcontext():
            session.enter_context(ros_session(namespace))
            node = DashboardNode(watch, namespace)
        session.callback(node.destroy_node)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        session.callback(executor.shutdown)

        def spin() -> None:
            while not is_closing.is_set():
                executor.spin_once()  # returns with the next survey at the latest

        thread = threading.Thread(target=spin, name="ring-ros", daemon=True)
        thread.start()
        session.callback(thread.join, 5.0)
        session.callback(is_closing.set)
        yield Remote(watch, node)
