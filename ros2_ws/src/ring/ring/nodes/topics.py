"""ring's topics: each one's name, type, quality of service and plain counterpart, in one place."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from pydantic import TypeAdapter
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String, UInt8MultiArray

from ring.mission.messages import Beat, Capture, Decided, GoalReply, GoalRequest, Order, StepResult, Takeover
from ring.mission.range_exchange import RangeRequest, RangeResponse, decode_response, encode_response
from ring.motion.guard.head import Gaze, Glance
from ring.nodes import convert

T = TypeVar("T")

NEWEST = QoSProfile(depth=1)
QUEUED = QoSProfile(depth=20)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches every driver
SENSOR_QUEUE = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)


def _same(message: Any) -> Any:
    return message


@dataclass(frozen=True)
class Topic(Generic[T]):
    name: str
    message_type: type
    qos: QoSProfile
    encode: Callable[[T], Any] = _same
    decode: Callable[[Any], T] = _same

    def publisher(self, node: Node) -> Callable[[T], None]:
        publisher = node.create_publisher(self.message_type, self.name, self.qos)
        return lambda value: publisher.publish(self.encode(value))

    def subscribe(self, node: Node, callback: Callable[[T], None], qos: QoSProfile | None = None) -> None:
        node.create_subscription(
            self.message_type, self.name, lambda message: callback(self.decode(message)), qos or self.qos
        )


def json_topic(name: str, plain_type: type[T], qos: QoSProfile) -> Topic[T]:
    """A dataclass in a String, so that nothing needs compiling and `ros2 topic echo` can read it."""
    adapter = TypeAdapter(plain_type)
    return Topic(
        name,
        String,
        qos,
        lambda value: String(data=adapter.dump_json(value).decode()),
        lambda message: adapter.validate_json(message.data),
    )


def frames(camera_index: int) -> Topic[Image]:
    return Topic(f"ring/camera_{camera_index}/image", Image, LATCHED)


def get_search_label(search: int) -> str:
    """The frame id of a message on `TARGET_IMAGE`."""
    return f"search_{search}"


# Public. GOAL is volatile, so that a restart is not handed an old goal.
GOAL: Topic[str] = Topic("ring/goal", String, QUEUED, lambda text: String(data=text), lambda text: text.data)
STATUS = Topic("ring/status", DiagnosticStatus, LATCHED, convert.status_message, convert.status)
ODOMETRY: Topic[Odometry] = Topic("ring/odom", Odometry, NEWEST)
DECISION = json_topic("ring/decision", Decided, LATCHED)
MAP = Topic("ring/map", OccupancyGrid, LATCHED, convert.encode_grid, convert.decode_grid)
TARGET: Topic[PointStamped] = Topic("ring/target", PointStamped, LATCHED)
TARGET_IMAGE: Topic[CompressedImage] = Topic("ring/target_image/compressed", CompressedImage, LATCHED)
STOP_SERVICE = "ring/stop"

# Between the policy node and ring's own clients. Replies are durable, since discovery is not symmetric.
REQUEST = json_topic("ring/request", GoalRequest, QUEUED)
REPLY = json_topic("ring/reply", GoalReply, QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL))
LEASE = json_topic("ring/lease", str, SENSOR_QUEUE)

# Between the nodes.
ORDER = json_topic("ring/order", Order, LATCHED)
ENGAGED = json_topic("ring/engaged", Order, LATCHED)
TAKEOVER = json_topic("ring/takeover", Takeover, QUEUED)
STEP_RESULT = json_topic("ring/step_result", StepResult, LATCHED)
CAPTURE = json_topic("ring/capture", Capture, LATCHED)
RANGE_REQUEST = json_topic("ring/range_request", RangeRequest, LATCHED)
RANGES: Topic[RangeResponse] = Topic(
    "ring/ranges",
    UInt8MultiArray,
    LATCHED,
    lambda response: UInt8MultiArray(data=array("B", encode_response(response))),
    lambda message: decode_response(bytes(message.data)),
)
VELOCITY = Topic("ring/velocity", Twist, SENSOR, convert.twist, convert.velocity)
GAZE = json_topic("ring/gaze", Gaze, SENSOR)
GLANCE = json_topic("ring/glance", Glance, LATCHED)
# Best effort: one lost beat would hold up all those behind it, and pass for silence.
HEALTH = json_topic("ring/health", Beat, SENSOR_QUEUE)
VERDICT = json_topic("ring/verdict", Beat, SENSOR_QUEUE)
