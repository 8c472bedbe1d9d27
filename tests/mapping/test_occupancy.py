import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mapping.grids import make_local_map

from ring.mapping.occupancy import MAX_AGE_M, MAX_SIDE_M, OccupancyMap
from ring.motion.guard.overhead import FLOOR, OBSTACLE, UNSEEN
from ring.motion.pose import Pose

ROOMS = [(-1.01, -1.01, 1.01, 1.01)]
COORDINATES_M = st.floats(-25, 25)


def update(occupancy, pose, odometer_m=0.0, points_m=()):
    occupancy.update(pose, make_local_map(pose, ROOMS), np.reshape(points_m, (-1, 3)), odometer_m)


def read_cells(occupancy, *points_m):
    return occupancy.cells[occupancy.get_fine_indices(np.array(points_m))].tolist()


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.tuples(COORDINATES_M, COORDINATES_M), max_size=3))
def test_growth_preserves_cell_positions(positions_m):
    occupancy = OccupancyMap(1.0)
    for position_m in [(0, 0), *positions_m]:
        update(occupancy, Pose(*position_m))
    assert read_cells(occupancy, (1.0, -1.0), (1.05, 0.0), (0.0, -1.05)) == [FLOOR, OBSTACLE, OBSTACLE]


@pytest.mark.parametrize("direction", [1, -1])
def test_size_is_bounded_on_endless_drive(direction):
    occupancy = OccupancyMap(1.0)
    for distance_m in range(0, 400, 40):
        update(occupancy, Pose(direction * distance_m, -direction * distance_m))
    assert max(occupancy.cells.shape) * 0.05 <= MAX_SIDE_M
    assert read_cells(occupancy, (direction * 360, -direction * 360)) == [OBSTACLE]


def test_cells_expire_with_distance_driven():
    occupancy = OccupancyMap(1.0)
    update(occupancy, Pose())
    update(occupancy, Pose(10, 0), odometer_m=MAX_AGE_M + 1)
    assert read_cells(occupancy, (0, 0), (2, 0), (10, 0)) == [UNSEEN, UNSEEN, OBSTACLE]


def test_height_layer_ignores_single_points_and_overhangs():
    occupancy = OccupancyMap(1.0)
    points_m = np.array([(2, 0, 0.7), (2, 0, 0.72), (2, 0, 0.3), (2, 1, 0.7), (2, -1, 1.8), (2, -1, 1.9)])
    update(occupancy, Pose(), points_m=points_m)
    assert occupancy.heights_m[occupancy.get_indices(points_m[[0, 3, 4]])] == pytest.approx([0.7, 0, 0])


def test_to_grid_keeps_origin():
    occupancy, pose = OccupancyMap(1.0), Pose(0.33, -0.71)
    update(occupancy, pose)
    grid, expected = occupancy.to_grid(), make_local_map(pose, ROOMS)
    assert grid.corner_m == pytest.approx(expected.corner_m)
    np.testing.assert_array_equal(grid.cells, expected.cells)
