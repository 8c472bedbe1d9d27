"""One search's map in the odometry frame, merged from the guard's local maps and its depth images."""

import math

import numpy as np
from numpy.typing import NDArray

from ring.motion.guard.memory import CELL_M
from ring.motion.guard.overhead import DROP, FLOOR, OBSTACLE, UNSEEN, Overhead
from ring.motion.guard.shape import seen_from
from ring.motion.pose import Pose
from ring.sensing.ranges import Floats

Indices = tuple[NDArray[np.intp], NDArray[np.intp]]  # rows, which go up y, and columns

COARSE_CELL_M = 2 * CELL_M
MAX_SIDE_M = 64.0  # beyond this, the side furthest from the robot is dropped
MAX_VIEW_RANGE_M = 4.0  # stereo depth from further away is too noisy to place a wall
MAX_AGE_M = 80.0  # of driving, after which a cell is unknown again: odometry drifts and furniture moves
NEAR_RADIUS_M = 0.9  # a fixed camera sees no floor within this distance
_MARGIN_M = MAX_VIEW_RANGE_M + 0.5
_GROWTH_CELLS = 16
_MIN_INTRUDER_CELLS = 3
_FILL_VALUES = {"cells": UNSEEN, "heights_m": 0, "coverage": 0, "is_viewed": False, "updated_at_m": 0}


