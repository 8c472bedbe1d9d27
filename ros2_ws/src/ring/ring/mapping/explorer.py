"""Chooses the frontier viewpoint with the most unseen area for each step that it costs."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ring.mapping.coverage import GAIN_RAY_COUNT
from ring.mapping.lattice import wrap_angles
from ring.mapping.navigator import TURN_RAD, Navigator, Viewpoint
from ring.sensing.ranges import Floats

_CANDIDATE_SPACING_M = 0.6
_MAX_CANDIDATE_COUNT = 120
_RAYS_PER_TURN = round(GAIN_RAY_COUNT * TURN_RAD / math.tau)
_MIN_SECTOR_GAIN_M2, _MIN_GAIN_M2 = 0.08, 0.35
_OVERHEAD_STEPS = 4.0
_HYSTERESIS = 1.3
_ARRIVAL_STEPS = 2.0
# Between viewpoints a turn must be undone, and the next viewpoint sees much of the same.
_EN_ROUTE_TURN_COST = 2.5
_MAX_PLAN_ATTEMPTS = 3
_PASS_COUNT = 2  # the detector misses things, and a person may have blocked a door
_COVERAGE_AFTER_PASS = 0.5
_TRAP_STEPS, _TRAP_RADIUS_M = 80, 0.8
_MIN_SEARCHED_AREA_M2 = 2.0  # with less, no frontier means a tight start and not a finished search


class _Goal(NamedTuple):
    position_m: Floats
    deadline_step: float


class Explorer:
    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._actions: deque[str] = deque()
        self._goal: _Goal | None = None
        self._excluded_m: deque[Floats] = deque(maxlen=256)  # viewpoints that were reached, or could not be
        self._positions_m: deque[tuple[float, float]] = deque(maxlen=_TRAP_STEPS)
        self._step_count = self._pass_count = 0
        self._turn_blocked_at_m = -math.inf  # odometer

    @property
    def is_trapped(self) -> bool:
        """The robot has stayed within `_TRAP_RADIUS_M` for all of the last `_TRAP_STEPS` steps."""
        positions_m = self._positions_m
        return len(positions_m) == _TRAP_STEPS and all(
            math.dist(position_m, positions_m[-1]) < _TRAP_RADIUS_M for position_m in positions_m
        )

    def interrupt(self) -> None:
        """Another source has moved the robot, so the remaining actions no longer apply."""
        self._actions.clear()
        self._goal = None

    def select_action(self) -> str | None:
        """None once everything reachable has been searched, or if the robot `is_trapped`."""
        navigator = self._navigator
        self._step_count += 1
        self._positions_m.append(navigator.pose[:2])
        if self.is_trapped:
            return None
        if not navigator.can_move:  # a person may pass, so no viewpoint is excluded
            self._actions.clear()
            return navigator.sample_recovery_action()
        if self._actions and self._actions[0] in navigator.blocked_actions:
            if self._goal is None:
                self._turn_blocked_at_m = navigator.odometer_m
            self._actions.clear()
        while not self._actions:
            if (actions := self._plan()) is not None:
                self._actions.extend(actions)
                continue
            if not navigator.can_turn or navigator.map.searched_area_m2 < _MIN_SEARCHED_AREA_M2:
                return navigator.sample_recovery_action()
            self._pass_count += 1
            if self._pass_count >= _PASS_COUNT:
                return None
            navigator.map.coverage *= _COVERAGE_AFTER_PASS
            navigator.clear_avoided_points()
            self._excluded_m.clear()
        return self._actions.popleft()

    def _plan(self) -> list[str] | None:
        navigator, graph = self._navigator, self._navigator.graph
        position_m = np.array(navigator.pose[:2])
        if (goal := self._goal) and (
            math.dist(goal.position_m, position_m) < _CANDIDATE_SPACING_M * 0.75
            or self._step_count > goal.deadline_step
        ):
            self._exclude_goal()
        nodes = self._select_candidates()
        positions_m = graph.positions_m[nodes]
        ray_gains = navigator.coverage.predict_gains(np.vstack([position_m, positions_m]), navigator.camera)
        rates = self._compute_gain_rates(nodes, ray_gains[1:])
        turn_cost = float(rates.max(initial=_MIN_SECTOR_GAIN_M2)) * (_EN_ROUTE_TURN_COST if self._goal else 1)
        if turns := self._plan_turns(ray_gains[0], turn_cost):
            self._goal = None
            return turns
        if not rates.any():
            return None
        for _ in range(_MAX_PLAN_ATTEMPTS):
            is_current = np.zeros(len(nodes), bool)
            if self._goal:
                is_current = np.hypot(*(positions_m - self._goal.position_m).T) < 1.5 * _CANDIDATE_SPACING_M
            best = int(np.argmax(rates * np.where(is_current, _HYSTERESIS, 1)))
            if not rates[best]:
                break
            deadline_step = self._step_count + 1.5 * graph.steps_from_robot[nodes[best]] + 15
            if self._goal and is_current[best]:
                deadline_step = self._goal.deadline_step
            self._goal = _Goal(positions_m[best], deadline_step)
            if actions := navigator.plan_path(Viewpoint(nodes[best], _ARRIVAL_STEPS)):
                return actions
            rates[np.hypot(*(positions_m - positions_m[best]).T) < 2 * _CANDIDATE_SPACING_M] = 0
            self._exclude_goal()
        return [navigator.sample_recovery_action()]

    def _exclude_goal(self) -> None:
        if self._goal:
            self._excluded_m.append(self._goal.position_m)
        self._goal = None

    def _select_candidates(self) -> np.ndarray:
        """The reachable node with the most clearance in each block, limited to the most promising blocks."""
        graph, occupancy = self._navigator.graph, self._navigator.map
        nodes = np.flatnonzero(graph.is_stopping_point & np.isfinite(graph.steps_from_robot))
        nodes = nodes[np.argsort(-np.minimum(graph.clearance_m[nodes], 0.6), kind="stable")]
        blocks = np.floor(graph.positions_m[nodes] / _CANDIDATE_SPACING_M).astype(np.int64) @ (1 << 32, 1)
        nodes = nodes[np.unique(blocks, return_index=True)[1]]
        for excluded_m in (self._navigator.pose[:2], *self._excluded_m):
            nodes = nodes[np.hypot(*(graph.positions_m[nodes] - excluded_m).T) > _CANDIDATE_SPACING_M * 0.75]
        # An upper bound that ignores walls: the unseen fraction of the viewed cells' surroundings.
        is_border = ndimage.maximum_filter(occupancy.is_viewed & ~occupancy.is_occupied, 3)
        unseen = ndimage.uniform_filter((1 - occupancy.coverage) ** 2 * is_border, 31)
        scores = unseen[occupancy.get_indices(graph.positions_m[nodes])] / (
            graph.steps_from_robot[nodes] + 20
        )
        return nodes[np.argsort(-scores, kind="stable")[:_MAX_CANDIDATE_COUNT]]

    def _compute_gain_rates(self, nodes: np.ndarray, ray_gains: Floats) -> Floats:
        """Square metres for each step of driving to a node and turning there. Zero if not worth a visit."""
        navigator, graph = self._navigator, self._navigator.graph
        sector_gains = ray_gains.reshape(len(nodes), GAIN_RAY_COUNT // _RAYS_PER_TURN, _RAYS_PER_TURN).sum(
            axis=2
        )
        is_useful = sector_gains > np.maximum(
            _MIN_SECTOR_GAIN_M2, 0.15 * sector_gains.max(axis=1, keepdims=True)
        )
        gains = (sector_gains * is_useful).sum(axis=1)
        x_m, y_m = (graph.positions_m[nodes] - navigator.pose[:2]).T
        turns = np.abs(wrap_angles(np.arctan2(y_m, x_m) - navigator.pose.yaw)) / TURN_RAD
        steps = graph.steps_from_robot[nodes] + turns + is_useful.sum(axis=1) + _OVERHEAD_STEPS
        can_turn = graph.clearance_m[nodes] > navigator.footprint.radius_m + 0.05
        return np.where(gains > _MIN_GAIN_M2, gains / steps * np.where(can_turn, 1, 0.6), 0)

    def _plan_turns(self, ray_gains: Floats, turn_cost_m2: float) -> list[str]:
        """The turns on the spot whose gain exceeds their cost by the most, if any does."""
        navigator, camera = self._navigator, self._navigator.camera
        if navigator.odometer_m - self._turn_blocked_at_m < _CANDIDATE_SPACING_M:
            return []
        best_net_gain, best_actions = 0.0, []
        offsets_rad = np.arange(GAIN_RAY_COUNT) * math.tau / GAIN_RAY_COUNT - camera.yaw_rad
        is_out_of_view = np.abs(wrap_angles(offsets_rad)) > camera.half_fov_rad
        for action, sign in (("rotate_left", 1), ("rotate_right", -1)):
            turn_counts = np.ceil(((sign * offsets_rad) % math.tau - camera.half_fov_rad) / TURN_RAD)
            gains = np.bincount(
                turn_counts[is_out_of_view].astype(int), ray_gains[is_out_of_view], minlength=1
            )
            net_gains = np.cumsum(gains) - turn_cost_m2 * np.arange(len(gains))
            if action not in navigator.blocked_actions and net_gains.max() > best_net_gain:
                best_net_gain, best_actions = net_gains.max(), [action] * int(net_gains.argmax())
        return best_actions
