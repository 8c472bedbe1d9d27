"""Subscriptions and services whose callbacks also receive the middleware's timestamps.

rclpy's executor discards them for services, and on Humble for subscriptions too. So a waitable takes the
messages instead, with the calls that the executor uses on both Humble and Jazzy.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.waitable import NumberOfEntities, Waitable

from ring.mission.admission import MessageTimes
from ring.nodes.topics import Topic

T = TypeVar("T")


def subscribe_with_times(node: Node, topic: Topic[T], callback: Callable[[T, MessageTimes], None]) -> None:
    subscription = node.create_subscription(
        topic.message_type, topic.name, lambda _: None, topic.qos, callback_group=_DisabledGroup()
    )

    def take_message() -> None:
        if taken := subscription.handle.take_message(topic.message_type, False):
            message, info = taken
            times = _convert_timestamps(info["source_timestamp"], info["received_timestamp"])
            callback(topic.decode(message), times)

    node.add_waitable(_EntityWaitable(node, "subscription", subscription.handle, take_message))


def serve_with_times(
    node: Node, service_type: Any, name: str, callback: Callable[[Any, MessageTimes], Any]
) -> None:
    """`callback` takes the request and returns the response."""
    service = node.create_service(service_type, name, lambda *_: None, callback_group=_DisabledGroup())

    def take_request() -> None:
        request, header = service.handle.service_take_request(service_type.Request)
        if header is not None:
            times = _convert_timestamps(header.source_timestamp, header.received_timestamp)
            service.send_response(callback(request, times), header)

    node.add_waitable(_EntityWaitable(node, "service", service.handle, take_request))


def _convert_timestamps(source_ns: int, received_ns: int) -> MessageTimes:
    """From the system clock to the monotonic clock. Cyclone DDS may report `received_ns` as 0."""
    now_s, now_ns = time.monotonic(), time.time_ns()
    return MessageTimes(*(now_s - (now_ns - ns) / 1e9 for ns in (source_ns, received_ns or now_ns)))


class _DisabledGroup(ReentrantCallbackGroup):
    """The executor ignores the entities in this group."""

    def can_execute(self, entity: Any) -> bool:
        return False


class _EntityWaitable(Waitable):
    """Calls `on_ready` when a subscription or a service has data."""

    def __init__(self, node: Node, entity_type: str, handle: Any, on_ready: Callable[[], None]) -> None:
        super().__init__(node.default_callback_group)
        self._entity_type, self._handle, self._on_ready = entity_type, handle, on_ready
        self._index = 0

    def __enter__(self) -> None:
        self._handle.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._handle.__exit__(*exception)

    def get_num_entities(self) -> NumberOfEntities:
        is_service = self._entity_type == "service"
        return NumberOfEntities(num_subs=int(not is_service), num_services=int(is_service))

    def add_to_wait_set(self, wait_set: Any) -> None:
        self._index = getattr(wait_set, f"add_{self._entity_type}")(self._handle)

    def is_ready(self, wait_set: Any) -> bool:
        return bool(wait_set.is_ready(self._entity_type, self._index))

    def take_data(self) -> None:
        return None

    async def execute(self, taken_data: None) -> None:
        with self._handle:
            self._on_ready()
