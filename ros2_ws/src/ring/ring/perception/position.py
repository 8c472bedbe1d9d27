"""Converts a detection's box to a point in the odometry frame."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ring.perception.camera import ColorCamera
from ring.perception.detection import Box, Detection
from ring.sensing.ranges import Floats

_MIN_POINT_COUNT = 3
_MIN_HALF_WINDOW_RAD = 0.012  # about one pixel of a pooled depth image
_FOREGROUND_QUANTILE = 0.35  # a box holds more background than occluders
_SCAN_MARGIN = 0.02  # of the image's height
_MAX_ESTIMATED_RANGE_M = 8.0
# Typical longest visible side, used only where no sensor gives a range.
_DEFAULT_SIZE_M = 0.35
_NOUNS_BY_SIZE_M = {
    0.12: "apple orange mug cup glass glasses key keys phone remote wallet mouse clock",
    0.22: "bowl bottle book vase ball basketball shoe kettle toaster",
    0.5: "can bin microwave backpack suitcase plant houseplant sink stool",
    0.9: "chair armchair toilet television tv oven stove dishwasher nightstand",
    1.7: "bed sofa couch table desk refrigerator fridge wardrobe door bookshelf bathtub",
}
_SIZE_BY_NOUN_M = {noun: size_m for size_m, nouns in _NOUNS_BY_SIZE_M.items() for noun in nouns.split()}


class ObjectMeasurement(NamedTuple):
    position_m: Floats  # on the visible surface
    width_m: float
    height_m: float
    range_m: float  # horizontal, from the camera
    has_range_reading: bool  # false if `range_m` is estimated from the box

    @property
    def error_m(self) -> float:
        """Approximate standard deviation of `position_m`. Stereo error grows with the range squared."""
        return 0.04 + 0.012 * self.range_m**2 if self.has_range_reading else 0.1 + 0.3 * self.range_m


def get_typical_size_m(phrase: str) -> float | None:
    """Of the phrase's last noun, in the singular. None if it is unknown."""
    noun = phrase.rpartition(" ")[2]
    return _SIZE_BY_NOUN_M.get(noun) or _SIZE_BY_NOUN_M.get(noun.removesuffix("s"))


def estimate_depth_m(detection: Detection, half_tangents: tuple[float, float]) -> float:
    """From the box's apparent size and the typical size of the phrase's last noun."""
    left, top, right, bottom = detection.box
    tangent = 2 * max((right - left) * half_tangents[0], (bottom - top) * half_tangents[1], 1e-3)
    size_m = get_typical_size_m(detection.goal) or _DEFAULT_SIZE_M
    return min(size_m / tangent, _MAX_ESTIMATED_RANGE_M)


class RangeProjection:
    """Range points projected into one color image, so depth need not be aligned with it."""

    def __init__(self, camera: ColorCamera, depth_points_m: Floats, scan_points_m: Floats) -> None:
        self.camera, self._depth_points_m, self._scan_points_m = camera, depth_points_m, scan_points_m

    def locate(self, detection: Detection) -> ObjectMeasurement:
        left, top, right, bottom = detection.box
        origin_m, ray = (
            self.camera.pose.position_m,
            self.camera.get_ray((left + right) / 2, (top + bottom) / 2),
        )
        position_m = self._locate_by_depth(detection.box)
        if position_m is None and (range_m := self._get_scan_range_m(detection.box)) is not None:
            position_m = origin_m + ray * range_m / math.hypot(*ray[:2])
        has_range_reading = position_m is not None
        if position_m is None:
            position_m = origin_m + ray * self._estimate_depth_m(detection)
        depth_m = float(self.camera.project(position_m[None])[2][0])
        horizontal, vertical = self.camera.half_tangents
        return ObjectMeasurement(
            position_m,
            2 * depth_m * horizontal * (right - left),
            2 * depth_m * vertical * (bottom - top),
            math.dist(position_m[:2], origin_m[:2]),
            has_range_reading,
        )

    def is_occluded(self, position_m: Floats, radius_m: float) -> bool:
        """Whether most depth readings toward a sphere end in front of it."""
        (u,), (v,), (depth_m,) = self.camera.project(position_m[None])
        half_u, half_v = (
            radius_m / (4 * max(depth_m, 0.1) * tangent) for tangent in self.camera.half_tangents
        )
        depths_m = self._projection[2][self._select_window(u, v, half_u, half_v)]
        return len(depths_m) > 0 and bool(np.median(depths_m) < 0.92 * depth_m - radius_m - 0.15)

    @cached_property
    def _projection(self) -> tuple[Floats, Floats, Floats]:
        return self.camera.project(self._depth_points_m)

    def _select_window(self, center_u: float, center_v: float, half_u: float, half_v: float) -> np.ndarray:
        u, v, _ = self._projection
        min_u, min_v = (_MIN_HALF_WINDOW_RAD / (2 * tangent) for tangent in self.camera.half_tangents)
        return np.flatnonzero(
            (np.abs(u - center_u) <= max(half_u, min_u)) & (np.abs(v - center_v) <= max(half_v, min_v))
        )

    def _locate_by_depth(self, box: Box) -> Floats | None:
        left, top, right, bottom = box
        for fraction in (0.6, 1.0):  # the center of a screen or a window often has no readings
            half_sizes = fraction * (right - left) / 2, fraction * (bottom - top) / 2
            indices = self._select_window((left + right) / 2, (top + bottom) / 2, *half_sizes)
            if len(indices) >= _MIN_POINT_COUNT:
                break
        else:
            return None
        points_m, depths_m = self._depth_points_m[indices], self._projection[2][indices]
        is_above_floor = points_m[:, 2] > 0.03 + 0.015 * depths_m
        if is_above_floor.mean() > 0.2:
            points_m, depths_m = points_m[is_above_floor], depths_m[is_above_floor]
        depth_m = np.sort(depths_m)[int(_FOREGROUND_QUANTILE * len(depths_m))]
        width_m = 2 * depth_m * self.camera.half_tangents[0] * (right - left)
        return np.median(points_m[np.abs(depths_m - depth_m) <= 0.05 + 0.4 * width_m], axis=0)

    def _get_scan_range_m(self, box: Box) -> float | None:
        """None if the laser's plane misses the box, as for a mug on a table."""
        left, top, right, bottom = box
        u, v, _ = self.camera.project(self._scan_points_m)
        # A box that the image's lower edge crops may reach down to the plane.
        max_v = math.inf if bottom > 1 - _SCAN_MARGIN else bottom + _SCAN_MARGIN
        is_inside = (u >= left) & (u <= right) & (v >= top - _SCAN_MARGIN) & (v <= max_v)
        ranges_m = np.hypot(*(self._scan_points_m[is_inside, :2] - self.camera.pose.position_m[:2]).T)
        return float(np.sort(ranges_m)[int(_FOREGROUND_QUANTILE * len(ranges_m))]) if len(ranges_m) else None

    def _estimate_depth_m(self, detection: Detection) -> float:
        """No object extends below the floor, which bounds the estimate from its size."""
        left, _, right, bottom = detection.box
        descent = -self.camera.get_ray((left + right) / 2, bottom)[2]
        floor_depth_m = self.camera.pose.position_m[2] / descent if descent > 0 else math.inf
        return min(estimate_depth_m(detection, self.camera.half_tangents), floor_depth_m)
