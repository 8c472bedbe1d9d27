"""Best-first search over the discrete actions, with the guard's footprint and a cost-to-go heuristic."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ring.mapping.cost_field import compute_clearance_m
from ring.mapping.occupancy import NEAR_RADIUS_M, OccupancyMap
from ring.motion.actions import MOTIONS
from ring.motion.guard.memory import CELL_M
from ring.motion.guard.overhead import UNSEEN
from ring.motion.guard.shape import Footprint, end_of
from ring.motion.pose import Pose
from ring.sensing.ranges import Floats

ACTION_NAMES = tuple(MOTIONS)
_FORWARD_M, _TURN_RAD = np.array(list(MOTIONS.values())).T
# No sensor watches a step back, so it is the last resort.
_ACTION_COSTS = np.where(_FORWARD_M < 0, 3.0, 1.0)
# The camera will have seen the space of a later forward step. A head or a laser may see that of a turn.
_UNOBSERVED_FORWARD_COST, _UNOBSERVED_TURN_COST = 0.2, 3.0
_COST_BY_CLEARANCE_M = ((0.05, 0.075, 0.1, 0.15, 0.2), (5.0, 2.5, 1.0, 0.25, 0.0))
_REFUSAL_COST = 10.0
_SAME_POSITION_M = 0.06
_SAMPLE_SPACING_M = 0.03
_WINDOW_M = 2.5
_BATCH_SIZE, _MAX_ITERATIONS = 16, 60
_HEURISTIC_WEIGHT = 1.5
_HORIZON_STEPS = 7.0  # a plan ends once it has lowered the heuristic by this much

Heuristic = Callable[[Floats], Floats]  # from rows of x, y and yaw to remaining steps; zero at the goal


class Refusal(NamedTuple):
    pose: Pose
    action: str
    tolerance_rad: float = math.radians(4)  # of the headings at which it still applies


def wrap_angles(angles_rad: Floats) -> Floats:
    return (angles_rad + math.pi) % math.tau - math.pi


def match_refusals(poses: Floats, refusals: Collection[Refusal]) -> NDArray[np.bool_]:
    """By pose and action: whether that action was refused at about that pose."""
    if not refusals:
        return np.zeros((len(poses), len(ACTION_NAMES)), bool)
    offsets = poses[:, None] - np.array([refusal.pose for refusal in refusals])
    is_near = (np.hypot(offsets[..., 0], offsets[..., 1]) < _SAME_POSITION_M) & (
        np.abs(wrap_angles(offsets[..., 2])) < [refusal.tolerance_rad for refusal in refusals]
    )
    return is_near @ (np.array([refusal.action for refusal in refusals])[:, None] == np.array(ACTION_NAMES))


class LatticePlanner:
    def __init__(
        self, footprint: Footprint, occupancy: OccupancyMap, has_head: bool, has_laser: bool
    ) -> None:
        self._map, self._has_head = occupancy, has_head
        turn_cost = _UNOBSERVED_TURN_COST if has_head or has_laser else np.inf
        self._unobserved_costs = np.select(
            [_FORWARD_M > 0, _FORWARD_M < 0], [_UNOBSERVED_FORWARD_COST, 2 * turn_cost], turn_cost
        )
        count = math.ceil((footprint.radius_m + np.abs(_FORWARD_M).max()) / _SAMPLE_SPACING_M) + 1
        span_m = _SAMPLE_SPACING_M * np.arange(-count, count + 1)
        samples_m = np.stack(np.meshgrid(span_m, span_m), axis=-1).reshape(-1, 2)
        # Only the space that an action newly enters is tested, so the body can leave a tight spot.
        margin_m = _SAMPLE_SPACING_M / 2
        is_outside = footprint.gaps_m(samples_m) > margin_m
        entered_m = [
            samples_m[is_outside & (footprint.swept_gaps_m(samples_m, end_of(motion)) <= margin_m)]
            for motion in MOTIONS.values()
        ]
        self._samples = np.concatenate(entered_m) @ (1, 1j)
        counts = np.array([len(points) for points in entered_m])
        self._sweeping_actions = np.flatnonzero(counts)  # a round body enters nothing as it turns
        self._sample_offsets = (np.cumsum(counts) - counts)[self._sweeping_actions]

    def plan(
        self,
        start: Pose,
        heuristic: Heuristic,
        blocked_actions: Collection[str],
        refusals: Collection[Refusal],
    ) -> list[str]:
        """Actions that reach the goal or approach it. Empty if none was found.

        `blocked_actions` is the guard's result at `start`, which overrides the map for the first action.
        """
        compute_costs = self._build_cost_function(start)
        refusals = [refusal for refusal in refusals if math.dist(refusal.pose[:2], start[:2]) < _WINDOW_M / 2]
        poses, costs = np.array([start]), np.zeros(1)
        remaining = heuristic(poses)
        priorities, parents, actions = np.zeros(1), np.array([-1]), np.array([-1])
        visited = set(_hash_poses(poses))
        required = max(remaining[0] - _HORIZON_STEPS, 0.0)
        for iteration in range(_MAX_ITERATIONS):
            batch = np.argsort(priorities, kind="stable")[:_BATCH_SIZE]
            batch = batch[np.isfinite(priorities[batch])]
            if not len(batch):
                break
            if iteration and remaining[batch[0]] <= required:
                return _trace_actions(batch[0], parents, actions)
            if iteration:  # a state that reaches the goal stays queued until it is the best one
                batch = batch[remaining[batch] > required]
            priorities[batch] = np.inf
            step_costs = compute_costs(poses[batch]) + _REFUSAL_COST * match_refusals(poses[batch], refusals)
            if not iteration:
                is_blocked = [name in blocked_actions for name in ACTION_NAMES]
                step_costs = np.where(is_blocked, np.inf, np.minimum(step_costs, _ACTION_COSTS + 8))
            new_poses, new_costs = _apply_actions(poses[batch]), (costs[batch, None] + step_costs).ravel()
            keys, kept = _hash_poses(new_poses), []
            for index in np.argsort(new_costs, kind="stable")[: np.isfinite(new_costs).sum()].tolist():
                if keys[index] not in visited:
                    visited.add(keys[index])
                    kept.append(index)
            new = np.array(kept, int)
            new_remaining = heuristic(new_poses[new])
            poses, costs = np.concatenate([poses, new_poses[new]]), np.concatenate([costs, new_costs[new]])
            remaining = np.concatenate([remaining, new_remaining])
            priorities = np.concatenate([priorities, new_costs[new] + _HEURISTIC_WEIGHT * new_remaining])
            parents = np.concatenate([parents, batch[new // len(ACTION_NAMES)]])
            actions = np.concatenate([actions, new % len(ACTION_NAMES)])
        best = int(np.argmin(remaining + 0.1 * costs))
        has_progress = remaining[best] <= max(remaining[0] - 2, 0.0)
        return _trace_actions(best, parents, actions) if has_progress else []

    def _build_cost_function(self, start: Pose) -> Callable[[Floats], Floats]:
        """The result gives, by pose and action, the cost in steps; infinite for a collision."""
        (row,), (column,) = self._map.get_fine_indices(np.array([start[:2]]))
        radius = round(_WINDOW_M / CELL_M)
        cells = self._map.cells[row - radius : row + radius + 1, column - radius : column + radius + 1]
        clearance_m = compute_clearance_m(cells)
        cell_costs = np.where(clearance_m > 0, np.interp(clearance_m, *_COST_BY_CLEARANCE_M), np.inf).ravel()
        is_unobserved = (cells == UNSEEN).ravel()
        if not self._has_head:  # no step brings a near cell into view
            is_near = np.hypot(*(np.indices(cells.shape) - radius)).ravel() * CELL_M < NEAR_RADIUS_M
            cell_costs[is_unobserved & is_near] += _REFUSAL_COST

        def compute_costs(poses: Floats) -> Floats:
            points = (poses[:, :2] @ (1, 1j))[:, None] + np.exp(1j * poses[:, 2:]) * self._samples
            rows, columns = self._map.get_fine_indices(points[..., None].view(float))
            flat = np.ravel_multi_index(
                (rows - row + radius, columns - column + radius), cells.shape, mode="clip"
            )
            sweeping, offsets = self._sweeping_actions, self._sample_offsets
            enters_unobserved = np.logical_or.reduceat(is_unobserved[flat], offsets, axis=1)
            costs = np.tile(_ACTION_COSTS, (len(poses), 1))
            costs[:, sweeping] += np.maximum.reduceat(cell_costs[flat], offsets, axis=1)
            costs[:, sweeping] += np.where(enters_unobserved, self._unobserved_costs[sweeping], 0)
            return costs

        return compute_costs


def _apply_actions(poses: Floats) -> Floats:
    x, y, yaw = poses.T[..., None]
    results = x + _FORWARD_M * np.cos(yaw), y + _FORWARD_M * np.sin(yaw), yaw + _TURN_RAD
    return np.stack(results, axis=-1).reshape(-1, 3)


def _hash_poses(poses: Floats) -> list[int]:
    x, y, yaw = np.rint(poses / (CELL_M, CELL_M, math.radians(6))).astype(np.int64).T
    return list(((x << 32) + (y << 8) + yaw % 60).tolist())


def _trace_actions(index: int, parents: NDArray[np.int_], actions: NDArray[np.int_]) -> list[str]:
    names = []
    while parents[index] >= 0:
        names.append(ACTION_NAMES[actions[index]])
        index = parents[index]
    return names[::-1]
