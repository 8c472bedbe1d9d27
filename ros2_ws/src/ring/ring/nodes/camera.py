"""Watches the cameras, and hands the policy one upright, new frame from each when it asks."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ring.calibration.checks import Comparison, compare_field_of_view
from ring.mission.messages import Capture
from ring.nodes import convert, topics
from ring.nodes.camera_realsense import RealSenseDriver
from ring.nodes.graph import LiveGraph
from ring.nodes.runtime import RingNode
from ring.sensing.feed import Feed
from ring.sensing.images import info_topic
from ring.stack.settings import Settings

_IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_PLAYED_S = 5.0  # a dry run takes frames stamped this far from now for a bag's
_PLAYED = (
    "a camera's stamps are far from this computer's clock, as a played bag's are: this dry run takes its "
    "frames as new, and a real run would refuse them"
)


class Source:
    """One camera, read from a driver's topic or opened by its serial number."""

    def __init__(self, node: RingNode, index: int) -> None:
        self._node, self._camera, self._label = node, node.profile.cameras[index], ""
        self._publish = topics.frames(index).publisher(node)
        self._driver: RealSenseDriver | None = None
        self.feed: Feed | None = None
        self._index, self._is_played = index, False
        self.field_of_view = Comparison({})
        if self._camera.serial and not node.settings.sim:
            self._driver = RealSenseDriver(node, index, self._on_image)
            self.feed = Feed(self._driver.device.name, self._camera, node.profile)
            self._subscribe_to_info(self._camera.topic[0])

    def connect(self) -> None:
        if not self.feed and (topic := subscribe_to_images(self._node, self._camera.topic, self._on_image)):
            self.feed = Feed(f"the camera {topic}", self._camera, self._node.profile)
            self._subscribe_to_info(topic)

    def capture(self, capture: Capture) -> None:
        self._label = capture.label
        if self.feed:
            self.feed.shutter.request(self._clock_s())

    def problem(self, now_s: float) -> str:
        if not self.feed:
            names = " or ".join(map(self._node.resolve_topic_name, self._camera.topic))
            return f"no camera publishes {names}: start its driver"
        problem = self.feed.stream.problem(now_s)
        if problem and self._driver:
            return self._driver.explain(problem)
        return problem or self.field_of_view.mismatch

    @property
    def warnings(self) -> list[str]:
        sources = (self.feed, self._driver and self._driver.device)
        return [source.warning for source in sources if source] + [_PLAYED] * self._is_played

    def close(self) -> None:
        if self._driver:
            self._driver.device.close()

    def _subscribe_to_info(self, image_topic: str) -> None:
        self._node.create_subscription(CameraInfo, info_topic(image_topic), self._on_info, topics.SENSOR)

    def _on_info(self, info: CameraInfo) -> None:
        self.field_of_view = compare_field_of_view(self._node.profile, self._index, info) or Comparison({})

    def _on_image(self, message: Any) -> None:
        assert self.feed
        stamp, clock_s = message.header.stamp, self._clock_s()
        self._is_played = self._node.settings.dry_run and abs(convert.seconds(stamp) - clock_s) > _PLAYED_S
        if self._is_played:
            stamp = convert.stamp(clock_s)
        rgb = self.feed.offer(message, convert.seconds(stamp), clock_s, time.monotonic())
        if rgb is not None:
            self._publish(convert.image(rgb, stamp, self._label))

    def _clock_s(self) -> float:
        return self._node.get_clock().now().nanoseconds * 1e-9


def subscribe_to_images(node: Node, names: Sequence[str], callback: Callable[[Any], None]) -> str:
    """The first of the topics that has a publisher, or empty.

    Subscribes as that one publishes: large images often fail to arrive best effort.
    """
    for topic in map(node.resolve_topic_name, names):
        if message_type := find_image_type(node, topic):
            qos = LiveGraph(node).offered_qos(topic, depth=1)
            node.create_subscription(message_type, topic, callback, qos)
            return topic
    return ""


def find_image_type(node: Node, topic: str) -> type | None:
    """`Image` or `CompressedImage`, whichever is published on `topic`."""
    type_names = (publisher.topic_type for publisher in node.get_publishers_info_by_topic(topic))
    return next((_IMAGE_TYPES[name] for name in type_names if name in _IMAGE_TYPES), None)


class CameraNode(RingNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("camera", settings, reads_clock=True)
        self._sources = [Source(self, index) for index in range(len(self.profile.cameras))]
        topics.CAPTURE.subscribe(self, self._on_capture)
        topics.ODOMETRY.subscribe(self, self._on_odometry, topics.SENSOR)

    @property
    def _feeds(self) -> list[Feed]:
        return [source.feed for source in self._sources if source.feed]

    def tick(self, now_s: float) -> None:
        for source in self._sources:
            source.connect()

    def problem(self, now_s: float) -> str:
        return next(filter(None, (source.problem(now_s) for source in self._sources)), "")

    def warnings(self, now_s: float) -> list[str]:
        return [warning for source in self._sources for warning in source.warnings if warning]

    def figures(self, now_s: float) -> dict[str, float]:
        figures = {name: value for feed in self._feeds for name, value in feed.stream.figures(now_s).items()}
        for source in self._sources:
            figures |= source.field_of_view.measured
        return figures

    def leave(self, reason: str) -> None:
        super().leave(reason)
        for source in self._sources:
            source.close()

    def _on_capture(self, capture: Capture) -> None:
        for source in self._sources:
            source.capture(capture)

    def _on_odometry(self, message: Odometry) -> None:
        state = convert.base_state(message)
        for feed in self._feeds:
            feed.freeze.move(state)


create = CameraNode
