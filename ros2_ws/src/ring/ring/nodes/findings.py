"""Publishes a search's map, and its target once the detector has verified the arrival."""

import io
from array import array
from typing import Any

from geometry_msgs.msg import PointStamped
from nav_msgs.msg import OccupancyGrid
from PIL import Image
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import CompressedImage

from ring.mission.decider import StepOutput
from ring.nodes import convert, topics
from ring.perception.drawing import draw_detections

_JPEG_QUALITY = 90


class LatchedPublisher:
    """A latched topic whose last message can be withdrawn."""

    def __init__(self, node: Node, topic: topics.Topic[Any]) -> None:
        self._node, self._topic = node, topic
        self._publisher, self._has_published = self._create_publisher(), False

    def publish(self, message: Any) -> None:
        self._publisher.publish(message)
        self._has_published = True

    def clear(self) -> None:
        """DDS keeps a latched message for as long as its publisher exists."""
        if self._has_published:
            self._node.destroy_publisher(self._publisher)
            self._publisher, self._has_published = self._create_publisher(), False

    def _create_publisher(self) -> Publisher:
        return self._node.create_publisher(self._topic.message_type, self._topic.name, self._topic.qos)


class FindingsPublisher:
    def __init__(self, node: Node) -> None:
        self._map = LatchedPublisher(node, topics.MAP)
        self._target = LatchedPublisher(node, topics.TARGET)
        self._target_image = LatchedPublisher(node, topics.TARGET_IMAGE)

    def clear(self) -> None:
        """Call it as a search starts, so that no new subscriber receives the previous search's target."""
        for publisher in (self._map, self._target, self._target_image):
            publisher.clear()

    def publish(self, search: int, output: StepOutput, target_jpeg: bytes, stamp_s: float) -> None:
        stamp, target = convert.stamp(stamp_s), output.decision.target
        if output.search_map:
            grid: OccupancyGrid = topics.MAP.encode(output.search_map)
            grid.header.stamp = stamp
            self._map.publish(grid)
        if output.decision.is_verified and target and target.position_m:
            point = PointStamped()
            point.header.stamp, point.header.frame_id = stamp, convert.ODOMETRY_FRAME
            point.point.x, point.point.y, point.point.z = target.position_m
            self._target.publish(point)
        if target_jpeg:
            image = CompressedImage(format="jpeg", data=array("B", target_jpeg))
            image.header.stamp, image.header.frame_id = stamp, topics.get_search_label(search)
            self._target_image.publish(image)


def encode_target_image(output: StepOutput) -> bytes:
    """A JPEG with the target's box after a verified arrival, and otherwise empty."""
    target = output.decision.target
    if not (output.decision.is_verified and target) or output.target_image is None:
        return b""
    image = Image.fromarray(output.target_image)
    draw_detections(image, [target.detection])
    image.save(buffer := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return buffer.getvalue()
