"""Watches the other inputs of a velocity multiplexer, such as twist_mux, that ring's commands go through."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node, NodeNameNonExistentError
from std_msgs.msg import Bool

from ring.motion.state import STOP
from ring.nodes import convert, topics

_INPUT_TYPES = {
    "geometry_msgs/msg/Twist": Twist,
    "geometry_msgs/msg/TwistStamped": TwistStamped,
    "std_msgs/msg/Bool": Bool,  # a twist_mux lock
}
_STREAM_GAP_S = 1.0


class MuxMonitor:
    """A multiplexer is a subscriber of `velocity_topic` with "mux" in its node name.

    Other subscribers' inputs may carry ring's own commands, as a velocity smoother's feedback does.
    """

    def __init__(self, node: Node, velocity_topic: str, on_takeover: Callable[[str], None]) -> None:
        self._node, self._velocity_topic, self._on_takeover = node, velocity_topic, on_takeover
        self._last_message_s: dict[str, float] = {}

    def poll_graph(self) -> None:
        for endpoint in self._node.get_subscriptions_info_by_topic(self._velocity_topic):
            if "mux" in endpoint.node_name.lower():
                with suppress(NodeNameNonExistentError):  # it has just exited
                    self._subscribe_to_inputs(endpoint.node_name, endpoint.node_namespace)

    def _subscribe_to_inputs(self, node_name: str, namespace: str) -> None:
        for topic, type_names in self._node.get_subscriber_names_and_types_by_node(node_name, namespace):
            message_type = _INPUT_TYPES.get(type_names[0])
            if message_type and topic != self._velocity_topic and topic not in self._last_message_s:
                self._last_message_s[topic] = -math.inf
                self._node.create_subscription(
                    message_type, topic, partial(self._on_message, topic), topics.SENSOR_QUEUE
                )

    def _on_message(self, topic: str, message: Twist | TwistStamped | Bool) -> None:
        now_s = time.monotonic()
        gap_s, self._last_message_s[topic] = now_s - self._last_message_s[topic], now_s
        if isinstance(message, Bool):
            if message.data:
                self._on_takeover(f"someone else locked the velocity multiplexer on {topic}")
            return
        velocity = convert.velocity(message.twist if isinstance(message, TwistStamped) else message)
        # A continuous stream of zeros is an idle input. The first zero is someone's stop.
        if velocity != STOP or gap_s > _STREAM_GAP_S:
            self._on_takeover(f"someone else sent a velocity command on {topic}")
