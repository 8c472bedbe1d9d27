"""Brings the depth images and laser scans of the profile's `guard` section to the guard."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image, LaserScan

from ring.errors import InputError
from ring.motion.controller import is_moving
from ring.motion.guard import Pilot
from ring.motion.state import BaseState
from ring.nodes import convert, topics
from ring.nodes.camera import find_image_type
from ring.nodes.graph import LiveGraph
from ring.nodes.mounts import create_mount_monitor
from ring.nodes.runtime import RingNode
from ring.sensing import ranges
from ring.sensing.images import info_topic
from ring.sensing.ranges_watch import MAX_TIMEOUT_S, RangeWatch
from ring.sensing.stream import Stream

_SEARCHING_PERIOD_S, _IDLE_PERIOD_S = 0.05, 1.0


class RangeInput:
    """One sensor, on the first of its topics that has a publisher."""

    kind: str
    message_type: type

    def __init__(self, inputs: "RangeInputs", index: int, names: tuple[str, ...]) -> None:
        self._inputs, self._node, self._index = inputs, inputs.node, index
        self._names = [self._node.resolve_topic_name(name) for name in names]
        self.watch: RangeWatch | None = None

    def connect(self) -> None:
        for name in () if self.watch else self._names:
            if self._node.count_publishers(name):
                stream = Stream(f"the {self.kind} {name}", self._node.silence_s, MAX_TIMEOUT_S)
                self.watch = RangeWatch(stream)
                self._subscribe(name, LiveGraph(self._node).offered_qos(name, 1))
                return

    def problem(self, now_s: float) -> str:
        if self.watch:
            return self.watch.stream.problem(now_s)
        return f"no {self.kind} publishes {' or '.join(self._names)}: start it, for the guard needs it"

    def _subscribe(self, name: str, qos: QoSProfile) -> None:
        self._node.create_subscription(self.message_type, name, self._on_message, qos)

    def _on_message(self, message: Any) -> None:
        raise NotImplementedError

    def _offer(self, message: Any, data: Any, use: Callable[[float], object]) -> None:
        assert self.watch
        inputs, stamp_s = self._inputs, convert.seconds(message.header.stamp)
        self.watch.offer(
            stamp_s,
            memoryview(data),
            lambda: use(stamp_s),
            clock_s=inputs.state.stamp_s if inputs.state else None,
            is_moving=inputs.is_moving,
            period_s=_SEARCHING_PERIOD_S if inputs.is_searching else _IDLE_PERIOD_S,
            now_s=time.monotonic(),
        )


class DepthInput(RangeInput):
    kind = "depth camera"
    _info: CameraInfo | None = None

    def _subscribe(self, name: str, qos: QoSProfile) -> None:
        self.message_type = find_image_type(self._node, name) or Image
        self._info_name = info_topic(name)
        self._node.create_subscription(CameraInfo, self._info_name, self._on_info, topics.SENSOR)
        super()._subscribe(name, qos)

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_message(self, message: Image) -> None:
        def use(stamp_s: float) -> None:
            if self._info is None:
                raise InputError(f"nothing has come from {self._info_name}")
            profile = self._node.profile
            turn_deg = profile.cameras[profile.guard.depth[self._index].camera].turn_clockwise_deg
            inputs, image = self._inputs, ranges.depth_image(message, self._info, stamp_s, turn_deg)
            if inputs.pilot.add_depth(self._index, image) and not inputs.is_moving:
                inputs.mounts.add_depth(self._index, image, inputs.is_searching)

        self._offer(message, message.data, use)


class LaserInput(RangeInput):
    kind, message_type = "laser", LaserScan

    def _on_message(self, message: LaserScan) -> None:
        guard, laser = self._inputs.pilot.guard, self._node.profile.guard.lasers[self._index]
        self._inputs.mounts.set_laser_frame(self._index, message.header.frame_id)
        self._offer(
            message,
            message.ranges,
            lambda stamp_s: guard.add_scan(self._index, ranges.scan(message, laser, stamp_s)),
        )


class RangeInputs:
    """All of a robot's range sensors. Keep `state` and `is_searching` up to date."""

    def __init__(self, node: RingNode, pilot: Pilot) -> None:
        self.node, self.pilot = node, pilot
        self.state: BaseState | None = None
        self.is_searching = False
        self.mounts = create_mount_monitor(node)
        guard = node.profile.guard
        inputs = [
            *(DepthInput(self, index, sensor.topic) for index, sensor in enumerate(guard.depth)),
            *(LaserInput(self, index, laser.topic) for index, laser in enumerate(guard.lasers)),
        ]
        self._inputs = [] if guard.drive_unguarded else inputs

    @property
    def is_moving(self) -> bool:
        return self.state is not None and is_moving(self.state.velocity, self.node.profile)

    def connect(self) -> None:
        for one in self._inputs:
            one.connect()

    def problem(self, now_s: float) -> str:
        problems = (self.node.profile.guard.refusal, *(one.problem(now_s) for one in self._inputs))
        return next(filter(None, problems), "")

    def figures(self, now_s: float) -> dict[str, float]:
        streams = (one.watch.stream for one in self._inputs if one.watch)
        return {name: value for stream in streams for name, value in stream.figures(now_s).items()}
