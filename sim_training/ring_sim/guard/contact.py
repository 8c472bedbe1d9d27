"""What a body truly touches, by the triangles that the sensors see.

The benchmark's grid grows furniture by up to 5 cm, more than the guard's margin, so it cannot judge one.
"""

import math

import numpy as np

from ring.motion.actions import Motion
from ring.motion.pose import Pose
from ring_sim.assets.pack import Meshes
from ring_sim.embodiment import Embodiment
from ring_sim.render.layout import COS, MODEL, SCALE, SIN, X, Y, Z
from ring_sim.render.raster import gap_m, kernel
from ring_sim.scene import Scene

CLEARANCE_M = 0.02  # under the body: it rolls over a rug
_SAMPLE_M, _SAMPLE_RAD = 0.02, math.radians(1.5)
_DISC_BOX_COUNT = 16  # within 1 mm of a disc 0.35 m across


def path(start: Pose, motion: Motion) -> list[Pose]:
    parts = math.ceil(max(abs(motion.forward_m) / _SAMPLE_M, abs(motion.turn_rad) / _SAMPLE_RAD))
    shares = (part / parts for part in range(1, parts + 1))
    return [start.compose(Pose(share * motion.forward_m, 0.0, share * motion.turn_rad)) for share in shares]


def split_disc(diameter_m: float, box_count: int) -> tuple[float, float, list[float]]:
    """The length, width and yaws of `box_count` concentric rectangles whose union is inscribed in a disc."""
    half_angle_rad = math.pi / (2 * box_count)
    yaws_rad = [2 * index * half_angle_rad for index in range(box_count)]
    return diameter_m * math.cos(half_angle_rad), diameter_m * math.sin(half_angle_rad), yaws_rad


def touched(
    scene: Scene, body: Embodiment, poses: list[Pose], grown_m: float = 0.0, clearance_m: float = CLEARANCE_M
) -> list[int]:
    """The items that the body, grown sideways, meets at the first of `poses` where it meets any.

    The body's underside is `clearance_m` above the floor.
    """
    size_m = np.array([body.length_m + 2 * grown_m, body.width_m + 2 * grown_m, body.height_m - clearance_m])
    centres = np.array([body.centre(pose) for pose in poses], float)
    first = _first_contacts(scene.meshes, scene.items, centres, size_m / 2, clearance_m)
    if body.is_round and first.min() < len(poses):  # the bounding square has a contact
        size_m[0], size_m[1], yaws_rad = split_disc(size_m[1], _DISC_BOX_COUNT)
        centres = centres.repeat(_DISC_BOX_COUNT, axis=0)
        centres[:, 2] = np.tile(yaws_rad, len(poses))
        first = (
            _first_contacts(scene.meshes, scene.items, centres, size_m / 2, clearance_m) // _DISC_BOX_COUNT
        )
    return np.flatnonzero(first == first.min()).tolist() if first.min() < len(poses) else []


def collides(scene: Scene, body: Embodiment, pose: Pose) -> bool:
    return bool(touched(scene, body, [pose]))


@kernel
def _first_contacts(
    meshes: Meshes, items: np.ndarray, centres: np.ndarray, half: np.ndarray, clearance_m: float
) -> np.ndarray:
    """For each item, the index of the first centre at which the box meets it."""
    first = np.full(len(items), len(centres))
    corners = np.empty((3, 3))
    for index, item in enumerate(items):
        model = int(item[MODEL])
        vertices = meshes.vertices[meshes.starts[model, 0] : meshes.starts[model + 1, 0]]
        for n in range(len(centres)):
            x, y, yaw = centres[n, 0], centres[n, 1], centres[n, 2]
            if first[index] < n or gap_m(item, x, y) > math.hypot(half[0], half[1]):
                continue
            cos, sin = math.cos(yaw), math.sin(yaw)
            for face in meshes.faces[meshes.starts[model, 1] : meshes.starts[model + 1, 1]]:
                for k in range(3):
                    u, v = vertices[face[k], 0] * item[SCALE], vertices[face[k], 1] * item[SCALE + 1]
                    dx, dy = (
                        item[X] + item[COS] * u - item[SIN] * v - x,
                        item[Y] + item[SIN] * u + item[COS] * v - y,
                    )
                    corners[k, 0], corners[k, 1] = cos * dx + sin * dy, cos * dy - sin * dx
                    corners[k, 2] = item[Z] + vertices[face[k], 2] * item[SCALE + 2] - half[2] - clearance_m
                if _meets_box(corners, half):
                    first[index] = n
                    break
    return first


@kernel
def _meets_box(corners: np.ndarray, half: np.ndarray) -> bool:
    """A triangle and a box about the origin overlap unless one of thirteen axes separates them."""
    if (
        _parts(corners, half, 1.0, 0.0, 0.0)
        or _parts(corners, half, 0.0, 1.0, 0.0)
        or _parts(corners, half, 0.0, 0.0, 1.0)
    ):
        return False
    for k in range(3):
        x, y, z = corners[k] - corners[k - 1]
        if (
            _parts(corners, half, 0.0, -z, y)
            or _parts(corners, half, z, 0.0, -x)
            or _parts(corners, half, -y, x, 0.0)
        ):
            return False
    u, v, w = corners[1] - corners[0]
    return not _parts(corners, half, y * w - z * v, z * u - x * w, x * v - y * u)


@kernel
def _parts(corners: np.ndarray, half: np.ndarray, x: float, y: float, z: float) -> bool:
    a = corners[0, 0] * x + corners[0, 1] * y + corners[0, 2] * z
    b = corners[1, 0] * x + corners[1, 1] * y + corners[1, 2] * z
    c = corners[2, 0] * x + corners[2, 1] * y + corners[2, 2] * z
    reach = half[0] * abs(x) + half[1] * abs(y) + half[2] * abs(z)
    return min(a, b, c) > reach or max(a, b, c) < -reach
