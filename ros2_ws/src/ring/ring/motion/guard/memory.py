"""What has left the view, in the odometry's frame. It fades with distance driven, as that frame drifts."""

import math
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from ring.motion.guard.shape import Footprint, placed, seen_from
from ring.motion.guard.views import REACH_M, Ground, Mask, View
from ring.motion.pose import Pose
from ring.sensing.ranges import Floats

CELL_M = 0.05
KEPT_M = 15.0  # of driving
_MAP_CELLS = 512  # a side
_MAX_OFF_CENTRE_CELLS = 40  # of the robot, before the map is shifted
_OVERHANG_SAMPLE_COUNT = 40
_VOXEL_M = np.array([0.015, 0.015, 0.08])


class Obstacles:
    """One sensor's points below `ceiling_m`. Time erases none: they go when that sensor sees through them."""

    def __init__(self, footprint: Footprint, ceiling_m: float) -> None:
        self._footprint, self._ceiling_m = footprint, ceiling_m
        # Rows of x, y, z, the range from which each was seen and the odometer's reading; a column a point.
        self._points: Floats = np.empty((5, 0))
        self._thinning_count = 0  # of points, above which they are thinned again

    def add(self, view: View, pose: Pose, odometer_m: float, own_m: float) -> None:
        """Within `own_m` of the outline the view may be of the robot itself, and neither adds nor erases."""
        fresh = view.points[view.points[:, 2] < self._ceiling_m]
        fresh = placed(fresh[self._footprint.gaps_m(fresh) > own_m], pose).T
        is_kept = odometer_m - self._points[4] < KEPT_M
        nearby = self._find_within(pose, REACH_M + 1.0)
        local = seen_from(self._points.take(nearby, axis=1).T, pose)
        is_kept[nearby[view.supersedes(local) & (self._footprint.gaps_m(local) > own_m)]] = False
        new = _downsample(np.vstack([fresh, np.full(fresh.shape[1], odometer_m)]))
        self._points = np.hstack([new, self._points.compress(is_kept, axis=1)])
        if self._points.shape[1] > self._thinning_count:
            self._points = _downsample(self._points)
            self._thinning_count = round(1.25 * self._points.shape[1])

    def near(self, pose: Pose, reach_m: float) -> Floats:
        """A row for each point, in the frame of `pose`."""
        return seen_from(self._points.take(self._find_within(pose, reach_m), axis=1).T, pose)

    def get_positions(self, pose: Pose, reach_m: float) -> Floats:
        """Rows of x and y, in the odometry's frame."""
        return self._points[:2].take(self._find_within(pose, reach_m), axis=1).T

    def forget_until(self, odometer_m: float) -> None:
        self._points = self._points.compress(self._points[4] > odometer_m, axis=1)

    def _find_within(self, pose: Pose, reach_m: float) -> NDArray[np.intp]:
        return np.flatnonzero((self._points[0] - pose.x) ** 2 + (self._points[1] - pose.y) ** 2 < reach_m**2)


class GroundPatch:
    """A copy of the map's square about `pose`. Rows go up y, and columns up x."""

    def __init__(self, pose: Pose, ground: NDArray[np.uint8], is_free: Mask) -> None:
        self.pose, self.ground, self.is_free = pose, ground, is_free
        self.first_cell = _get_cell(pose) - len(ground) // 2  # along x and y

    def get_centres(self, is_selected: Mask) -> Floats:
        """Of the selected cells, in the frame of `pose`."""
        rows, columns = np.nonzero(is_selected)
        return seen_from((np.array([columns, rows]).T + self.first_cell) * CELL_M, self.pose)

    @cached_property
    def floor_distance_m(self) -> Floats:
        return measure_distance_m(self.ground == Ground.FLOOR)


