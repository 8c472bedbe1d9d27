"""Odometry and IMU messages as plain values. They may come from rclpy or from a bag."""

import math
from typing import Any

import numpy as np

from ring.motion.guard.overhead import Overhead
from ring.motion.pose import Pose
from ring.motion.state import BaseState, Velocity

Triple = tuple[float, float, float]


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def yaw(q: Any) -> float:
    """NaN unless `q` is a rotation: a driver with no link to its robot sends zeros."""
    if not abs(math.hypot(q.w, q.x, q.y, q.z) - 1) < 0.1:
        return math.nan
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)


def velocity(twist: Any) -> Velocity:
    return Velocity(twist.linear.x, twist.angular.z, twist.linear.y)


def base_state(odometry: Any) -> BaseState:
    pose = odometry.pose.pose
    return BaseState(
        seconds(odometry.header.stamp),
        Pose(pose.position.x, pose.position.y, yaw(pose.orientation)),
        velocity(odometry.twist.twist),
    )


def rates_and_acceleration(imu: Any) -> tuple[Triple | None, Triple]:
    """The rates are None if the message marks them as absent, with a covariance that starts with -1."""
    rates, acceleration = imu.angular_velocity, imu.linear_acceleration
    has_rates = imu.angular_velocity_covariance[0] != -1
    return (rates.x, rates.y, rates.z) if has_rates else None, (
        acceleration.x,
        acceleration.y,
        acceleration.z,
    )


def decode_grid(message: Any) -> Overhead:
    """From a `nav_msgs/OccupancyGrid`."""
    info = message.info
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return Overhead((info.origin.position.x, info.origin.position.y), info.resolution, cells)
