"""The standard messages of a recording, serialised without ROS."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ring.motion.guard.overhead import Overhead
from ring.recording.decoding import ros2_types

STRING, NUMBERS = "std_msgs/msg/String", "std_msgs/msg/Float64MultiArray"
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
ODOMETRY, IMU = "nav_msgs/msg/Odometry", "sensor_msgs/msg/Imu"
BYTES, GRID = "std_msgs/msg/UInt8MultiArray", "nav_msgs/msg/OccupancyGrid"


def string(text: str) -> bytes:
    return _serialised(STRING, data=text)


def named_numbers(values: Mapping[str, float]) -> bytes:
    size = len(values)
    names = _make("std_msgs/msg/MultiArrayDimension", label=",".join(values), size=size, stride=size)
    layout = _make("std_msgs/msg/MultiArrayLayout", dim=[names], data_offset=0)
    return _serialised(NUMBERS, layout=layout, data=np.array([*values.values()], np.float64))


def image(rgb: NDArray[np.uint8], stamp_s: float, frame_id: str) -> bytes:
    sec, nanosec = divmod(round(stamp_s * 1e9), 10**9)
    stamp = _make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return _serialised(
        IMAGE,
        header=_make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id),
        height=rgb.shape[0],
        width=rgb.shape[1],
        encoding="rgb8",
        is_bigendian=0,
        step=3 * rgb.shape[1],
        data=rgb.reshape(-1),
    )


def serialize_bytes(data: bytes) -> bytes:
    layout = _make("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    return _serialised(BYTES, layout=layout, data=np.frombuffer(data, np.uint8))


def serialize_grid(grid: Overhead) -> bytes:
    stamp, (x_m, y_m) = _make("builtin_interfaces/msg/Time", sec=0, nanosec=0), grid.corner_m
    origin = _make(
        "geometry_msgs/msg/Pose",
        position=_make("geometry_msgs/msg/Point", x=x_m, y=y_m, z=0.0),
        orientation=_make("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
    )
    height, width = grid.cells.shape
    return _serialised(
        GRID,
        header=_make("std_msgs/msg/Header", stamp=stamp, frame_id="ring_odom"),
        info=_make(
            "nav_msgs/msg/MapMetaData",
            map_load_time=stamp,
            resolution=grid.cell_m,
            width=width,
            height=height,
            origin=origin,
        ),
        data=grid.cells.reshape(-1),
    )


def _make(message_type: str, **fields: Any) -> Any:
    return ros2_types().types[message_type](**fields)


def _serialised(message_type: str, **fields: Any) -> bytes:
    return bytes(ros2_types().serialize_cdr(_make(message_type, **fields), message_type))