class GroundMap:
    """For each cell: the floor's `Ground` class, and whether the space above it is known to be free."""

    def __init__(self) -> None:
        shape = (_MAP_CELLS, _MAP_CELLS)
        self._ground = np.zeros(shape, np.uint8)
        # The odometer's reading when each was last written.
        self._ground_odometer_m = np.full(shape, -np.inf)
        self._free_odometer_m = np.full(shape, -np.inf)
        self._centre_cell = np.zeros(2, np.intp)

    def list_cells(self, pose: Pose, reach_m: float) -> tuple[Floats, NDArray[np.intp]]:
        """The centres of the cells within `reach_m`, in the frame of `pose`, and their indices.

        The indices are valid until the next call with another pose.
        """
        offsets_m, index_offsets = _make_disc(math.ceil(reach_m / CELL_M))
        column, row = self._follow(pose)
        x, y = pose[:2] - _get_cell(pose) * CELL_M
        return seen_from(offsets_m, Pose(x, y, pose.yaw)), index_offsets + (row * _MAP_CELLS + column)

    def mark_free(self, indices: NDArray[np.intp], odometer_m: float) -> None:
        self._free_odometer_m.put(indices, odometer_m)

    def mark_ground(self, indices: NDArray[np.intp], ground: NDArray[np.uint8], odometer_m: float) -> None:
        """`FLOOR` and `DROP` replace anything. Any other class replaces only itself or a lower one."""
        indices, ground = indices[ground > 0], ground[ground > 0]
        known = self._ground.take(indices) * (odometer_m - self._ground_odometer_m.take(indices) < KEPT_M)
        is_news = (ground >= Ground.FLOOR) | (ground >= known)
        self._ground.put(indices[is_news], ground[is_news])
        self._ground_odometer_m.put(indices[is_news], odometer_m)

    def mark_overhangs(self, tops: Floats, pose: Pose, min_range_m: float, odometer_m: float) -> None:
        """Where a laser sees under one of `tops`, mark the line from it to `min_range_m` short of `pose`."""
        origin, offsets_m = self._follow(pose) - _get_cell(pose), tops - pose[:2]
        top_ranges_m = np.hypot(*offsets_m.T)

        def get_indices(ranges_m: Floats) -> NDArray[np.intp]:
            points = pose[:2] + offsets_m * (np.minimum(ranges_m, REACH_M) / top_ranges_m)[..., None]
            cells = np.rint(points / CELL_M).astype(np.intp) + origin
            return cells[..., 1] * _MAP_CELLS + cells[..., 0]

        is_open = self._free_odometer_m.take(get_indices(top_ranges_m + CELL_M)) > odometer_m - KEPT_M
        ranges_m = np.linspace(min_range_m, top_ranges_m, _OVERHANG_SAMPLE_COUNT)
        indices = get_indices(ranges_m)[:, is_open].ravel()
        self.mark_ground(indices, np.full(len(indices), Ground.OVERHANG, np.uint8), odometer_m)

    def forget_until(self, odometer_m: float) -> None:
        """Forget the cells that were recorded up to `odometer_m`, except drops."""
        self._free_odometer_m[self._free_odometer_m <= odometer_m] = -np.inf
        is_drop = (self._ground == Ground.DROP) | (self._ground == Ground.VOID)
        self._ground[~is_drop & (self._ground_odometer_m <= odometer_m)] = Ground.UNSEEN

    def get_patch(self, pose: Pose, reach_m: float, odometer_m: float) -> GroundPatch:
        (column, row), half = self._follow(pose), math.ceil(reach_m / CELL_M) + 1
        window = np.s_[row - half : row + half + 1, column - half : column + half + 1]
        ground = self._ground[window] * (self._ground_odometer_m[window] > odometer_m - KEPT_M)
        is_free = (self._free_odometer_m[window] > odometer_m - KEPT_M) & (ground != Ground.OVERHANG)
        return GroundPatch(pose, ground, is_free)

    def _follow(self, pose: Pose) -> NDArray[np.intp]:
        """The column and row of `pose`, after shifting the map if they are far from its centre."""
        offset = _get_cell(pose) - self._centre_cell
        if np.abs(offset).max() > _MAX_OFF_CENTRE_CELLS:
            self._ground = _shift(self._ground, offset, Ground.UNSEEN)
            self._ground_odometer_m = _shift(self._ground_odometer_m, offset, -np.inf)
            self._free_odometer_m = _shift(self._free_odometer_m, offset, -np.inf)
            self._centre_cell, offset = self._centre_cell + offset, 0 * offset
        return offset + _MAP_CELLS // 2


def measure_distance_m(is_target: Mask) -> Floats:
    """From each cell to the nearest target cell. Far above the grid's size if there is none."""
    return cv2.distanceTransform((~is_target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5) * CELL_M


def _get_cell(pose: Pose) -> NDArray[np.intp]:
    return np.array([round(pose.x / CELL_M), round(pose.y / CELL_M)])


def _shift(grid: np.ndarray, offset: NDArray[np.intp], fill: float) -> np.ndarray:
    """Move the contents of `grid` by -`offset` columns and rows."""
    result, (x, y) = np.full_like(grid, fill), np.clip(offset, -_MAP_CELLS, _MAP_CELLS)

    def get_overlap(step: int) -> slice:
        return slice(max(step, 0), _MAP_CELLS + min(step, 0))

    result[get_overlap(-y), get_overlap(-x)] = grid[get_overlap(y), get_overlap(x)]
    return result


@cache
def _make_disc(radius_cells: int) -> tuple[Floats, NDArray[np.intp]]:
    """The offsets of its cells from the middle one: x and y in metres, and in the flattened map."""
    span = np.arange(-radius_cells, radius_cells + 1)
    rows, columns = span[np.array(np.nonzero(span[:, None] ** 2 + span**2 <= radius_cells**2))]
    return np.array([columns, rows]).T * CELL_M, rows * _MAP_CELLS + columns


def _downsample(points: Floats) -> Floats:
    """The first column of `points` in each voxel, where it was measured."""
    i, j, k = np.floor(points[:3] / _VOXEL_M[:, None]).astype(np.int64)
    return points.take(np.unique((i << 40) + (j << 16) + k, return_index=True)[1], axis=1)
