"""The body seen from above, and the ground that it sweeps. Points are rows of x and y, and perhaps more."""

import math
from typing import NamedTuple

import numpy as np

from ring.motion.actions import Motion
from ring.motion.pose import Pose
from ring.robots.profile import Body
from ring.sensing.ranges import Floats

_SAMPLE_M, _SAMPLE_RAD = 0.05, math.radians(2)
_CIRCLE_VERTEX_COUNT = 24


def end_of(motion: Motion) -> Pose:
    return Pose(motion.forward_m, 0.0, motion.turn_rad)


def placed(points: Floats, frame: Pose) -> Floats:
    """`points`, given in `frame`, in the frame around it. Further columns are kept."""
    cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
    result = points.astype(float)
    result[:, 0] = frame.x + cos * points[:, 0] - sin * points[:, 1]
    result[:, 1] = frame.y + sin * points[:, 0] + cos * points[:, 1]
    return result


def seen_from(points: Floats, frame: Pose) -> Floats:
    """The inverse of `placed`."""
    return placed(points, Pose().relative_to(frame))


class Footprint(NamedTuple):
    """A rectangle in the pivot's frame or, if `is_round`, the circle inscribed in that square."""

    centre_x_m: float
    half_length_m: float
    half_width_m: float
    is_round: bool = False

    @classmethod
    def of(cls, body: Body) -> "Footprint":
        return cls(-body.pivot_ahead_m, body.length_m / 2, body.width_m / 2, body.shape == "round")

    @property
    def radius_m(self) -> float:
        """Of the circle that a full turn about the pivot sweeps."""
        reach_m = abs(self.centre_x_m) + self.half_length_m
        return reach_m if self.is_round else math.hypot(reach_m, self.half_width_m)

    @property
    def is_rotation_invariant(self) -> bool:
        """Whether a turn about the pivot sweeps no new space."""
        return self.is_round and not self.centre_x_m

    def get_travel_m(self, end: Pose) -> float:
        """An upper bound on how much any point's gap shrinks on the way to `end`."""
        lever_m = abs(self.centre_x_m) if self.is_round else self.radius_m
        return math.hypot(end.x, end.y) + abs(end.yaw) * lever_m

    def get_outline(self) -> list[tuple[float, float]]:
        """The vertices of a polygon, anticlockwise."""
        unit_vertices: list[tuple[float, float]] = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
        if self.is_round:
            angles_rad = np.linspace(0, math.tau, _CIRCLE_VERTEX_COUNT, endpoint=False)
            unit_vertices = [(math.cos(angle), math.sin(angle)) for angle in angles_rad]
        return [(self.centre_x_m + x * self.half_length_m, y * self.half_width_m) for x, y in unit_vertices]

    def gaps_m(self, points: Floats) -> Floats:
        """From the outline to each point; negative inside."""
        return self._gaps_m(points[:, 0], points[:, 1])

    def swept_gaps_m(self, points: Floats, end: Pose) -> Floats:
        """The least that each point's gap becomes on the way to `end`."""
        samples = math.ceil(max(abs(end.x) / _SAMPLE_M, abs(end.yaw) / _SAMPLE_RAD))
        shares = (np.arange(samples + 1) / max(samples, 1))[:, None]
        cos, sin = np.cos(shares * end.yaw), np.sin(shares * end.yaw)
        x, y = points[:, 0] - shares * end.x, points[:, 1] - shares * end.y
        return self._gaps_m(cos * x + sin * y, cos * y - sin * x).min(axis=0)

    def _gaps_m(self, x: Floats, y: Floats) -> Floats:
        if self.is_round:
            return np.sqrt((x - self.centre_x_m) ** 2 + y**2) - self.half_width_m
        ahead, aside = np.abs(x - self.centre_x_m) - self.half_length_m, np.abs(y) - self.half_width_m
        outside = np.sqrt(np.maximum(ahead, 0) ** 2 + np.maximum(aside, 0) ** 2)
        return outside + np.minimum(np.maximum(ahead, aside), 0)
