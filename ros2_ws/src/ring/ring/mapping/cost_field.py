"""Shortest paths for the body's center line over the coarse grid, in forward steps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from ring.mapping.occupancy import COARSE_CELL_M, OccupancyMap, split_subcells
from ring.motion.actions import MOTIONS
from ring.motion.guard.memory import CELL_M
from ring.motion.guard.overhead import DROP, FLOOR
from ring.motion.pose import Pose
from ring.sensing.ranges import Floats

STEP_M = MOTIONS["move_ahead"].forward_m
DROP_MARGIN_M = 0.15
_NEIGHBOR_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
_START_RADIUS_M = 0.35  # passable at any clearance, so that a path leaves a tight start
_AVOIDED_RADIUS_M = 0.3
_LOOKAHEAD_DOUBLINGS = 2  # the heading aims 2² cells down the path


def compute_clearance_m(cells: NDArray[np.int8]) -> Floats:
    """From each fine cell to the nearest obstacle, or to the margin around a drop."""
    clearance_m = np.full(cells.shape, 10.0)
    for is_blocked, margin_m in ((cells > DROP, 0.0), (cells == DROP, DROP_MARGIN_M)):
        if is_blocked.any():
            distances_m = ndimage.distance_transform_edt(~is_blocked) * CELL_M
            clearance_m = np.minimum(clearance_m, np.maximum(distances_m - margin_m, 0))
    return clearance_m


class CostToGo(NamedTuple):
    """By coarse cell. Cells off the graph take the values of the nearest one on it, plus a penalty."""

    steps: Floats
    headings_rad: Floats  # down the path


class TraversalGraph:
    """A snapshot of the map. It is invalid once the map has grown."""

    def __init__(
        self,
        occupancy: OccupancyMap,
        pose: Pose,
        half_width_m: float,
        turning_radius_m: float,
        avoided_points_m: Sequence[Floats] = (),
    ) -> None:
        self._map = occupancy
        clearance_m = np.maximum.reduce(split_subcells(compute_clearance_m(occupancy.cells)))
        has_floor = np.logical_or.reduce(split_subcells(occupancy.cells == FLOOR))
        centers_m = occupancy.get_centers_m(*np.indices(has_floor.shape))

        def select_disk(center_m: Sequence[float] | Floats, radius_m: float) -> NDArray[np.bool_]:
            return np.hypot(centers_m[..., 0] - center_m[0], centers_m[..., 1] - center_m[1]) <= radius_m

        is_wide_enough = clearance_m >= half_width_m + CELL_M / 2
        is_node = ndimage.binary_dilation(has_floor | occupancy.is_viewed) & is_wide_enough
        is_node |= select_disk(pose, _START_RADIUS_M) & (clearance_m >= half_width_m / 2)
        is_node[occupancy.get_indices(np.array(pose[:2]))] = True
        # Beyond the guard's range an obstacle is known only from noisy depth, so it is costly and not lethal.
        is_uncertain = (
            ndimage.maximum_filter((occupancy.heights_m > 0) & ~occupancy.is_occupied, 3) & ~has_floor
        )
        tightness = np.clip(
            (turning_radius_m + 0.15 - clearance_m) / (turning_radius_m + 0.15 - half_width_m), 0, 2
        )
        costs = 1 + 3 * tightness**2 + 0.15 * ~has_floor + 6 * is_uncertain
        for point_m in avoided_points_m:
            costs += 25 * select_disk(point_m, _AVOIDED_RADIUS_M)

        self._is_node, self._nodes = is_node, np.cumsum(is_node).reshape(is_node.shape) - 1
        self.positions_m, self.clearance_m = centers_m[is_node], clearance_m[is_node]
        self.is_stopping_point = (is_wide_enough & ~is_uncertain)[is_node]
        self._edges = self._build_edges(costs[is_node] * COARSE_CELL_M / STEP_M)
        self.steps_from_robot = dijkstra(
            self._edges, directed=False, indices=self._get_node(np.array(pose[:2]))
        )

    def compute_cost_to_go(self, node: int) -> CostToGo:
        steps, parents = dijkstra(self._edges, directed=False, indices=node, return_predecessors=True)
        ancestors = np.where(parents < 0, np.arange(len(parents)), parents)
        for _ in range(_LOOKAHEAD_DOUBLINGS):
            ancestors = ancestors[ancestors]
        x_m, y_m = (self.positions_m[ancestors] - self.positions_m).T
        is_connected = np.zeros_like(self._is_node)
        is_connected[self._is_node] = np.isfinite(steps)
        distances, nearest = ndimage.distance_transform_edt(~is_connected, return_indices=True)
        nodes = self._nodes[tuple(nearest)]
        return CostToGo(steps[nodes] + 3 * distances, np.arctan2(y_m, x_m)[nodes])

    def _get_node(self, point_m: Floats) -> int:
        return int(self._nodes[self._map.get_indices(point_m)])

    def _build_edges(self, costs: Floats) -> sparse.csr_matrix:
        rows, columns = np.nonzero(self._is_node)
        padded_nodes = np.pad(np.where(self._is_node, self._nodes, -1), 1, constant_values=-1)
        edges = []
        for row, column in _NEIGHBOR_OFFSETS:
            neighbors = padded_nodes[rows + 1 + row, columns + 1 + column]
            sources = np.flatnonzero(neighbors >= 0)
            targets = neighbors[sources]
            edges.append((math.hypot(row, column) * (costs[sources] + costs[targets]) / 2, sources, targets))
        weights, sources, targets = map(np.concatenate, zip(*edges, strict=True))
        return sparse.csr_matrix(
            (weights, (sources.astype(np.int32), targets.astype(np.int32))), (len(rows),) * 2
        )
