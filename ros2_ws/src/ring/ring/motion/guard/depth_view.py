"""What one depth image says of the space round the robot, in the pivot's frame."""

import math
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ring.motion.guard.depth_filters import (
    WIDE_HOLE_PX,
    filter_max,
    filter_min,
    find_wide_holes,
    fit_floor_tilt,
    has_similar_neighbour,
)
from ring.motion.guard.mounts import Mount
from ring.motion.guard.shape import Footprint, placed, seen_from
from ring.motion.guard.views import RAY_SAMPLE_M, REACH_M, Ground, Mask
from ring.sensing.ranges import DepthImage, Floats

Pixels = tuple[NDArray[np.intp], NDArray[np.intp]]

_NOISE_PER_M = 0.007  # a D435's RMS error at 424×240 is this times the depth squared
_OWN_RANGE_M = 0.35  # anything nearer may be the robot's base
_SHADOWING_M = 0.9  # nearer things cast a stereo shadow as wide as a void
_DROP_RIM_PX = 9  # the side of the square about a drop's pixel in which no floor is recorded
_FAR_M = 1000.0  # stands for +inf in filters
# A cell is free if a ray passed over it at _MIN_RAY_HEIGHT_M or, where that is below the view, at the lowest
# height in view. That must be under _MAX_RAY_HEIGHT_M, about the height of a laser's plane.
_MIN_RAY_HEIGHT_M, _MAX_RAY_HEIGHT_M = 0.02, 0.25
_EDGE_FRACTION = 0.12  # of the columns on each side: a stereo camera has an invalid band there
_FULL_HEIGHT_FRACTION = 0.85  # of a column: with more invalid pixels, a hole is not one in the floor


