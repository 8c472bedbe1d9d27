"""The guard's memory as an occupancy grid, for a planner and for display."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ring.motion.guard.collision import DROP_MARGIN_M, DROP_SHADOW_M, find_drop_shadow
from ring.motion.guard.memory import CELL_M, GroundPatch, measure_distance_m
from ring.motion.guard.views import Ground
from ring.sensing.ranges import Floats

REACH_M = 4.0
UNSEEN, FLOOR, DROP, OBSTACLE = -1, 0, 99, 100  # as in an OccupancyGrid


class Overhead(NamedTuple):
    """A grid along the odometry's axes. Rows go up y. `corner_m` is the outer corner of the first cell.

    The body may enter only `FLOOR`. `DROP` includes a drop's wider margin; `OBSTACLE` includes no margin.
    """

    corner_m: tuple[float, float]
    cell_m: float
    cells: NDArray[np.int8]


def draw_overhead(patch: GroundPatch, obstacles: Floats) -> Overhead:
    """`obstacles` are x and y in the odometry's frame."""
    cells = np.where(patch.is_free, np.int8(FLOOR), np.int8(UNSEEN))
    if (is_drop := (patch.ground == Ground.DROP) | (patch.ground == Ground.VOID)).any():
        distance_m = measure_distance_m(is_drop)
        is_too_near = (distance_m < DROP_MARGIN_M - CELL_M / 2) | find_drop_shadow(
            patch, distance_m, DROP_SHADOW_M
        )
        cells[is_drop | (is_too_near & patch.is_free)] = DROP
    columns, rows = (np.rint(obstacles / CELL_M).astype(np.intp) - patch.first_cell).T
    is_inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < len(cells))
    cells[rows[is_inside], columns[is_inside]] = OBSTACLE
    x_m, y_m = (patch.first_cell - 0.5) * CELL_M
    return Overhead((float(x_m), float(y_m)), CELL_M, cells)
