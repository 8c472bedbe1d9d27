"""Bodies and cameras: the benchmark's robots, and random ones over RING's published ranges."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from random import Random

from ring.motion.pose import Pose

LONG_SIDE = 256  # the image size at which policies are run and success is judged


@dataclass(frozen=True)
class Camera:
    """An upright pinhole camera, placed from the centre of the body's footprint."""

    height_m: float
    pitch_down_deg: float
    vertical_fov_deg: float
    aspect: float  # of the view, width over height; pixels need not be square
    forward_m: float = 0.0
    left_m: float = 0.0
    yaw_deg: float = 0.0
    pivot_m: tuple[float, float] = (0.0, 0.0)  # the body's, which `Embodiment` fills in
    pixels: tuple[int, int] | None = None  # width, height; by default the long side is LONG_SIDE

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.pixels or self._size_at(LONG_SIDE)

    @property
    def half_tangents(self) -> tuple[float, float]:
        """Tangents of half the horizontal and half the vertical field of view."""
        vertical = math.tan(math.radians(self.vertical_fov_deg) / 2)
        return vertical * self.aspect, vertical

    def resized(self, long_side: int) -> Camera:
        return replace(self, pixels=self._size_at(long_side))

    def pose(self, robot: Pose) -> Pose:
        """Where the camera is, seen from above, when the pivot is at `robot`."""
        x, y = self.forward_m - self.pivot_m[0], self.left_m - self.pivot_m[1]
        return robot.compose(Pose(x, y, math.radians(self.yaw_deg)))

    def _size_at(self, long_side: int) -> tuple[int, int]:
        return round(long_side * min(self.aspect, 1)), round(long_side / max(self.aspect, 1))


@dataclass(frozen=True)
class Embodiment:
    """A box that turns about a pivot, with one or two cameras. Success is judged in the first."""

    width_m: float
    length_m: float
    height_m: float
    cameras: tuple[Camera, ...]
    pivot_m: tuple[float, float] = (0.0, 0.0)  # ahead and left of the centre
    # Only mesh contacts use this. The benchmark's grid keeps the box, and its hash covers the repr.
    is_round: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cameras", tuple(replace(c, pivot_m=self.pivot_m) for c in self.cameras))

    def centre(self, robot: Pose) -> Pose:
        return robot.compose(Pose(-self.pivot_m[0], -self.pivot_m[1]))

    @property
    def passing_radius_m(self) -> float:
        """How far the body reaches sideways from its pivot."""
        return self.width_m / 2 + abs(self.pivot_m[1])

    @property
    def turning_radius_m(self) -> float:
        return math.hypot(self.length_m / 2 + abs(self.pivot_m[0]), self.passing_radius_m)


def _stretch(*cameras: Camera) -> Embodiment:
    return Embodiment(0.34, 0.33, 1.41, cameras, pivot_m=(0.11, 0.0))


_D455 = Camera(1.40, 27, 59, 16 / 9)
_LOCOBOT = Embodiment(0.35, 0.35, 0.89, (Camera(0.87, 0, 42, 16 / 9),), is_round=True)
ROBOTS = {
    "stretch": _stretch(Camera(1.30, 30, 69, 9 / 16)),
    "stretch_two_cameras": _stretch(_D455, replace(_D455, yaw_deg=-90)),
    "stretch_nav_camera": _stretch(_D455),
    "locobot": _LOCOBOT,
    "locobot_kobuki": _LOCOBOT,
    "go1": Embodiment(0.28, 0.645, 0.40, (Camera(0.28, 0, 42, 16 / 9, forward_m=0.27),)),
}


def random_embodiment(rng: Random, two_camera_share: float = 0.5) -> Embodiment:
    """A body drawn uniformly from the ranges that RING was trained on."""
    width, length, height = rng.uniform(0.2, 0.5), rng.uniform(0.2, 0.5), rng.uniform(0.3, 1.5)
    aspect = (2 * math.ceil(rng.randrange(112, 448) / 2) / 224) ** rng.choice((1, -1))

    def offset() -> tuple[float, float]:
        return rng.uniform(-0.4, 0.4) * length, rng.uniform(-0.4, 0.4) * width

    def vertical_fov_deg(horizontal_deg: float) -> int:
        return int(math.degrees(2 * math.atan(math.tan(math.radians(horizontal_deg) / 2) / aspect)))

    def camera(is_second: bool) -> Camera:
        height_m = rng.uniform(0.3, height)
        pitch = rng.randrange(-20, 60 if is_second and height_m >= 0.5 else 40)
        fov = (
            rng.randrange(40, vertical_fov_deg(120))
            if aspect > 1
            else rng.randrange(vertical_fov_deg(40), 100)
        )
        return Camera(height_m, pitch, fov, aspect, *offset(), yaw_deg=rng.randrange(360) if is_second else 0)

    cameras = (camera(False), camera(True)) if rng.random() < two_camera_share else (camera(False),)
    return Embodiment(width, length, height, cameras, offset())