class OccupancyMap:
    """`cells` has the guard's resolution and values. The other layers have cells of `COARSE_CELL_M`."""

    def __init__(self, max_height_m: float) -> None:
        self._max_height_m = max_height_m  # what is higher neither blocks the body nor hides the floor
        self._origin = np.zeros(2, int)  # x and y of the first coarse cell, in coarse cells
        self.cells = np.empty((0, 0), np.int8)
        self.heights_m = np.empty((0, 0), np.float32)  # of the highest depth point
        self.coverage = np.empty((0, 0), np.float32)  # quality of the best camera view, from 0 to 1
        self.is_viewed = np.empty((0, 0), bool)  # a camera ray has crossed it
        self.updated_at_m = np.empty((0, 0), np.float32)

    def update(self, pose: Pose, local_map: Overhead, depth_points_m: Floats, odometer_m: float) -> None:
        self._include(pose)
        self._add_heights(pose, depth_points_m, odometer_m)
        (row,), (column,) = self.get_fine_indices(np.array([local_map.corner_m]) + CELL_M / 2)
        # The guard forgets distant cells sooner than this map, but near the robot it is authoritative.
        should_overwrite, half, radius = (
            local_map.cells != UNSEEN,
            len(local_map.cells) // 2,
            round(NEAR_RADIUS_M / CELL_M),
        )
        should_overwrite[half - radius : half + radius + 1, half - radius : half + radius + 1] = True
        rows, columns = np.nonzero(should_overwrite)
        self.cells[rows + row, columns + column] = local_map.cells[rows, columns]
        self.updated_at_m[(rows + row) // 2, (columns + column) // 2] = odometer_m
        self.heights_m[self.is_floor] = 0
        is_expired = self.updated_at_m < odometer_m - MAX_AGE_M
        if is_expired.any():
            self.cells[is_expired.repeat(2, axis=0).repeat(2, axis=1)] = UNSEEN
            self.heights_m[is_expired] = 0

    def detect_intruder(self, pose: Pose, local_map: Overhead) -> bool:
        """Whether `local_map` has an obstacle just ahead of `pose`, where this map has open floor."""
        if not self.cells.size:
            return False
        points_m = (np.argwhere(local_map.cells == OBSTACLE)[:, ::-1] + 0.5) * CELL_M + local_map.corner_m
        x_m, y_m = seen_from(points_m, pose).T
        points_m = points_m[(x_m > 0) & (x_m < NEAR_RADIUS_M) & (np.abs(y_m) < NEAR_RADIUS_M / 2)]
        # Sensor noise thickens a known obstacle, so the floor must have been free all round the point.
        offsets_m = np.stack(np.meshgrid(*[CELL_M * np.arange(-3, 4)] * 2), axis=-1).reshape(-1, 2)
        was_open = (self.cells[self.get_fine_indices(points_m[:, None] + offsets_m)] == FLOOR).all(axis=1)
        return bool(was_open.sum() >= _MIN_INTRUDER_CELLS)

    @property
    def is_floor(self) -> NDArray[np.bool_]:
        return np.logical_and.reduce(split_subcells(self.cells == FLOOR))

    @property
    def is_occupied(self) -> NDArray[np.bool_]:
        return np.logical_or.reduce(split_subcells(self.cells >= DROP))

    @property
    def searched_area_m2(self) -> float:
        return float((self.coverage > 0).sum()) * COARSE_CELL_M**2

    def get_surface_heights_m(self) -> Floats:
        """An obstacle that only a laser has seen may be a wall, so it has the maximum height."""
        return np.where(self.is_occupied & (self.heights_m == 0), self._max_height_m, self.heights_m)

    def get_fine_indices(self, points_m: Floats) -> Indices:
        """The last axis of `points_m` starts with x and y. Points outside the map get the nearest cell."""
        columns, rows = (
            np.clip(
                (points_m[..., axis] / CELL_M + (0.5 - 2 * self._origin[axis])).astype(np.intp), 0, size - 1
            )
            for axis, size in enumerate(self.cells.shape[::-1])
        )
        return rows, columns

    def get_indices(self, points_m: Floats) -> Indices:
        rows, columns = self.get_fine_indices(points_m)
        return rows >> 1, columns >> 1

    def get_centers_m(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        return (np.stack([columns, rows], axis=-1) + self._origin) * COARSE_CELL_M + CELL_M / 2

    def to_grid(self) -> Overhead:
        """The known part of `cells`, for display."""
        rows, columns = np.nonzero(self.cells != UNSEEN)
        if not len(rows):
            return Overhead((0.0, 0.0), CELL_M, np.full((1, 1), UNSEEN, np.int8))
        x_m, y_m = (2 * self._origin + (columns.min(), rows.min()) - 0.5) * CELL_M
        cells = self.cells[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        return Overhead((float(x_m), float(y_m)), CELL_M, cells.copy())

    def _add_heights(self, pose: Pose, points_m: Floats, odometer_m: float) -> None:
        ranges_m, z_m = np.hypot(points_m[:, 0] - pose.x, points_m[:, 1] - pose.y), points_m[:, 2]
        is_raised = (
            (ranges_m < MAX_VIEW_RANGE_M) & (z_m > 0.05 + 0.03 * ranges_m) & (z_m < self._max_height_m)
        )
        flat = np.ravel_multi_index(self.get_indices(points_m[is_raised]), self.heights_m.shape)
        order = np.lexsort((z_m[is_raised], flat))
        flat, z_m = flat[order], z_m[is_raised][order]
        # Each cell takes its second highest point, which rejects speckles. The last assignment wins.
        has_higher_point = flat[:-1] == flat[1:]
        flat, z_m = flat[:-1][has_higher_point], z_m[:-1][has_higher_point]
        self.heights_m.flat[flat] = np.maximum(self.heights_m.flat[flat], z_m)
        self.updated_at_m.flat[flat] = odometer_m

    def _include(self, pose: Pose) -> None:
        """Grows or shifts every layer so that it holds all that a sensor at `pose` can report."""
        center, margin = (
            np.floor(np.array(pose[:2]) / COARSE_CELL_M).astype(int),
            math.ceil(_MARGIN_M / COARSE_CELL_M),
        )
        old_min = self._origin if self.coverage.size else center
        old_max = old_min + self.coverage.shape[::-1]
        grows_down, grows_up = center - margin < old_min, center + margin > old_max
        if not (grows_down.any() or grows_up.any()):
            return
        new_min = np.where(grows_down, center - margin - _GROWTH_CELLS, old_min)
        new_max = np.where(grows_up, center + margin + _GROWTH_CELLS, old_max)
        max_side = round(MAX_SIDE_M / COARSE_CELL_M)
        new_min = np.where(grows_up, np.maximum(new_min, new_max - max_side), new_min)
        new_max = np.minimum(new_max, new_min + max_side)
        kept_min = np.maximum(old_min, new_min)
        kept_size = np.maximum(np.minimum(old_max, new_max) - kept_min, 0)
        for name, fill_value in _FILL_VALUES.items():
            old, scale = getattr(self, name), 2 if name == "cells" else 1
            new = np.full(scale * (new_max - new_min)[::-1], fill_value, old.dtype)
            source, destination = (
                tuple(map(slice, scale * start[::-1], scale * (start + kept_size)[::-1]))
                for start in (kept_min - old_min, kept_min - new_min)
            )
            new[destination] = old[source]
            setattr(self, name, new)
        self._origin = new_min


def split_subcells(fine: np.ndarray) -> list[np.ndarray]:
    """The four fine cells of each coarse cell."""
    return [fine[row::2, column::2] for row in (0, 1) for column in (0, 1)]
