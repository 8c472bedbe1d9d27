"""Keeps the map up to date, and turns a viewpoint into discrete actions."""

import math
from collections import deque
from collections.abc import Collection
from random import Random
from typing import NamedTuple

import numpy as np

from ring.mapping.cost_field import TraversalGraph
from ring.mapping.coverage import CoverageModel
from ring.mapping.lattice import ACTION_NAMES, LatticePlanner, Refusal, match_refusals, wrap_angles
from ring.mapping.occupancy import MAX_VIEW_RANGE_M, OccupancyMap
from ring.motion.actions import MOTIONS
from ring.motion.guard.head import has_head
from ring.motion.guard.overhead import Overhead
from ring.motion.guard.shape import Footprint
from ring.motion.guard.views import REACH_M
from ring.motion.pose import Pose
from ring.perception.camera import ColorCamera
from ring.robots import Profile
from ring.sensing.ranges import Floats

TURN_RAD = MOTIONS["rotate_left"].turn_rad
_MAX_REFUSAL_COUNT, _MAX_AVOIDED_COUNT = 200, 6
_STALL_LIFETIME_STEPS = 12  # a person may have caused it. The guard remembers true bumps for longer
_STALL_TOLERANCE_RAD = math.radians(15)  # no sensor shows what was hit, so it may be wide
_RECOVERY_WEIGHTS = {"move_ahead": 6.0, "move_back": 0.3, "rotate_left": 2.0, "rotate_right": 2.0}


class Viewpoint(NamedTuple):
    node: int  # of the current `Navigator.graph`
    tolerance_steps: float
    look_at_m: Floats | None = None  # a point that the camera must face on arrival


class Navigator:
    """Call `update` before any other method, and then once for each step."""

    pose: Pose
    camera: ColorCamera

    def __init__(self, profile: Profile, seed: int | None) -> None:
        body = profile.body
        self.footprint, self._half_width_m = Footprint.of(body), body.width_m / 2
        self._camera_yaw_rad = math.radians(profile.cameras[0].yaw_deg)
        self.map = OccupancyMap(max(body.height_m, profile.cameras[0].height_m) + 0.1)
        self.coverage = CoverageModel(self.map, MAX_VIEW_RANGE_M if profile.guard.depth else REACH_M)
        self._lattice = LatticePlanner(
            self.footprint, self.map, has_head(profile), bool(profile.guard.lasers)
        )
        self._random = Random(seed)
        self._refusals: deque[Refusal] = deque(maxlen=_MAX_REFUSAL_COUNT)
        self._stalls: dict[int, Refusal] = {}  # by step
        self._step_count = 0
        self._avoided_points_m: deque[Floats] = deque(maxlen=_MAX_AVOIDED_COUNT)
        self._graph: TraversalGraph | None = None
        self.blocked_actions: set[str] = set()
        self.odometer_m = 0.0
        self.has_map = self.has_intruder = False

    def update(
        self,
        pose: Pose,
        camera: ColorCamera,
        local_map: Overhead,
        depth_points_m: Floats,
        blocked_actions: Collection[str],
    ) -> float:
        """`pose` is where the next step starts. Returns the coverage gain of this view."""
        self.odometer_m += math.dist(pose[:2], self.pose[:2]) if self.has_map else 0.0
        self.pose, self.camera, self.has_map, self._graph = pose, camera, True, None
        self._step_count += 1
        self._stalls.pop(self._step_count - _STALL_LIFETIME_STEPS, None)
        self.has_intruder = self.map.detect_intruder(pose, local_map)
        self.map.update(pose, local_map, depth_points_m, self.odometer_m)
        self._refusals.extend(Refusal(pose, action) for action in sorted(blocked_actions))
        has_stalled = match_refusals(np.array([pose]), self._stalls.values())[0]
        self.blocked_actions = {
            *blocked_actions,
            *(ACTION_NAMES[index] for index in np.flatnonzero(has_stalled)),
        }
        return self.coverage.add_view(camera)

    def record_stall(self, action: str) -> None:
        """`action` was blocked after the last `update`. That is recorded unless it was predicted."""
        if action not in self.blocked_actions:
            self._stalls[self._step_count] = Refusal(self.pose, action, _STALL_TOLERANCE_RAD)

    @property
    def graph(self) -> TraversalGraph:
        if self._graph is None:
            self._graph = TraversalGraph(
                self.map, self.pose, self._half_width_m, self.footprint.radius_m, self._avoided_points_m
            )
        return self._graph

    def plan_path(self, viewpoint: Viewpoint) -> list[str] | None:
        """The next few actions. Empty at the viewpoint, and None if the body finds no way toward it."""
        cost_to_go, goal_m = (
            self.graph.compute_cost_to_go(viewpoint.node),
            self.graph.positions_m[viewpoint.node],
        )
        facing_tolerance_rad = max(0.5 * self.camera.half_fov_rad, math.radians(5))

        def compute_remaining_steps(poses: Floats) -> Floats:
            cells = self.map.get_indices(poses)
            steps = np.maximum(cost_to_go.steps[cells] - viewpoint.tolerance_steps, 0)
            errors_rad = np.abs(wrap_angles(cost_to_go.headings_rad[cells] - poses[:, 2]))
            path_turns = np.where(steps > 0, errors_rad / TURN_RAD, 0)
            if viewpoint.look_at_m is None:
                return steps + path_turns
            x_m, y_m = (viewpoint.look_at_m[:2] - poses[:, :2]).T
            final_rad = np.where(
                steps > 0, np.arctan2(goal_m[1] - poses[:, 1], goal_m[0] - poses[:, 0]), poses[:, 2]
            )
            errors_rad = np.abs(wrap_angles(np.arctan2(y_m, x_m) - self._camera_yaw_rad - final_rad))
            return steps + path_turns + np.maximum(errors_rad - facing_tolerance_rad, 0) / TURN_RAD

        if compute_remaining_steps(np.array([self.pose]))[0] <= 0:
            return []
        refusals = [*self._refusals, *self._stalls.values()]
        if actions := self._lattice.plan(self.pose, compute_remaining_steps, self.blocked_actions, refusals):
            return actions
        position_m = np.array(self.pose[:2])
        heading_rad = float(cost_to_go.headings_rad[self.map.get_indices(position_m)])
        self._avoided_points_m.append(
            position_m + 0.5 * np.array([math.cos(heading_rad), math.sin(heading_rad)])
        )
        return None

    @property
    def can_move(self) -> bool:
        return not self.blocked_actions >= MOTIONS.keys()

    @property
    def can_turn(self) -> bool:
        return any(motion.turn_rad and name not in self.blocked_actions for name, motion in MOTIONS.items())

    def sample_recovery_action(self) -> str:
        """Any permitted motion. With none, a forward step, so that the guard waits and reports the cause."""
        names = [name for name in ACTION_NAMES if name not in self.blocked_actions] or ["move_ahead"]
        return self._random.choices(names, [_RECOVERY_WEIGHTS.get(name, 1.0) for name in names])[0]

    def clear_avoided_points(self) -> None:
        self._avoided_points_m.clear()
        self._graph = None
