"""Depth cameras and Stretch's lidar, with their faults, as their drivers report them.

The figures are the vendors'. None is read from ring's profiles, or a wrong one would cancel itself out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from ring.motion.pose import Pose
from ring_sim.embodiment import Camera
from ring_sim.guard.contact import split_disc
from ring_sim.house.parts import Finish, Item
from ring_sim.house.shell import block
from ring_sim.render.layout import AHEAD, CENTRE, DOWN, EYE, FOCAL, RIGHT, item_rows, view_of
from ring_sim.render.raster import FACE_BITS, rasterise
from ring_sim.scene import Scene

_FURTHEST_M = 8.0
_BASE_BOX_COUNT = 6
_SUBPIXEL = 0.08  # Intel's figure for the RMS error of a disparity


class Neck(NamedTuple):
    """The links of a vendor's head, from its URDF. The benchmark's cameras all sit at the body's centre."""

    pan_ahead_m: float = 0.0
    tilt_ahead_m: float = 0.0
    lens_ahead_m: float = 0.0
    lens_left_m: float = 0.0
    rest_pitch_deg: float = 0.0

    def carry(self, camera: Camera) -> Camera:
        pitch, rest = math.radians(camera.pitch_down_deg), math.radians(self.rest_pitch_deg)
        axis = Pose(camera.forward_m + self.pan_ahead_m, camera.left_m, math.radians(camera.yaw_deg))
        lens = axis.compose(Pose(self.tilt_ahead_m + self.lens_ahead_m * math.cos(pitch), self.lens_left_m))
        height_m = camera.height_m + self.lens_ahead_m * (math.sin(rest) - math.sin(pitch))
        return replace(camera, forward_m=lens.x, left_m=lens.y, height_m=height_m)


@dataclass(frozen=True)
class Stereo:
    """A RealSense's depth stream. It is drawn with fewer pixels than it has, each with the full noise."""

    native_width: int
    baseline_m: float = 0.05
    min_range_m: float = 0.2
    fov_deg: tuple[float, float] = (87, 58)
    pixels: tuple[int, int] = (106, 60)
    on_its_side: bool = False
    neck: Neck = field(default_factory=Neck)
    base_m: tuple[float, float, float] | None = None  # length, width and height, where a head can see it
    is_base_round: bool = False
    sway_deg: float = 0.0  # of its pitch, from frame to frame

    @property
    def noise_per_m(self) -> float:
        focal = self.native_width / 2 / math.tan(math.radians(self.fov_deg[0] / 2))
        return _SUBPIXEL / (focal * self.baseline_m)


class Kit(NamedTuple):
    """A robot's range sensors. Each of its first cameras has the depth stream of the same index."""

    depth: tuple[Stereo, ...]
    has_lidar: bool = False


_D455 = Stereo(848, baseline_m=0.095, min_range_m=0.35)
_D435_VGA = Stereo(640, fov_deg=(75, 62), pixels=(96, 72))
_LOCOBOT = replace(_D435_VGA, base_m=(0.35, 0.35, 0.2), is_base_round=True)
KITS = {
    "stretch": Kit(
        (
            Stereo(
                424, on_its_side=True, neck=Neck(0.113, -0.001, 0.041, -0.003, 30), base_m=(0.33, 0.34, 0.19)
            ),
        ),
        has_lidar=True,
    ),
    "stretch_nav_camera": Kit((_D455,), has_lidar=True),
    "stretch_two_cameras": Kit((_D455, _D455), has_lidar=True),
    "locobot": Kit((replace(_LOCOBOT, neck=Neck(0.013, 0.025, 0.053, 0.0175)),)),
    "locobot_kobuki": Kit((replace(_LOCOBOT, neck=Neck(0.023, 0.025, 0.053, 0.0175)),)),
    "go1": Kit((Stereo(848, sway_deg=0.7),)),
    "random": Kit((_D435_VGA,)),
}


