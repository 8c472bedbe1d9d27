"""Operations on a whole depth image: the floor fit, and the classification of invalid pixels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ring.motion.guard.views import REACH_M, Mask
from ring.sensing.ranges import Floats

WIDE_HOLE_PX = 7  # the side of the smallest patch without readings that might hide a drop or an object


def fit_floor_tilt(cloud: Floats, last: Floats) -> Floats:
    """The plane z = a x + b y + c of the floor, which a walking robot or a loose head tips by degrees."""
    lower, upper = cloud[:, 4::2, ::2].reshape(3, -1), cloud[:, :-4:2, ::2].reshape(3, -1)
    (x, y, z), (dx, dy, dz) = lower, upper - lower
    range_m = np.sqrt(x**2 + y**2)
    is_floor = (range_m < REACH_M) & (np.abs(z) < 0.03 + 0.06 * range_m) & (dz**2 < 0.1 * (dx**2 + dy**2))
    if np.count_nonzero(is_floor) < 40:
        return last
    z = z[is_floor].astype(float)
    terms = np.array([x[is_floor], y[is_floor], np.ones(len(z))])
    tilt, weighted, damping = last, terms, np.diag([3.0, 3.0, 12.0])
    for _ in range(3):  # reweighted, to pass over what lies on the floor; what it leaves open stays as it was
        tilt = np.linalg.solve(weighted @ terms.T + damping, weighted @ z + (3, 3, 0) * last)
        weighted = terms / (1 + ((z - tilt @ terms) / 0.015) ** 2)
    return tilt


def find_wide_holes(is_hole: Mask) -> Mask:
    """The pixels of `is_hole` that lie in an invalid square with a side of `WIDE_HOLE_PX`."""
    return filter_max(filter_min(is_hole.astype(np.uint8), WIDE_HOLE_PX, 0), WIDE_HOLE_PX, 0).view(bool)


def has_similar_neighbour(depth_m: Floats, tolerance_m: Floats) -> Mask:
    """False for a speckle, and for a pixel that hangs between an edge and what is behind it."""
    result = np.zeros(depth_m.shape, bool)
    for first, second in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        is_similar = np.abs(depth_m[first] - depth_m[second]) < tolerance_m[first]
        result[first] |= is_similar
        result[second] |= is_similar
    return result


def filter_min(image: NDArray[Any], side_px: int, border: float) -> NDArray[Any]:
    """The minimum over a square about each pixel. `image` has no NaN."""
    return cv2.erode(image, np.ones((side_px, side_px), np.uint8), borderValue=(border,))


def filter_max(image: NDArray[Any], side_px: int, border: float) -> NDArray[Any]:
    return cv2.dilate(image, np.ones((side_px, side_px), np.uint8), borderValue=(border,))
