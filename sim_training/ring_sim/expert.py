"""The safe A* expert of the RING supplement, section 7. It knows the map and where the targets are."""

import functools
import itertools
import math

import numpy as np

from ring.motion.actions import DONE, MOTIONS
from ring.motion.pose import Pose, wrap_angle
from ring_sim.occupancy import CELL_M
from ring_sim.planner import Cell, cell_of, centre_of, clearance_m, facing, search, viewpoints
from ring_sim.task import MAX_STEPS, Task
from ring_sim.wriggling import wriggle

COMFORT_M = 0.25  # clearance beyond the turning radius at which obstacles stop mattering
ARRIVED_M = 0.15
SMALL_TURN_RAD = MOTIONS["rotate_left_small"].turn_rad
SMALL_TURNS_PER_LARGE = 5


@functools.singledispatch
def solve(task: Task) -> list[str] | None:
    """Actions that end in a successful `done` without a collision, or None if the expert finds none."""
    return follow_path(task) or wriggle(task)


def follow_path(task: Task) -> list[str] | None:
    """The paper's way alone, which keeps clear of things, and fails in a squeeze."""
    clearance, body = clearance_m(task), task.embodiment
    ends = viewpoints(task, clearance)
    cost_per_m = np.clip(clearance, CELL_M, body.turning_radius_m + COMFORT_M) ** -3.0
    cost_per_m[clearance < body.passing_radius_m] = np.inf
    if not ends:
        return None
    path = [cell_of(task.start)]
    costs, toward = search(cost_per_m, np.array(list(ends)), path[0])
    if costs[path[0]] == np.inf:
        return None
    while toward[path[-1]] >= 0:
        path.append(divmod(int(toward[path[-1]]), toward.shape[1]))
    return _Drive(task).along(_waypoints(path, costs, cost_per_m), ends[path[-1]])


def _waypoints(path: list[Cell], costs: np.ndarray, cost_per_m: np.ndarray) -> list[tuple[float, float]]:
    """Skips points for as long as the straight line costs no more than the path did."""
    kept = [path[0]]
    for previous, cell in itertools.pairwise(path):
        length = math.dist(kept[-1], cell)
        line = np.rint(np.linspace(kept[-1], cell, math.ceil(length) + 1)).astype(int)
        if cost_per_m[line[:, 0], line[:, 1]].mean() * length * CELL_M > 1.02 * (
            costs[kept[-1]] - costs[cell]
        ):
            kept.append(previous)
    return [centre_of(cell) for cell in [*kept[1:], path[-1]]]


def _turns(small_turns: int) -> list[str]:
    """The fewest actions that turn by this many small turns, anticlockwise."""
    large = round(small_turns / SMALL_TURNS_PER_LARGE)
    small = small_turns - large * SMALL_TURNS_PER_LARGE
    return ["rotate_left" if large > 0 else "rotate_right"] * abs(large) + [
        "rotate_left_small" if small > 0 else "rotate_right_small"
    ] * abs(small)


class _Drive:
    """Follows waypoints in discrete steps, trying each move on the map first."""

    def __init__(self, task: Task) -> None:
        self._task, self._pose = task, task.start
        self._actions: list[str] = []
        self._found = task.succeeded(task.start)

    def along(self, waypoints: list[tuple[float, float]], target: int) -> list[str] | None:
        for x, y in waypoints:
            while not self._found and math.dist(self._pose[:2], (x, y)) > ARRIVED_M:
                if len(self._actions) > MAX_STEPS - 30 or not self._step_toward(x, y):
                    return None
        for last_moves in ([], ["move_ahead"], ["move_back"], ["move_back"]):
            error_rad = wrap_angle(facing(self._task, *self._pose[:2], target).yaw - self._pose.yaw)
            self._try([*_turns(round(error_rad / SMALL_TURN_RAD)), *last_moves])
        return [*self._actions, DONE] if self._found else None

    def _step_toward(self, x: float, y: float) -> bool:
        """Heads for the point, or as nearly as there is room; failing that, makes room to turn."""
        ahead, left, _ = Pose(x, y).relative_to(self._pose)
        is_on_course = ahead > 0 and abs(left) < 0.07
        best = 0 if is_on_course else round(math.atan2(left, ahead) / SMALL_TURN_RAD)
        turns = [best + miss for miss in (0, 1, -1, 2, -2, 3, -3, 5, -5)]
        turns.append(best - round(math.copysign(math.tau / SMALL_TURN_RAD, best)))  # the long way round
        rooms = [[], *([move] * count for count in (1, 2, 3) for move in ("move_back", "move_ahead"))]
        sidesteps = [[*_turns(turn), move] for turn in (2, -2, 5, -5) for move in ("move_back", "move_ahead")]
        return any(
            self._try([*room, *_turns(turn), "move_ahead"]) for room in rooms + sidesteps for turn in turns
        )

    def _try(self, actions: list[str]) -> bool:
        """Takes the actions if none collides, and stops early once the target is found."""
        poses = [self._pose]
        for action in actions:
            pose = self._task.scene.moved(self._task.embodiment, poses[-1], MOTIONS[action])
            if pose is None:
                return False
            poses.append(pose)
        for action, pose in zip(actions, poses[1:], strict=True):
            if not self._found:
                self._actions.append(action)
                self._pose, self._found = pose, self._task.succeeded(pose)
        return True
