"""Which surfaces the color camera has seen, and how much a further view would add.

One ray-casting model over the height map serves both, so a view's predicted gain is gone once it is taken.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ring.mapping.occupancy import COARSE_CELL_M, MAX_VIEW_RANGE_M, Indices, OccupancyMap
from ring.perception.camera import ColorCamera
from ring.sensing.ranges import Floats

GAIN_RAY_COUNT = 60
_PROBE_HEIGHT_M = 0.2  # a cell is seen if an object this tall on top of it would be
_FLOOR_WEIGHT = 0.25  # where the guard has seen free floor, only a flat object can lie
_BEHIND_OBSTACLE_WEIGHT = 0.3
_QUALITY_BY_RANGE_M = ((1.5, 2.5, MAX_VIEW_RANGE_M), (1.0, 0.85, 0.5))
_MARKING_STEP_RAD = 0.02


class CoverageModel:
    """`max_range_m` must not exceed the range within which walls are mapped."""

    def __init__(self, occupancy: OccupancyMap, max_range_m: float) -> None:
        self._map = occupancy
        self._ranges_m = np.arange(COARSE_CELL_M, max_range_m, COARSE_CELL_M, dtype=np.float32)
        self._qualities = np.interp(self._ranges_m, *_QUALITY_BY_RANGE_M).astype(np.float32)

    def add_view(self, camera: ColorCamera) -> float:
        """Returns the gain, in square metres weighted by view quality."""
        angles_rad = camera.yaw_rad + np.arange(-camera.half_fov_rad, camera.half_fov_rad, _MARKING_STEP_RAD)
        heights_m = self._map.get_surface_heights_m()
        indices, is_unoccluded, is_visible = self._cast_rays(
            camera.pose.position_m[None, :2], angles_rad, heights_m, camera
        )
        self._map.is_viewed[indices[0][is_unoccluded], indices[1][is_unoccluded]] = True
        rows, columns = (axis[is_visible] for axis in indices)
        qualities = np.broadcast_to(self._qualities, is_visible.shape)[is_visible]
        before = self._map.coverage.copy()
        self._map.coverage[rows, columns] = np.maximum(before[rows, columns], qualities)
        return float(((self._map.coverage - before) * self._get_weights()).sum()) * COARSE_CELL_M**2

    def predict_gains(self, positions_m: Floats, camera: ColorCamera) -> Floats:
        """By position and ray: the gain. The `GAIN_RAY_COUNT` rays go counterclockwise from the x axis."""
        angles_rad = np.arange(GAIN_RAY_COUNT) * math.tau / GAIN_RAY_COUNT
        # Dilated, so that a diagonal ray cannot pass between two cells of a wall.
        heights_m = ndimage.maximum_filter(self._map.get_surface_heights_m(), 2)
        indices, _, is_visible = self._cast_rays(positions_m, angles_rad, heights_m, camera)
        gains = np.maximum(self._qualities - self._map.coverage[indices], 0) * self._get_weights()[indices]
        # Unknown space behind an obstacle is often outdoors, seen through a window.
        is_raised = heights_m[indices] > 0
        gains[np.logical_or.accumulate(is_raised, axis=2) & ~is_raised] *= _BEHIND_OBSTACLE_WEIGHT
        return (gains * is_visible) @ self._ranges_m * (COARSE_CELL_M * math.tau / GAIN_RAY_COUNT)

    def _get_weights(self) -> Floats:
        return np.where(self._map.is_floor, np.float32(_FLOOR_WEIGHT), np.float32(1))

    def _cast_rays(
        self, origins_m: Floats, angles_rad: Floats, heights_m: Floats, camera: ColorCamera
    ) -> tuple[Indices, NDArray[np.bool_], NDArray[np.bool_]]:
        """By origin, ray and range: the cell, whether its probe is unoccluded, and also in view."""
        directions = np.stack([np.cos(angles_rad), np.sin(angles_rad)], axis=1).astype(np.float32)
        offsets_m = directions[:, None] * self._ranges_m[:, None]
        indices = self._map.get_indices(origins_m.astype(np.float32)[:, None, None] + offsets_m)
        camera_height_m = np.float32(camera.pose.position_m[2])
        surfaces_m = heights_m[indices]
        slopes = (surfaces_m - camera_height_m) / self._ranges_m
        # Behind anything about as high as the camera nothing is seen: its true top may be out of view.
        horizons = np.maximum.accumulate(np.where(surfaces_m > 0.9 * camera_height_m, np.inf, slopes), axis=2)
        probe_slopes = slopes + _PROBE_HEIGHT_M / self._ranges_m
        is_unoccluded = np.ones(slopes.shape, bool)
        is_unoccluded[..., 1:] = probe_slopes[..., 1:] >= horizons[..., :-1]
        lowest_slope, highest_slope = camera.slope_range
        # A surface above the camera is the top of a wall, whose lower part counts.
        is_in_view = (probe_slopes >= lowest_slope) & (np.minimum(slopes, 0) <= highest_slope)
        return indices, is_unoccluded, is_unoccluded & is_in_view