class DepthView:
    """`tilt` is how the last floor that was seen corrected the mounting: pitch, roll and height.

    `has_returned` marks the pixels that have ever had a reading: only there is +inf empty space (REP 118).
    """

    def __init__(
        self, image: DepthImage, mount: Mount, tilt: Floats, min_range_m: float, has_returned: Mask
    ) -> None:
        raw_m = np.ascontiguousarray(image.depth_m, np.float32)
        self._is_hole, self._is_too_near = ~np.isfinite(raw_m), raw_m == -np.inf
        self.image = image._replace(depth_m=np.where(self._is_hole, np.float32("nan"), raw_m))
        self.stamp_s, self._min_range_m = image.stamp_s, min_range_m
        depth_m = np.where(self._is_too_near, np.float32(min_range_m), self.image.depth_m)
        self._rays = _make_rays(depth_m.shape, image.fx, image.fy, image.cx, image.cy)
        self._set_mount(mount, np.zeros(3))
        self.tilt = fit_floor_tilt(self._make_cloud(depth_m), tilt)
        self._set_mount(mount, self.tilt)
        self._cloud = x, y, z = self._make_cloud(depth_m)

        noise_m, range_m = _NOISE_PER_M * depth_m**2, np.sqrt(x**2 + y**2)
        floor_band_m = 0.02 + 0.01 * range_m + 2.5 * _NOISE_PER_M * depth_m * np.abs(z - self.mount.height_m)
        tolerance_m = 0.03 * depth_m + 3 * noise_m
        self._is_surface = has_similar_neighbour(depth_m, tolerance_m) & (z > floor_band_m)
        is_obstacle = self._is_surface & (range_m < REACH_M)
        self.points = placed(np.array([axis[is_obstacle] for axis in (x, y, z, depth_m)]).T, mount.pose)

        self._ground = (np.abs(z) <= floor_band_m) * np.uint8(Ground.FLOOR)
        is_sunken = z < -floor_band_m - 0.04
        if np.count_nonzero(is_sunken) > 1:
            is_drop = has_similar_neighbour(np.where(is_sunken, depth_m, np.nan), tolerance_m)
            # The top of a stairwell's far wall passes for floor, which would be recorded over the well.
            self._ground[filter_max(is_drop.view(np.uint8), _DROP_RIM_PX, 0).view(bool)] = Ground.UNSEEN
            self._ground[is_drop] = Ground.DROP
        edge_px = round(_EDGE_FRACTION * raw_m.shape[1])
        inner = np.s_[:, edge_px : raw_m.shape[1] - edge_px]
        self._is_wide_hole = np.zeros_like(self._is_hole)
        self._is_wide_hole[inner] = find_wide_holes(self._is_hole[inner])
        self._is_invalid_column = self._is_hole.mean(axis=0) >= _FULL_HEIGHT_FRACTION
        if self._is_wide_hole.any():  # one above an obstacle, or of the image's whole height, is not a void
            is_above_obstacle = np.logical_or.accumulate((is_obstacle & (range_m > _OWN_RANGE_M))[::-1])[::-1]
            self._ground[self._is_wide_hole & ~is_above_obstacle & ~self._is_invalid_column] = Ground.VOID

        is_empty = (raw_m == np.inf) & has_returned
        self._is_unreturned = self._is_hole & ~is_empty
        # How far each ray is known to be empty. Beside a hole that is 0 for erasing, so nothing is erased.
        ray_depth_m = np.where(self._is_hole, is_empty * np.float32(_FAR_M), raw_m)
        self._erasing_depth_m = filter_min(ray_depth_m, 3, 0)
        # A hole of a pixel or two takes the depth of its nearest neighbour.
        self._valid_depth_m = np.where(self._is_hole, np.float32(_FAR_M), raw_m)
        filled_m = filter_min(self._valid_depth_m, 3, _FAR_M)
        is_filled = self._is_unreturned & ~self._is_too_near & (filled_m < _FAR_M)
        self._free_depth_m = np.where(is_filled, filled_m, ray_depth_m)

    def supersedes(self, points: Floats) -> Mask:
        depth_m, pixels, is_inside = self._project_points(points)
        is_as_close = depth_m < np.maximum(points[:, 3] + 0.5, 1.0)  # from afar, thin things vanish
        slack_m = 0.04 * depth_m + 4 * _NOISE_PER_M * depth_m**2
        return is_inside & is_as_close & (depth_m < self._erasing_depth_m[pixels] + slack_m)

    @property
    def has_large_holes(self) -> bool:
        return bool(self._is_wide_hole.any() or self._is_too_near.any())

    def explain_holes(self, obstacles: Floats) -> None:
        """Near obstacles leave holes, on them and in their stereo shadow, that say nothing of the floor."""
        is_explained = self._find_columns(obstacles, _SHADOWING_M, WIDE_HOLE_PX)
        self._ground[(self._ground == Ground.VOID) & is_explained] = Ground.UNSEEN

    def explain_own_shadow(self, footprint: Footprint) -> None:
        """The robot's base casts a stereo shadow on the floor beside it, which is no void."""
        points = placed(self._cloud[:2, self._is_surface].T, self.mount.pose)
        is_own = np.zeros(self._is_surface.shape, np.uint8)
        is_own[self._is_surface] = footprint.gaps_m(points) < 0
        is_shadow = filter_max(is_own, 3 * WIDE_HOLE_PX, 0).view(bool)
        self._ground[is_shadow & (self._ground == Ground.VOID)] = Ground.UNSEEN
        self._is_wide_hole &= ~is_shadow

    def get_too_near_points(self, obstacles: Floats) -> Floats:
        """x and y along the rays that an object inside the minimum range may block.

        Those are pixels of -inf, and wide holes of the image's full height that `obstacles` do not explain.
        """
        height = len(self._is_hole)
        is_lost = self._is_unreturned & self._is_wide_hole
        is_suspect = self._is_invalid_column & (is_lost.mean(axis=0) >= _FULL_HEIGHT_FRACTION)
        if self._is_unreturned[height // 2 :].mean() > 0.8:  # a covered lens, with a gap at the top
            is_suspect = is_lost.any(axis=0)
        if is_suspect.any():
            is_suspect &= ~self._find_columns(obstacles, self._min_range_m + 0.1, 2 * WIDE_HOLE_PX)
        # The depths pass the minimum range, which may end inside the body or be understated.
        depths_m = np.arange(RAY_SAMPLE_M, self._min_range_m + 0.3, RAY_SAMPLE_M)
        rays = self._rays[:, round(min(max(self.image.cy, 0), height - 1)), is_suspect, None] * depths_m
        near_depths_m = np.arange(self._min_range_m, 0, -RAY_SAMPLE_M)
        near_rays = self._rays[:, ::3, ::3][:, self._is_too_near[::3, ::3], None] * near_depths_m
        points = self._level_from_camera @ np.hstack([rays.reshape(3, -1), near_rays.reshape(3, -1)])
        return placed(points[:2].T, self.mount.pose)

    def find_in_sector(self, cells: Floats) -> Mask:
        """A quick test that keeps all of `cells` that may be in view, at any height below the camera."""
        x, y = seen_from(cells, self.mount.pose).T
        image, height_m, pitch_rad = self.image, self.mount.height_m, self.mount.pitch_down_rad
        half_tangent = (max(image.cx, self._is_hole.shape[1] - image.cx) + 4) / image.fx
        return np.abs(y) < half_tangent * (x * math.cos(pitch_rad) + height_m * max(math.sin(pitch_rad), 0.1))

    def observe_cells(self, cells: Floats, footprint: Footprint) -> tuple[NDArray[np.uint8], Mask]:
        """For each of `cells`, the floor's `Ground` class, and whether a low ray has passed over it."""
        x, y = seen_from(cells, self.mount.pose).T
        _, pixels, is_inside = self._project(x, y, np.zeros_like(x))
        ground = self._ground[pixels] * is_inside
        ray_height_m = np.maximum(self._get_lowest_height_m(x, y), _MIN_RAY_HEIGHT_M)
        is_free = self._is_seen_through(x, y, ray_height_m) & (ray_height_m <= _MAX_RAY_HEIGHT_M)

        # The robot's own base hides the floor around it from a head that looks down: use higher rays there.
        hidden = np.flatnonzero(is_inside & ~is_free & (x**2 + y**2 < (2 * footprint.radius_m) ** 2))
        if len(hidden):
            occluders = placed(self._cloud[:2, pixels[0][hidden], pixels[1][hidden]].T, self.mount.pose)
            hidden = hidden[~(footprint.gaps_m(occluders) > 0.04) & ~self._is_wide_hole[pixels][hidden]]
            for fraction in (0.3, 0.6) if len(hidden) else ():
                heights_m = np.full(len(hidden), fraction * self.mount.height_m)
                is_free[hidden] |= self._is_seen_through(x[hidden], y[hidden], heights_m)
        ground[(ground == Ground.FLOOR) & ~is_free] = Ground.UNSEEN  # the foot of a wall passes for floor
        return ground, is_free

    def get_blind_distance_m(self, half_width_m: float) -> float:
        """How far ahead of the camera its low rays begin to cover a lane of that half width.

        Infinite if the lowest rays do not return, so that nothing is known of the nearer part.
        """
        width = self._is_hole.shape[1]
        edge_px = round(_EDGE_FRACTION * width)
        if self._is_wide_hole[-1].any():
            return math.inf
        x = np.arange(RAY_SAMPLE_M, REACH_M, RAY_SAMPLE_M / 2)
        is_covered = np.ones(len(x), bool)
        for y in (np.full_like(x, -half_width_m), np.full_like(x, half_width_m)):
            heights_m = np.maximum(self._get_lowest_height_m(x, y), _MIN_RAY_HEIGHT_M)
            _, (_, columns), is_inside = self._project(x, y, heights_m)
            is_covered &= is_inside & (heights_m <= _MAX_RAY_HEIGHT_M - 0.02)
            is_covered &= (columns >= edge_px) & (columns < width - edge_px)
        return float(x[is_covered].min(initial=math.inf))

    def get_cropped_tops(self, max_height_m: float) -> Floats:
        """x and y where a level surface, such as a table top, leaves the view at the image's bottom edge."""
        (x, y, z), (upper_x, upper_y, upper_z) = self._cloud[:, -1], self._cloud[:, -6]
        is_level = (z - upper_z) ** 2 < 0.1 * ((x - upper_x) ** 2 + (y - upper_y) ** 2)
        is_top = self._is_surface[-1] & is_level & (z < max_height_m) & (x < REACH_M)
        return placed(np.array([x[is_top], y[is_top]]).T, self.mount.pose)

    def sample_surfaces(self) -> Floats:
        is_sample = self._is_surface[::3, ::3] & (self.image.depth_m[::3, ::3] < 2 * REACH_M)
        return placed(self._cloud[:, ::3, ::3][:, is_sample].T, self.mount.pose)

    def match_surfaces(self, points: Floats) -> tuple[Mask, Mask]:
        depth_m, pixels, is_inside = self._project_points(points)
        (min_depth_m, max_depth_m), tolerance_m = self._depth_bounds_m, 0.03 + _NOISE_PER_M * depth_m**2
        is_in_view = is_inside & (depth_m > self._min_range_m + 0.05)
        is_match = (min_depth_m[pixels] - tolerance_m < depth_m) & (
            depth_m < max_depth_m[pixels] + tolerance_m
        )
        return is_in_view, is_in_view & is_match

    @cached_property
    def _depth_bounds_m(self) -> tuple[Floats, Floats]:
        return filter_min(self._valid_depth_m, 7, _FAR_M), filter_max(
            self._valid_depth_m * ~self._is_hole, 7, 0
        )

    def _get_lowest_height_m(self, x: Floats, y: Floats) -> Floats:
        """Where the vertical line through each point crosses the image's last full row."""
        forward, _, up = self._level_from_camera.T
        normal = up + (len(self._is_hole) - 1.5 - self.image.cy) / self.image.fy * forward
        if normal[2] < 0.01:  # the camera sees the floor directly below it
            return np.zeros_like(x)
        return self.mount.height_m - (normal[0] * x + normal[1] * y) / normal[2]

    def _is_seen_through(self, x: Floats, y: Floats, z: Floats) -> Mask:
        depth_m, pixels, is_inside = self._project(x, y, z, row_offset_px=-0.5)  # the ray just above
        return is_inside & (depth_m < self._free_depth_m[pixels])

    def _find_columns(self, points: Floats, max_depth_m: float, spread_px: int) -> Mask:
        """The columns within `spread_px` of one that shows any of `points` nearer than `max_depth_m`."""
        depth_m, (_, columns), is_inside = self._project_points(points)
        counts = np.bincount(columns[is_inside & (depth_m < max_depth_m)], minlength=self._is_hole.shape[1])
        return np.convolve(counts, np.ones(2 * spread_px + 1))[spread_px:-spread_px] > 0

    def _set_mount(self, mount: Mount, tilt: Floats) -> None:
        pitch, roll = float(mount.pitch_down_rad + tilt[0]), float(mount.roll_rad - tilt[1])
        cos_p, sin_p, cos_r, sin_r = math.cos(pitch), math.sin(pitch), math.cos(roll), math.sin(roll)
        pitched = np.array([[cos_p, 0, sin_p], [0, 1, 0], [-sin_p, 0, cos_p]])
        self._level_from_camera = np.array([[1, 0, 0], [0, cos_r, -sin_r], [0, sin_r, cos_r]]) @ pitched
        self.mount = Mount(mount.pose, float(mount.height_m - tilt[2]), pitch, roll)

    def _make_cloud(self, depth_m: Floats) -> Floats:
        """x, y and z of each pixel, from the floor below the camera."""
        rays = self._level_from_camera.astype(np.float32) @ self._rays.reshape(3, -1)
        cloud = rays.reshape(self._rays.shape) * depth_m
        cloud[2] += self.mount.height_m
        return cloud

    def _project_points(self, points: Floats) -> tuple[Floats, Pixels, Mask]:
        x, y = seen_from(points[:, :2], self.mount.pose).T
        return self._project(x, y, points[:, 2])

    def _project(
        self, x: Floats, y: Floats, z: Floats, row_offset_px: float = 0.0
    ) -> tuple[Floats, Pixels, Mask]:
        """The depth, pixel and visibility of points given from the floor below the camera."""
        image, (height, width) = self.image, self._is_hole.shape
        points = np.array([x, y, z - self.mount.height_m], np.float32)
        forward, left, up = self._level_from_camera.T.astype(np.float32) @ points
        depth_m = np.maximum(forward, 1e-3)
        u = np.rint(image.cx - image.fx * left / depth_m)
        v = np.rint(image.cy + row_offset_px - image.fy * up / depth_m)
        is_inside = (forward > 1e-3) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
        return depth_m, ((v * is_inside).astype(np.intp), (u * is_inside).astype(np.intp)), is_inside


@lru_cache(maxsize=8)
def _make_rays(shape: tuple[int, int], fx: float, fy: float, cx: float, cy: float) -> Floats:
    """Forward, left and up for each pixel, at a depth of 1."""
    rows, columns = np.indices(shape)
    return np.array([np.ones(shape), (cx - columns) / fx, (cy - rows) / fy], np.float32)
