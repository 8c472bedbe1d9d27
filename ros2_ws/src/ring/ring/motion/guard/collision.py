"""Checks motions against the guard's memory about one pose. Everything is in that pose's frame."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ring.motion.actions import MOTIONS
from ring.motion.guard.memory import CELL_M, GroundPatch, measure_distance_m
from ring.motion.guard.shape import Footprint, end_of
from ring.motion.guard.views import Ground, Mask
from ring.motion.pose import Pose
from ring.robots.guard import GuardSettings
from ring.sensing.ranges import Floats

UNOBSERVED = "unobserved space"
DROP_MARGIN_M = 0.15
DROP_SHADOW_M = 1.2  # a drop that is seen this far off may begin anywhere on the unseen floor before it
# From the swept body to the centre of an unobserved cell. A 6° turn sweeps a strip narrower than a cell, so
# its margin must reach the next centre. A move's is less than what the body marks as free about itself.
TURN_UNOBSERVED_MARGIN_M, _MOVE_UNOBSERVED_MARGIN_M, OCCUPIED_MARGIN_M = 0.04, 0.01, 0.02
_PASSING_M = 1.0  # of driving past something, as through a doorway, for which the margin covers the drift
_AHEAD = end_of(MOTIONS["move_ahead"])
_STRAIGHT_RAD = math.radians(3)
_DROP_NAMES = ((Ground.DROP, "a drop"), (Ground.VOID, "floor that gives no depth reading"))


def get_drift_m(settings: GuardSettings, driven_m: Floats | float) -> Any:
    """How far from where it is remembered an obstacle may be, that was seen `driven_m` ago."""
    return settings.drift_m * np.sqrt(np.maximum(driven_m - _PASSING_M, 0))


def find_drop_shadow(patch: GroundPatch, drop_distance_m: Floats, max_distance_m: float) -> Mask:
    """The unseen floor that counts as part of a drop, since it is not much nearer to floor that was seen."""
    max_m = np.minimum(2 * patch.floor_distance_m + 2 * CELL_M, max_distance_m)
    return (patch.ground < Ground.VOID) & (drop_distance_m < max_m)


class CollisionChecker:
    """Each check takes a step's `end`, and returns the reason to refuse it or an empty string.

    `obstacles` are rows of x, y, z and the distance driven since each was seen. `too_near` has, for each
    sensor, its name and the points at which an object inside its minimum range may be.
    """

    def __init__(
        self,
        footprint: Footprint,
        settings: GuardSettings,
        obstacles: Floats,
        too_near: list[tuple[str, Floats]],
        patch: GroundPatch,
    ) -> None:
        self._footprint, self._settings, self._patch = footprint, settings, patch
        self._obstacles, self._too_near = obstacles, too_near
        self._obstacle_gaps_m = footprint.gaps_m(obstacles)

    def check_obstacles(self, end: Pose, margin_scale: float) -> str:
        margin_m = margin_scale * self._settings.margin_m
        drift_m = margin_scale * get_drift_m(self._settings, self._obstacles[:, 3])
        point = self._find_first_contact(self._obstacles, self._obstacle_gaps_m, end, margin_m, drift_m)
        if point is not None:
            return f"an obstacle {self._describe_position(point)}, {point[2]:.2f} m above the floor"
        for name, points in self._too_near:
            if self._find_first_contact(points, self._footprint.gaps_m(points), end, margin_m) is not None:
                return f"the {name} sees nothing there: something covers it, or is nearer than it can measure"
        return ""

    def check_drops(self, end: Pose, margin_scale: float) -> str:
        for name, drops, distance_m in self._drops:
            gaps_m, margin_m = self._footprint.gaps_m(drops), margin_scale * DROP_MARGIN_M
            if (drop := self._find_first_contact(drops, gaps_m, end, margin_m)) is not None:
                return f"{name} {self._describe_position(drop)}"
            # A turn reaches little new ground, and is the only way to look elsewhere.
            is_shadow = find_drop_shadow(
                self._patch, distance_m, DROP_SHADOW_M if end.x else 2 * DROP_MARGIN_M
            )
            if len(self.find_entered(self._patch.get_centres(is_shadow), end)):
                return f"unseen floor next to {name}"
        return ""

    def check_unobserved(self, end: Pose) -> str:
        if abs(end.yaw) < _STRAIGHT_RAD and end.x:  # the heading's correction sweeps less than the margin
            end, margin_m = Pose(end.x), _MOVE_UNOBSERVED_MARGIN_M
        else:
            margin_m = _MOVE_UNOBSERVED_MARGIN_M if end.x else TURN_UNOBSERVED_MARGIN_M
        if not len(cells := self.find_entered(self._unobserved_cells, end, margin_m)):
            return ""
        position = self._describe_position(cells[self._footprint.gaps_m(cells).argmin()])
        return f"{UNOBSERVED} {position}"

    def check_reverse_floor(self, end: Pose) -> str:
        """A laser shows no drop and no table top, so a robot that can advance or turn must do that instead.

        A robot with no depth camera takes the floor on trust.
        """
        if end.x >= 0 or not self._settings.depth:
            return ""
        allowed_m, ground = (
            self._settings.unseen_reverse_m if self._is_reverse_only() else 0.0,
            self._patch.ground,
        )
        distance_m = measure_distance_m((ground == Ground.FLOOR) | (ground == Ground.DRIVEN))
        if len(self.find_entered(self._patch.get_centres(distance_m > allowed_m + 1.5 * CELL_M), end)):
            return "it would reverse onto floor that it has not seen or driven"
        return ""

    def find_unseen_floor(self, end: Pose) -> Floats:
        """The cells that the step would enter, and whose floor no camera has seen."""
        return self.find_entered(self._patch.get_centres(self._patch.ground <= Ground.VOID), end)

    def find_entered(self, cells: Floats, end: Pose, margin_m: float = 0.0) -> Floats:
        """Those of `cells` outside the body that it would approach to within `margin_m`."""
        gaps_m = self._footprint.gaps_m(cells)
        is_in_reach = (gaps_m > 0) & (gaps_m < self._footprint.get_travel_m(end) + margin_m)
        if not is_in_reach.any():
            return cells[:0]
        cells, gaps_m = cells[is_in_reach], gaps_m[is_in_reach]
        return cells[self._footprint.swept_gaps_m(cells, end) < np.minimum(gaps_m - 0.001, margin_m)]

    def _is_reverse_only(self) -> bool:
        """Whether it has neither room for a full turn nor a free step ahead."""
        overhangs = self._patch.get_centres(self._patch.ground == Ground.OVERHANG)
        points = np.concatenate([self._obstacles[:, :2], overhangs])
        margin_m = self._settings.margin_m + TURN_UNOBSERVED_MARGIN_M
        if not (np.hypot(*points.T) < self._footprint.radius_m + margin_m).any():
            return False
        return bool(
            self.check_obstacles(_AHEAD, 1.0)
            or self.check_drops(_AHEAD, 1.0)
            or self.check_unobserved(_AHEAD)
        )

    @cached_property
    def _unobserved_cells(self) -> Floats:
        return self._patch.get_centres(~self._patch.is_free)

    @cached_property
    def _drops(self) -> list[tuple[str, Floats, Floats]]:
        """For each class that is present: its name, its cells, and each cell's distance from them."""
        masks = ((name, self._patch.ground == ground) for ground, name in _DROP_NAMES)
        return [
            (name, self._patch.get_centres(mask), measure_distance_m(mask))
            for name, mask in masks
            if mask.any()
        ]

    def _find_first_contact(
        self, points: Floats, gaps_m: Floats, end: Pose, margin_m: float, drift_m: Floats | float = 0.0
    ) -> Floats | None:
        """What is within the margin already may stay there, or the robot could never leave it."""
        is_there = gaps_m > -margin_m  # deeper inside, it has gone
        if not is_there.any():
            return None
        nearest_m = float(gaps_m[is_there].min())
        # In a tight spot the allowance for drift shrinks, or it would close the way that the robot came in.
        drift_m = np.minimum(drift_m, max(nearest_m - margin_m, 0.0) / 2)
        min_gaps_m = np.minimum(gaps_m - 0.001, min(max(nearest_m, margin_m / 2), margin_m) + drift_m)
        indices = np.flatnonzero(is_there & (gaps_m - self._footprint.get_travel_m(end) < min_gaps_m))
        if len(indices):
            indices = indices[self._footprint.swept_gaps_m(points[indices], end) < min_gaps_m[indices]]
        return points[indices[gaps_m[indices].argmin()]] if len(indices) else None

    def _describe_position(self, point: Floats) -> str:
        centre_m, half_length_m, _, is_round = self._footprint
        side = "to the left" if point[1] > 0 else "to the right"
        if abs(point[0] - centre_m) > (abs(point[1]) / 2 if is_round else half_length_m):
            side = "ahead" if point[0] > centre_m else "behind"
        return f"{max(self._footprint.gaps_m(point[None])[0], 0):.2f} m {side}"
