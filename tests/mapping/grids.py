"""A floor plan of rectangles, and a navigator that is given the part of it near each pose."""

import numpy as np

from ring.mapping.navigator import Navigator
from ring.motion.actions import MOTIONS
from ring.motion.guard.overhead import FLOOR, OBSTACLE, Overhead
from ring.motion.guard.shape import end_of, seen_from
from ring.perception.camera import build_color_camera
from ring.robots import load_profile

CELL_M, RADIUS_CELLS = 0.05, 81


def make_local_map(pose, rooms):
    """Everything outside `rooms`, each (x0, y0, x1, y1), is an obstacle."""
    first = np.rint(np.array(pose[:2]) / CELL_M) - RADIUS_CELLS
    x_m, y_m = np.meshgrid(*((first[:, None] + np.arange(2 * RADIUS_CELLS + 1)) * CELL_M))
    is_free = np.any([(x_m > x0) & (x_m < x1) & (y_m > y0) & (y_m < y1) for x0, y0, x1, y1 in rooms], axis=0)
    return Overhead(tuple((first - 0.5) * CELL_M), CELL_M, np.where(is_free, FLOOR, OBSTACLE).astype(np.int8))


class GridRobot:
    def __init__(self, robot, rooms, pose):
        self.profile, self.rooms, self.pose = load_profile(robot), rooms, pose
        self.navigator = Navigator(self.profile, seed=0)
        self.update()

    def update(self):
        local_map = make_local_map(self.pose, self.rooms)
        points_m = (np.argwhere(local_map.cells == OBSTACLE)[:, ::-1] + 0.5) * CELL_M + local_map.corner_m
        points_m = seen_from(points_m, self.pose)
        points_m, footprint = points_m[np.hypot(*points_m.T) < 0.8], self.navigator.footprint
        blocked = [
            name for name in MOTIONS if (footprint.swept_gaps_m(points_m, end_of(MOTIONS[name])) < 0.01).any()
        ]
        camera = build_color_camera(self.profile, self.pose, 16 / 9)
        return self.navigator.update(self.pose, camera, local_map, np.empty((0, 3)), blocked)

    def step(self, action):
        assert action not in self.navigator.blocked_actions
        self.pose = self.pose.compose(end_of(MOTIONS[action]))
        self.update()