class Sight(NamedTuple):
    """What truly lay in a sensor's view and range, holes included. For judges."""

    view: np.ndarray
    depth_m: np.ndarray
    items: np.ndarray

    def points_of(self, item: int) -> np.ndarray:
        view, (v, u) = self.view, np.nonzero(self.items == item)
        right, down = ((at[:, None] - view[CENTRE, n]) / view[FOCAL, n] for n, at in enumerate((u, v)))
        return view[EYE] + self.depth_m[v, u, None] * (view[AHEAD] + right * view[RIGHT] + down * view[DOWN])


def _look(scene: Scene, camera: Camera, robot: Pose, min_range_m: float, own: Sequence[Item] = ()) -> Sight:
    view, items = view_of(camera, robot), np.vstack([scene.items, *item_rows(list(own))])
    inverse_depth, hits = rasterise(scene.meshes, items, view, *camera.size, _FURTHEST_M)
    depth_m = 1 / np.maximum(inverse_depth, 1e-3)
    is_in_range = (depth_m >= min_range_m) & (depth_m < _FURTHEST_M)
    return Sight(view, depth_m, np.where(is_in_range, hits >> FACE_BITS, -1))


class DepthCamera:
    """It is mounted a little off, by an amount that ring is not told."""

    def __init__(self, stereo: Stereo, rng: np.random.Generator) -> None:
        self._stereo, self._rng = stereo, rng
        self._pitch_deg, self._yaw_deg, self._height_m = rng.normal(0, (0.5, 0.2, 0.005))
        width, height = stereo.pixels
        self._tangents = across, down = [math.tan(math.radians(fov / 2)) for fov in stereo.fov_deg]
        self._focal = width / 2 / across
        k = [self._focal, 0.0, (width - 1) / 2, 0.0, height / 2 / down, (height - 1) / 2, 0.0, 0.0, 1.0]
        self.info = SimpleNamespace(width=width, height=height, k=k)

    def capture(self, scene: Scene, colour: Camera, robot: Pose) -> tuple[SimpleNamespace, Sight]:
        """The fields of a `sensor_msgs/Image`, from where the `colour` camera now points."""
        stereo, colour = self._stereo, self._stereo.neck.carry(colour)
        across, down = self._tangents[:: -1 if stereo.on_its_side else 1]
        camera = replace(
            colour,
            height_m=colour.height_m + self._height_m,
            pitch_down_deg=colour.pitch_down_deg + self._rng.normal(self._pitch_deg, stereo.sway_deg),
            yaw_deg=colour.yaw_deg + self._yaw_deg,
            vertical_fov_deg=math.degrees(2 * math.atan(down)),
            aspect=across / down,
            pixels=stereo.pixels[::-1] if stereo.on_its_side else stereo.pixels,
        )
        sight = _look(scene, camera, robot, stereo.min_range_m, self._own_base(camera, robot))
        depth_m, items = (np.rot90(image, int(stereo.on_its_side)) for image in sight[1:])
        millimetres = np.where(self._holes(scene, depth_m, items), 0, 1000 * self._measured_m(depth_m))
        height, width = millimetres.shape
        data = np.rint(millimetres).astype("<u2").tobytes()
        fields = {"height": height, "width": width, "step": 2 * width, "data": data}
        return SimpleNamespace(encoding="16UC1", is_bigendian=0, **fields), sight

    def _own_base(self, camera: Camera, robot: Pose) -> list[Item]:
        if not self._stereo.base_m:
            return []
        (length, width, height), centre = self._stereo.base_m, robot.compose(Pose(-camera.pivot_m[0]))
        yaws_rad = [0.0]
        if self._stereo.is_base_round:
            length, width, yaws_rad = split_disc(width, _BASE_BOX_COUNT)
        spans_m = (-length / 2, length / 2), (-width / 2, width / 2), (0.0, height)
        return [block("base", centre.compose(Pose(yaw=yaw)), *spans_m, Finish()) for yaw in yaws_rad]

    def _measured_m(self, depth_m: np.ndarray) -> np.ndarray:
        rng = self._rng
        measured_m = depth_m + self._stereo.noise_per_m * depth_m**2 * rng.standard_normal(depth_m.shape)
        speckles = rng.integers(depth_m.size, size=3)  # false matches
        measured_m[np.unravel_index(speckles, depth_m.shape)] = rng.uniform(0.3, 4, len(speckles))
        return measured_m

    def _holes(self, scene: Scene, depth_m: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Out of range, hidden from the right-hand imager, glass, dull furniture, and patches at random."""
        height, width = depth_m.shape
        in_right_image = np.arange(width) - self._focal * self._stereo.baseline_m / depth_m
        leftmost_beyond = np.minimum.accumulate(in_right_image[:, ::-1], axis=1)[:, ::-1]
        is_hidden = (in_right_image < 0) | (in_right_image > leftmost_beyond)
        chances, base_chances = scene.depth_dropout_probabilities, [0.03] * _BASE_BOX_COUNT
        patches = self._rng.random((height // 2, width // 2)).repeat(2, axis=0).repeat(2, axis=1)
        return is_hidden | (patches < np.array([*chances, *base_chances, 1.0])[items])  # -1 is no item


class Lidar:
    """Stretch's RPLidar: on the wheels' axle, facing backward, with the mast in its way."""

    RATE_HZ = 7.0
    _BEAMS, _HEIGHT_M, _RANGE_M, _MAST_RAD = 720, 0.1664, (0.15, 12.0), (-1.34, -0.78)
    _QUARTER = Camera(_HEIGHT_M, 0, 1.0, 1 / math.tan(math.radians(0.5)), pixels=(512, 1))

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._angles = -math.pi + math.tau * np.arange(self._BEAMS) / self._BEAMS
        from_ahead = self._angles + math.pi
        self._quarters = np.rint(from_ahead / (math.pi / 2)).astype(int)
        self._off_axis = from_ahead - self._quarters * math.pi / 2
        self._columns = np.clip(np.rint(255.5 - 256 * np.tan(self._off_axis)).astype(int), 0, 511)

    def capture(self, scene: Scene, robot: Pose) -> tuple[SimpleNamespace, list[Sight]]:
        """The fields of a `sensor_msgs/LaserScan`, the mast's sector blanked as by the vendor's filter."""
        (nearest_m, furthest_m), rng = self._RANGE_M, self._rng
        sights = [_look(scene, replace(self._QUARTER, yaw_deg=90 * n), robot, 0.0) for n in range(4)]
        beams = self._quarters % 4, 0, self._columns
        ranges_m = np.array([sight.depth_m for sight in sights])[beams] / np.cos(self._off_axis)
        is_blanked = (self._angles > self._MAST_RAD[0]) & (self._angles < self._MAST_RAD[1])
        is_lost = (ranges_m < nearest_m) | (ranges_m > _FURTHEST_M)
        items = np.array([sight.items for sight in sights])
        in_view = np.full_like(items, -1)
        in_view[beams] = np.where(is_blanked | is_lost, -1, items[beams])

        ranges_m += rng.normal(0, 0.002 + 0.005 * ranges_m)
        ranges_m[is_lost | (rng.random(self._BEAMS) < 0.03)] = np.inf
        ranges_m[is_blanked] = furthest_m + 1
        scan = SimpleNamespace(
            angle_min=float(self._angles[0]),
            angle_max=float(self._angles[-1]),
            angle_increment=math.tau / self._BEAMS,
            time_increment=0.0,
            range_min=nearest_m,
            range_max=furthest_m,
            ranges=ranges_m.astype(np.float32),
        )
        return scan, [sight._replace(items=seen) for sight, seen in zip(sights, in_view, strict=True)]
