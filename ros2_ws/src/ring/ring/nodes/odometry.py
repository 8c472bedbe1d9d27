"""Fuses the driver's odometry and gyro into /ring/odom. The driver keeps the transform."""

import math
import time

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu

from ring.mission.messages import Order
from ring.motion import readings
from ring.motion.controller import is_moving
from ring.motion.ekf import FORWARD, LEFT, TURN, YAW, X, Y
from ring.motion.odometry import OdometryFilter
from ring.nodes import convert, topics
from ring.nodes.runtime import RingNode
from ring.sensing.clock import SystemClock
from ring.sensing.stream import Stream
from ring.stack.settings import Settings

_PLANE = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw among a ROS covariance's six axes
_STANDING_PERIOD_S = 0.1  # between messages while nothing happens: each one wakes two more nodes


class OdometryNode(RingNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("odometry", settings)
        base = self.profile.base
        self._filter = OdometryFilter(bool(base.gyro and base.gyro.upside_down))
        self._system_clock = SystemClock()
        self._publish = topics.ODOMETRY.publisher(self)
        self._is_searching, self._published_s = False, -math.inf
        topics.ORDER.subscribe(self, self._on_order)
        self._wheels = Stream(f"the odometry {self.resolve_topic_name(base.odometry_topic)}", self.silence_s)
        self._streams = [self._wheels]
        if base.gyro:  # first, so that its samples are taken before the wheels' of the same moment
            self._gyro = Stream(f"the gyro {self.resolve_topic_name(base.gyro.topic)}", self.silence_s)
            self._streams.append(self._gyro)
            self.create_subscription(Imu, base.gyro.topic, self._on_imu, qos_profile_sensor_data)
        self.create_subscription(Odometry, base.odometry_topic, self._on_wheels, topics.SENSOR)

    def problem(self, now_s: float) -> str:
        silences = (stream.problem(now_s) for stream in self._streams)
        return self._system_clock.problem(now_s) or next(filter(None, silences), "")

    def warnings(self, now_s: float) -> list[str]:
        return self._filter.warnings

    def figures(self, now_s: float) -> dict[str, float]:
        figures = {name: value for stream in self._streams for name, value in stream.figures(now_s).items()}
        return figures | {"gyro_bias_rad_s": self._filter.gyro_bias_rad_s}

    def _on_order(self, order: Order) -> None:
        self._is_searching = bool(order.search)

    def _on_imu(self, message: Imu) -> None:
        self._filter.add_gyro(*readings.rates_and_acceleration(message))
        _note(self._gyro, self._filter.gyro.flaw)

    def _on_wheels(self, message: Odometry) -> None:
        # The filter's time never jumps. What we publish does, as the range sensors' stamps do.
        arrival_s = None if self.settings.sim else self._system_clock.steady_s()
        reading, set_by_s = readings.base_state(message), self._system_clock.set_by_s
        state = self._filter.add_wheels(reading._replace(stamp_s=reading.stamp_s - set_by_s), arrival_s)
        _note(self._wheels, self._filter.wheels.flaw)
        if state is None:
            return
        state = state._replace(stamp_s=state.stamp_s + set_by_s)
        is_standing = not (self._is_searching or is_moving(state.velocity, self.profile))
        if is_standing and 0 <= state.stamp_s - self._published_s < _STANDING_PERIOD_S:
            return
        self._published_s = state.stamp_s
        filtered = convert.odometry(state, convert.ODOMETRY_FRAME, message.child_frame_id)
        for part, axes in ((filtered.pose, [X, Y, YAW]), (filtered.twist, [FORWARD, LEFT, TURN])):
            part.covariance.reshape(6, 6)[_PLANE] = self._filter.covariance[np.ix_(axes, axes)]
        self._publish(filtered)


def _note(stream: Stream, flaw: str) -> None:
    """Flawed messages count as silence, so one is forgiven, and a run of them stops the robot."""
    if flaw:
        stream.reject(flaw)
    else:
        stream.accept(time.monotonic())


create = OdometryNode
