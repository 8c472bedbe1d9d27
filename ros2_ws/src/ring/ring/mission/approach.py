"""Drives to viewpoints of one object track until it is confirmed and in range, or rejected."""

import math
from collections import deque

import numpy as np

from ring.mapping.navigator import Navigator, Viewpoint
from ring.motion.actions import DONE
from ring.motion.pose import Pose
from ring.perception.position import RangeProjection
from ring.perception.tracks import ObjectTrack
from ring.sensing.ranges import Floats

STOP_RANGE_M = 1.0
MAX_STOP_RANGE_M = 1.92  # 2 m, less the error of a position
_STANDOFF_M, _MAX_INSPECTION_RANGE_M = 0.85, 2.5
_MIN_BASELINE_M = 0.6  # between inspection viewpoints
_MAX_VIEWPOINTS, _MAX_VIEWPOINTS_CONFIRMED = 2, 6
_MAX_PLAN_STEPS = 5  # the track's position and the map improve on the way
_MAX_STEPS_IN_RANGE = 10  # spent on getting nearer, where furniture may leave no room
_TIMEOUT_STEPS = 30  # beyond the planned length of the first path
_STEPS_PER_RANGE_ERROR_M = 14.0
_OCCLUSION_STEPS = 40.0


class TargetApproach:
    def __init__(self, navigator: Navigator, track: ObjectTrack, pivot_ahead_m: float) -> None:
        self._navigator, self.track, self._center_offset = navigator, track, Pose(-pivot_ahead_m)
        self._actions: deque[str] = deque()
        self._visited_m: list[Floats] = []
        self._steps_in_range = 0
        self._was_confirmed = track.is_confirmed
        self._remaining_steps: float | None = None

    @property
    def range_m(self) -> float:
        """From the body's center to the track."""
        return math.dist(self._navigator.pose.compose(self._center_offset)[:2], self.track.position_m[:2])

    def select_action(self, projection: RangeProjection) -> str | None:
        """`DONE` at a confirmed track. None if the track has been rejected."""
        navigator, track = self._navigator, self.track
        can_stop = track.is_confirmed and self.range_m <= MAX_STOP_RANGE_M and self._is_in_view(projection)
        self._steps_in_range += track.is_confirmed and self.range_m <= MAX_STOP_RANGE_M
        is_near_enough = self.range_m <= max(STOP_RANGE_M, self._get_min_range_m(0.3) + 0.2)
        if can_stop and (is_near_enough or self._steps_in_range > _MAX_STEPS_IN_RANGE):
            return DONE
        if track.is_confirmed != self._was_confirmed:
            self._was_confirmed, self._remaining_steps = track.is_confirmed, None
            self._actions.clear()
            self._visited_m.clear()
        if not navigator.can_move:  # a person may pass, so this counts against no viewpoint
            self._actions.clear()
            return navigator.sample_recovery_action()
        if self._actions and self._actions[0] in navigator.blocked_actions:
            self._actions.clear()
        while not self._actions:
            if len(self._visited_m) >= (_MAX_VIEWPOINTS_CONFIRMED if track.is_confirmed else _MAX_VIEWPOINTS):
                track.is_rejected = True
                return None
            node = self._select_viewpoint()
            if self._remaining_steps is None:
                self._remaining_steps = (
                    1.5 * navigator.graph.steps_from_robot[node] + 5 * self.range_m + _TIMEOUT_STEPS
                )
            actions = (
                navigator.plan_path(Viewpoint(node, 0.6, track.position_m))
                if self._remaining_steps > 0
                else None
            )
            if actions:
                self._actions.extend(actions[:_MAX_PLAN_STEPS])
            elif can_stop:
                return DONE
            else:
                self._visited_m.append(navigator.graph.positions_m[node])
                self._remaining_steps = None
                # The other viewpoints may fail for the same reason.
                if actions is None and track.is_confirmed:
                    return navigator.sample_recovery_action()
        if self._remaining_steps is not None:
            self._remaining_steps -= 1
        return self._actions.popleft()

    def _is_in_view(self, projection: RangeProjection) -> bool:
        u = projection.camera.project(self.track.position_m[None])[0][0]
        return 0.08 < u < 0.92 and self.track.get_visible_fraction(projection) > 0.1

    def _get_min_range_m(self, visible_fraction: float) -> float:
        """The least range from the body's center at which that fraction of the track's height is in view."""
        camera, measurement = self._navigator.camera, self.track.measurement
        rise_m = measurement.position_m[2] - camera.pose.position_m[2]
        slack_m = measurement.height_m * (0.5 - visible_fraction) - 0.03
        lowest_slope, highest_slope = camera.slope_range
        below_m = (rise_m + slack_m) / lowest_slope if lowest_slope < 0 else 0.0
        above_m = (rise_m - slack_m) / highest_slope if highest_slope > 0 else 0.0
        center = self._navigator.pose.compose(self._center_offset)
        return max(below_m, above_m, 0.0) + Pose(*camera.pose.position_m[:2]).relative_to(center).x

    def _select_viewpoint(self) -> int:
        navigator, graph, track = self._navigator, self._navigator.graph, self.track
        if track.is_confirmed:
            min_range_m, max_range_m = self._get_min_range_m(0.3) + 0.05, MAX_STOP_RANGE_M - 0.15
        else:  # the detector needs most of the object in the image
            fitting_range_m = track.measurement.width_m / (2 * navigator.camera.half_tangents[0])
            min_range_m, max_range_m = (
                max(self._get_min_range_m(0.9), fitting_range_m),
                _MAX_INSPECTION_RANGE_M,
            )
        desired_range_m = min(max(min_range_m, _STANDOFF_M), max_range_m)

        ranges_m = np.hypot(*(graph.positions_m - track.position_m[:2]).T)
        errors_m = np.maximum(
            ranges_m - desired_range_m, 3 * (min(min_range_m, max_range_m) - ranges_m)
        ).clip(0)
        costs = graph.steps_from_robot + _STEPS_PER_RANGE_ERROR_M * errors_m + 100 * ~graph.is_stopping_point
        costs += 25 * (ranges_m > max_range_m + 0.05) + 4 * (
            graph.clearance_m < navigator.footprint.radius_m + 0.05
        )
        for visited_m in self._visited_m:
            costs += 60 * (np.hypot(*(graph.positions_m - visited_m).T) < _MIN_BASELINE_M)
        nodes = np.flatnonzero(costs <= costs.min() + _OCCLUSION_STEPS)
        return int(
            nodes[np.argmin(costs[nodes] + _OCCLUSION_STEPS * self._test_occlusion(graph.positions_m[nodes]))]
        )

    def _test_occlusion(self, positions_m: Floats) -> np.ndarray:
        """For each position, whether the height map blocks the camera's line to the track."""
        occupancy, measurement = self._navigator.map, self.track.measurement
        camera_height_m, target_m = self._navigator.camera.pose.position_m[2], measurement.position_m
        fractions = np.linspace(0, 1, 32)
        offsets_m = target_m[:2] - positions_m
        surfaces_m = occupancy.get_surface_heights_m()[
            occupancy.get_indices(positions_m[:, None] + fractions[:, None] * offsets_m[:, None])
        ]
        line_m = camera_height_m + fractions * (target_m[2] + 0.25 * measurement.height_m - camera_height_m)
        to_target_m = (1 - fractions) * np.hypot(*offsets_m.T)[:, None]
        is_outside_target = to_target_m > 0.2 + min(measurement.width_m / 2, 0.6)
        is_blocking = surfaces_m > np.minimum(line_m + 0.03, 0.9 * camera_height_m + 0.05)
        return (is_blocking & is_outside_target).any(axis=1)
