"""Shows the guard's memory and the body's outline to the dashboard, or to RViz."""

import math

from geometry_msgs.msg import Point32, PolygonStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from ring.motion.guard.guard import Guard
from ring.motion.guard.shape import Footprint
from ring.nodes import convert, topics
from ring.robots import Profile

_PERIOD_S = 0.5


def _polygon(corners: list[tuple[float, float]]) -> PolygonStamped:
    outline = PolygonStamped()
    outline.polygon.points = [Point32(x=float(x), y=float(y)) for x, y in corners]
    return outline


def _corners(outline: PolygonStamped) -> list[tuple[float, float]]:
    return [(point.x, point.y) for point in outline.polygon.points]


SURROUNDINGS = topics.Topic(
    "ring/surroundings", OccupancyGrid, topics.NEWEST, convert.encode_grid, convert.decode_grid
)
FOOTPRINT = topics.Topic("ring/footprint", PolygonStamped, topics.LATCHED, _polygon, _corners)


class SurroundingsPublisher:
    """Draws nothing while nobody listens."""

    def __init__(self, node: Node, profile: Profile) -> None:
        self._grids = node.create_publisher(SURROUNDINGS.message_type, SURROUNDINGS.name, SURROUNDINGS.qos)
        self._looked_s = -math.inf
        outline = FOOTPRINT.encode(Footprint.of(profile.body).get_outline())
        outline.header.frame_id = profile.base.frame.lstrip("/")
        node.create_publisher(FOOTPRINT.message_type, FOOTPRINT.name, FOOTPRINT.qos).publish(outline)

    def tick(self, guard: Guard, now_s: float) -> None:
        if now_s - self._looked_s < _PERIOD_S:
            return
        self._looked_s = now_s
        if self._grids.get_subscription_count() and (overhead := guard.overhead()):
            self._grids.publish(SURROUNDINGS.encode(overhead))
