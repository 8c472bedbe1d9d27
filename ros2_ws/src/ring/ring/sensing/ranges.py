"""Depth images and laser scans, live or recorded, as plain arrays in metres.

As in REP 117 and 118, NaN is no reading, -inf is an object too near to measure, and +inf is no return.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ring.errors import InputError
from ring.robots.guard import Laser
from ring.sensing.encodings import decode_depth
from ring.sensing.images import get_intrinsics

Floats = NDArray[np.floating[Any]]

_LONG_SIDE = 128  # at most, after pooling: a pixel is then about 1.5 cm wide at 1 m
_MIN_SIDE_PX = 8
_MAX_MIN_RANGE_M = 2.0  # bounds the work that a wrong range_min can cause


class DepthImage(NamedTuple):
    """Upright. The pixel in column u and row v looks right by (u - cx) / fx and down by (v - cy) / fy."""

    stamp_s: float
    depth_m: Floats  # along the optical axis
    fx: float
    fy: float
    cx: float
    cy: float


class Scan(NamedTuple):
    stamp_s: float  # of the middle of the sweep
    ranges_m: Floats
    first_rad: float
    increment_rad: float
    min_range_m: float = 0.0

    @property
    def angles_rad(self) -> Floats:
        return self.first_rad + self.increment_rad * np.arange(len(self.ranges_m))


def depth_image(
    message: Any, info: Any, stamp_s: float, turn_clockwise_deg: int = 0, long_side: int = _LONG_SIDE
) -> DepthImage:
    """From a `sensor_msgs/Image` or `CompressedImage`, and its `sensor_msgs/CameraInfo`."""
    pixels, unit_m = decode_depth(message)
    height, width = pixels.shape
    if min(height, width) < _MIN_SIDE_PX:
        raise InputError(f"it is {width}×{height}, under {_MIN_SIDE_PX} pixels a side")
    image = _pooled(DepthImage(stamp_s, pixels, *get_intrinsics(info, width, height)), unit_m, long_side)
    for _ in range(turn_clockwise_deg // 90):
        _, depth_m, fx, fy, cx, cy = image
        image = DepthImage(stamp_s, np.rot90(depth_m, -1), fy, fx, len(depth_m) - 1 - cy, cx)
    return image


def scan(message: Any, laser: Laser, stamp_s: float) -> Scan:
    """From a `sensor_msgs/LaserScan`. A filter blanks a beam with a range past the limit: no reading."""
    ranges_m = np.array(message.ranges, np.float32)
    first_rad, increment_rad = message.angle_min, message.angle_increment
    if len(ranges_m) < 2 or not (0 < abs(increment_rad) < 1 and math.isfinite(first_rad)):
        raise InputError(f"{len(ranges_m)} beams, {increment_rad:g} rad apart, do not make a scan")
    sweep_s = message.time_increment * len(ranges_m)
    stamp_s += sweep_s / 2 if 0 < sweep_s < 1 else 0.0
    min_range_m = min(float(message.range_min), _MAX_MIN_RANGE_M) if message.range_min > 0 else 0.0
    result = Scan(stamp_s, ranges_m, first_rad, increment_rad, min_range_m)
    is_read = (ranges_m > 0) & (ranges_m >= message.range_min) & (ranges_m < message.range_max)
    is_read |= np.isinf(ranges_m)
    for start_deg, end_deg in laser.blind_deg:
        is_read &= (np.degrees(result.angles_rad) - start_deg) % 360 > (end_deg - start_deg) % 360
    if not is_read.any():
        raise InputError("none of its beams has a reading")
    ranges_m[~is_read] = np.nan
    return result


def _pooled(image: DepthImage, unit_m: float, long_side: int) -> DepthImage:
    """Each block gives the second nearest of up to nine samples: a thin leg survives, a speckle does not."""
    stamp_s, raw, fx, fy, cx, cy = image
    block = math.ceil(max(raw.shape) / long_side)
    rows, columns = raw.shape[0] // block, raw.shape[1] // block
    offsets = sorted({block // 6, block // 2, block - 1 - block // 6})
    samples = np.array(
        [raw[v::block, u::block][:rows, :columns] for v in offsets for u in offsets], np.float32
    )
    samples[~(samples > 0) & (samples != -np.inf)] = np.nan  # which sorts last
    depth_m = (np.sort(samples, axis=0)[1] if len(samples) > 1 else samples[0]) * unit_m
    middle = sum(offsets) / len(offsets)
    return DepthImage(stamp_s, depth_m, fx / block, fy / block, (cx - middle) / block, (cy - middle) / block)
