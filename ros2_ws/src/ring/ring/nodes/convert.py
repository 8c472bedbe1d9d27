"""ROS messages to plain values, and back."""

import json
import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from numpy.typing import NDArray
from sensor_msgs.msg import Image

from ring.mission.status import State, Status
from ring.motion.guard.overhead import Overhead
from ring.motion.readings import base_state as base_state
from ring.motion.readings import decode_grid as decode_grid
from ring.motion.readings import seconds as seconds
from ring.motion.readings import velocity as velocity
from ring.motion.state import BaseState, Velocity

ODOMETRY_FRAME = "ring_odom"
_STATUS_TEXT_KEYS = ("search", "goal", "step", "action", "reason", "explanation")
_STATUS_JSON_KEYS = ("searched_area_m2", "confidence", "position_m")


def stamp(time_s: float) -> Time:
    sec, nanosec = divmod(round(time_s * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def twist(value: Velocity) -> Twist:
    message = Twist()
    message.linear.x, message.angular.z = float(value.forward_m_s), float(value.turn_rad_s)
    message.linear.y = float(value.left_m_s)
    return message


def odometry(state: BaseState, frame: str, child_frame: str) -> Odometry:
    message = Odometry()
    message.header.stamp, message.header.frame_id = stamp(state.stamp_s), frame
    message.child_frame_id = child_frame
    pose = message.pose.pose
    pose.position.x, pose.position.y = float(state.pose.x), float(state.pose.y)
    pose.orientation.z, pose.orientation.w = math.sin(state.pose.yaw / 2), math.cos(state.pose.yaw / 2)
    message.twist.twist = twist(state.velocity)
    return message


def image(rgb: NDArray[np.uint8], taken: Time, frame_id: str) -> Image:
    message = Image(height=rgb.shape[0], width=rgb.shape[1], step=3 * rgb.shape[1], encoding="rgb8")
    message.header.stamp, message.header.frame_id = taken, frame_id
    message.data = array("B")  # Humble checks anything else byte by byte
    message.data.frombytes(np.ascontiguousarray(rgb).data.cast("B"))
    return message


def encode_grid(overhead: Overhead) -> OccupancyGrid:
    grid = OccupancyGrid()
    grid.header.frame_id, grid.info.resolution = ODOMETRY_FRAME, overhead.cell_m
    grid.info.height, grid.info.width = overhead.cells.shape
    grid.info.origin.position.x, grid.info.origin.position.y = overhead.corner_m
    grid.data = array("b", overhead.cells.tobytes())
    return grid


def status_message(value: Status) -> DiagnosticStatus:
    levels = {State.FAULT: DiagnosticStatus.ERROR, State.GAVE_UP: DiagnosticStatus.WARN}
    return DiagnosticStatus(
        name="ring",
        level=levels.get(value.state, DiagnosticStatus.OK),
        message=value.state.value,
        values=[
            *(KeyValue(key=key, value=str(getattr(value, key))) for key in _STATUS_TEXT_KEYS),
            *(KeyValue(key=key, value=json.dumps(getattr(value, key))) for key in _STATUS_JSON_KEYS),
        ],
    )


def status(message: DiagnosticStatus) -> Status:
    text = {pair.key: pair.value for pair in message.values}
    searched_area_m2, confidence, position_m = (
        json.loads(text.get(key, "null")) for key in _STATUS_JSON_KEYS
    )
    return Status(
        State(message.message),
        int(text["search"]),
        text["goal"],
        int(text["step"]),
        text["action"],
        text["reason"],
        text.get("explanation", ""),
        searched_area_m2,
        confidence,
        position_m and tuple(position_m),
    )
