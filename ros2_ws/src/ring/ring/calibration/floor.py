"""A camera's mounting, from the floor in its depth image.

A plane at height h in the direction d has the inverse depth (d / h) · ray. That is linear, and a stereo
camera's noise is the same throughout in inverse depth, so least squares is the right fit.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ring.calibration.mounting import ACCURACY_DEG, PLAUSIBLE_DEG, Mounting, is_plausible
from ring.errors import RingError
from ring.sensing.ranges import DepthImage, Floats

_FURTHEST_M = 5.0
_POINTS, _TRIALS = 3000, 1500
_TOLERANCE_PER_M = 0.015  # of inverse depth: twice a D435's noise at its smallest size
_LEAST_SHARE = 0.06  # of the image, that the floor must fill
_BENEATH_SHARE = 0.02  # that may seem to lie under it: reflections and speckle


class FloorFit(NamedTuple):
    mounting: Mounting
    uncertainty_deg: float  # of the pitch
    extent_m: float  # of the plane's visible part, ahead or across, whichever is greater


def fit_floor(
    image: DepthImage, expected_pitch_deg: float, point_count: int = _POINTS, trial_count: int = _TRIALS
) -> FloorFit | None:
    """The floor is the largest roughly level plane with nothing beneath it, which rules out a table."""
    rng = np.random.default_rng(0)
    rows, columns = (rng.integers(0, side, point_count) for side in image.depth_m.shape)
    rays = np.stack(
        [(columns - image.cx) / image.fx, (rows - image.cy) / image.fy, np.ones(point_count)], axis=1
    )
    depth_m = image.depth_m[rows, columns]
    is_read = (depth_m > 0) & (depth_m < _FURTHEST_M)
    rays, inverse = rays[is_read], 1 / depth_m[is_read].astype(float)
    if (plane := _likeliest(rays, inverse, expected_pitch_deg, rng, point_count, trial_count)) is None:
        return None
    plane, is_floor, uncertainty_deg = _refined(plane, rays, inverse)
    height_m = 1 / float(np.linalg.norm(plane))
    down = plane * height_m
    if is_floor.sum() < _LEAST_SHARE * point_count or not is_plausible(down, expected_pitch_deg):
        return None
    ahead = np.cross((1, 0, 0), down)
    offsets_m = rays[is_floor] / inverse[is_floor, None] @ np.transpose([np.cross(down, ahead), ahead])
    low_m, high_m = np.percentile(offsets_m, (2, 98), axis=0)
    return FloorFit(Mounting.over(down, height_m), uncertainty_deg, float((high_m - low_m).max()))


def mounting_from_floor(image: DepthImage, expected_pitch_deg: float) -> Mounting:
    if (fit := fit_floor(image, expected_pitch_deg)) and fit.uncertainty_deg < ACCURACY_DEG:
        return fit.mounting
    raise RingError(
        f"too little floor is in view within {PLAUSIBLE_DEG:g}° of a pitch of {expected_pitch_deg:g}°: "
        "face a few metres of open, matt floor, and check the camera's turn_clockwise_deg"
    )


def _likeliest(
    rays: Floats,
    inverse: Floats,
    pitch_deg: float,
    rng: np.random.Generator,
    point_count: int,
    trial_count: int,
) -> Floats | None:
    """The best plane through three points, if any. The lowest in the image are likeliest to be floor."""
    if len(rays) < _LEAST_SHARE * point_count:
        return None
    odds = (rays[:, 1] - rays[:, 1].min() + 1e-3) ** 3
    triples = rng.choice(len(rays), (trial_count, 3), p=odds / odds.sum())
    triples = triples[np.abs(np.linalg.det(rays[triples])) > 1e-4]
    planes = np.linalg.solve(rays[triples], inverse[triples][..., None])[..., 0]
    planes = planes[is_plausible(planes / np.linalg.norm(planes, axis=1, keepdims=True), pitch_deg)]
    above = inverse - planes @ rays.T
    fits = np.clip(1 - (above / _TOLERANCE_PER_M) ** 2, 0, None).sum(axis=1)
    is_lowest = (above < -2 * _TOLERANCE_PER_M).sum(axis=1) <= _BENEATH_SHARE * point_count
    return planes[is_lowest][fits[is_lowest].argmax()] if is_lowest.any() else None


def _refined(plane: Floats, rays: Floats, inverse: Floats) -> tuple[Floats, NDArray[np.bool_], float]:
    """The plane, which points lie on it, and how far its pitch might be out."""
    tolerance = _TOLERANCE_PER_M
    for _ in range(8):  # narrowing down to the noise, to shed the feet of walls
        is_floor = np.abs(inverse - rays @ plane) < tolerance
        plane = np.linalg.lstsq(rays[is_floor], inverse[is_floor], rcond=None)[0]
        noise = 1.48 * float(np.median(np.abs(inverse[is_floor] - rays[is_floor] @ plane)))
        tolerance = min(_TOLERANCE_PER_M, max(2.5 * noise, 1e-3))
    information = rays[is_floor].T @ rays[is_floor] / 10  # neighbouring pixels err together
    pitch_slope = np.cross(plane, (1, 0, 0)) / (plane @ plane)
    spread = math.sqrt(pitch_slope @ np.linalg.pinv(information) @ pitch_slope)
    return plane, is_floor, math.degrees(2 * noise * spread)
