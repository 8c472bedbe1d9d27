"""The only code that touches the vendors' own message packages, which exist only beside their drivers.

The simulated robots speak standard messages in their place, on the same names: the vendor's fields as JSON
in a String, and for an action, its goal's trajectory.
"""

import json
from collections.abc import Callable, Mapping
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ring.nodes import topics
from ring.nodes.graph import LiveGraph
from ring.robots.wiring import STAND_IN, Wire

_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"


def _message_class(kind: str) -> Any:
    module, _, name = kind.replace("/", ".").rpartition(".")
    return getattr(import_module(module), name)


def _lacking(kind: str) -> str:
    package = kind.partition("/")[0]
    return f"{package} cannot be imported: source the driver's workspace before starting ring"


class _Port:
    """Opens once the driver's end is in the graph."""

    def __init__(self, node: Node, wire: Wire) -> None:
        self._node, self._wire, self._graph = node, wire, LiveGraph(node)
        self._topic = node.resolve_topic_name(wire.topics[0])
        self._is_open = False

    def connect(self) -> str:
        """The problem, or nothing. Call it again and again."""
        if (problem := self._wire.problem(self._graph)) or self._is_open:
            return problem
        for topic in map(self._node.resolve_topic_name, self._wire.topics):
            self._topic, types = topic, self._graph.driver_types(topic, self._wire.is_command)
            if set(types) & set(self._wire.types):
                break
        is_simulated = STAND_IN in types
        try:
            self._open(String if is_simulated else _message_class(self._wire.types[0]))
        except ImportError:
            return _lacking(self._wire.types[0])
        self._is_open = True
        return ""

    def _open(self, message_class: Any) -> None:
        raise NotImplementedError


class VendorListener(_Port):
    def __init__(
        self, node: Node, field: str, names: tuple[str, ...], kind: str, callback: Callable[[Any], None]
    ) -> None:
        super().__init__(node, Wire("base", field, names, (kind, STAND_IN)))
        self._callback = callback

    def _open(self, message_class: Any) -> None:
        qos = self._graph.offered_qos(self._topic, depth=20)
        self._node.create_subscription(message_class, self._topic, self._hear, qos)

    def _hear(self, message: Any) -> None:
        if isinstance(message, String):
            message = json.loads(message.data, object_hook=lambda fields: SimpleNamespace(**fields))
        self._callback(message)


class InterbotixHead(_Port):
    def __init__(self, node: Node, topic: str) -> None:
        kinds = ("interbotix_xs_msgs/msg/JointGroupCommand", STAND_IN)
        super().__init__(node, Wire("base", "head.command_topic", (topic,), kinds, is_command=True))

    def move(self, positions: Mapping[str, float]) -> None:
        fields = {"name": "camera", "cmd": [positions["pan"], positions["tilt"]]}
        is_simulated = self._class is String
        self._publisher.publish(String(data=json.dumps(fields)) if is_simulated else self._class(**fields))

    def _open(self, message_class: Any) -> None:
        self._class = message_class
        self._publisher = self._node.create_publisher(message_class, self._topic, topics.NEWEST)


class StretchHead:
    """The action's result is ignored: it counts a tilt that is 30° off as a success."""

    _ACTION = "control_msgs/action/FollowJointTrajectory"

    def __init__(self, node: Node, action: str) -> None:
        self._node, self._graph, self._action = node, LiveGraph(node), node.resolve_topic_name(action)
        self._send: Callable[[JointTrajectory], object] | None = None

    def connect(self) -> str:
        """The problem, or nothing. Call it again and again."""
        if _TRAJECTORY in self._graph.driver_types(self._action, listens=True):
            self._send = self._send or self._node.create_publisher(JointTrajectory, self._action, 1).publish
        elif not self._node.count_publishers(f"{self._action}/_action/status"):
            return (
                f"nothing serves the action {self._action}: start its driver, or correct head.command_topic"
            )
        elif not self._send:
            try:
                action = _message_class(self._ACTION)
            except ImportError:
                return _lacking(self._ACTION)
            client = ActionClient(self._node, action, self._action)
            self._send = lambda trajectory: client.send_goal_async(action.Goal(trajectory=trajectory))
        return ""

    def move(self, positions: Mapping[str, float]) -> None:
        assert self._send
        point = JointTrajectoryPoint(positions=list(positions.values()))
        self._send(JointTrajectory(joint_names=list(positions), points=[point]))


HEADS: dict[str, type[InterbotixHead | StretchHead]] = {"interbotix": InterbotixHead, "stretch": StretchHead}
