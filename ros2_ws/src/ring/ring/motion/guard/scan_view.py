"""What one laser scan says of the space round the robot, in the pivot's frame."""

import math

import numpy as np

from ring.motion.guard.memory import KEPT_M
from ring.motion.guard.mounts import Mount
from ring.motion.guard.shape import Footprint, placed, seen_from
from ring.motion.guard.views import RAY_SAMPLE_M, REACH_M, Mask
from ring.sensing.ranges import Floats, Scan

_MATCH_WINDOW_RAD = math.radians(3)
_MIXED_BEAM_RAD = math.radians(2)
_MAX_SAMPLE_COUNT = 360


class BeamHistory:
    """Which directions have returned a range. Only there does +inf mean empty space (REP 117)."""

    def __init__(self) -> None:
        self._return_odometer_m = np.full(360, -np.inf)  # for each degree
        self._had_return = np.zeros(360, bool)  # in the previous scan

    def validate_scan(self, scan: Scan, odometer_m: float) -> Scan:
        """Record the returns of `scan`, and replace +inf by NaN where none came in the last `KEPT_M`."""
        degrees = np.rint(np.degrees(scan.angles_rad)).astype(np.intp) % 360
        has_return = np.zeros(360, bool)
        has_return[degrees[np.isfinite(scan.ranges_m)]] = True
        is_lost = self._had_return & ~has_return
        if is_lost[degrees].mean() > 0.5:  # half of a room does not vanish at once: the laser has failed
            self._return_odometer_m[is_lost] = -np.inf
        self._return_odometer_m[has_return], self._had_return = odometer_m, has_return
        is_blind = (scan.ranges_m == np.inf) & (odometer_m - self._return_odometer_m[degrees] >= KEPT_M)
        return scan._replace(ranges_m=np.where(is_blind, np.nan, scan.ranges_m))


class ScanView:
    """A level slice. `scan` has been through `BeamHistory`, so +inf is empty space."""

    def __init__(self, scan: Scan, mount: Mount, footprint: Footprint) -> None:
        self._scan, self._mount, self._sign = scan, mount, math.copysign(1, math.cos(mount.roll_rad))
        self.stamp_s, self._angles_rad = scan.stamp_s, self._sign * scan.angles_rad
        self._is_too_near = scan.ranges_m == -np.inf
        ranges_m = np.where(self._is_too_near, scan.min_range_m, scan.ranges_m)
        is_near = ranges_m < REACH_M
        self.points = self._make_points(ranges_m[is_near], self._angles_rad[is_near])
        if (is_own := footprint.gaps_m(self.points) < 0).any():
            # A beam that grazes the robot's own structure returns a range between that and the background.
            own_counts, half_width = np.zeros(len(ranges_m)), self._count_beams(_MIXED_BEAM_RAD)
            own_counts[is_near] = is_own
            own_counts = np.convolve(own_counts, np.ones(2 * half_width + 1))[half_width:-half_width]
            self.points = self.points[own_counts[is_near] == 0]
        # The least of each beam and its two neighbours. The last entry is for directions outside the scan.
        beams_m = np.concatenate([scan.ranges_m[:1], scan.ranges_m, scan.ranges_m[-1:]])
        before_m, middle_m, after_m = beams_m[:-2], beams_m[1:-1], beams_m[2:]
        self._erasing_range_m = np.append(np.minimum(np.minimum(before_m, after_m), middle_m), np.nan)
        self._free_range_m = np.append(np.fmin(np.fmin(before_m, after_m), middle_m), np.nan)

    def get_too_near_points(self) -> Floats:
        """x and y along each beam that reported -inf, up to the minimum range."""
        ranges_m, angles_rad = np.meshgrid(
            np.arange(self._scan.min_range_m, 0, -RAY_SAMPLE_M), self._angles_rad[self._is_too_near]
        )
        return self._make_points(ranges_m.ravel(), angles_rad.ravel())[:, :2]

    def supersedes(self, points: Floats) -> Mask:
        range_m, beams = self._project(points)
        is_measurable = (range_m > self._scan.min_range_m + 0.02) | np.isfinite(self._erasing_range_m[beams])
        is_as_close = range_m < np.maximum(points[:, 3] + 0.5, 1.0)
        return is_measurable & is_as_close & (range_m < self._erasing_range_m[beams] + 0.05)

    def find_free(self, cells: Floats) -> Mask:
        """The `cells` that a beam has crossed."""
        range_m, beams = self._project(cells)
        free_range_m = self._free_range_m[beams]
        # Many drivers also send +inf for an object inside the minimum range.
        return (range_m < free_range_m) & ((range_m > self._scan.min_range_m) | (free_range_m < np.inf))

    def sample_surfaces(self) -> Floats:
        beams = np.flatnonzero(np.isfinite(self._scan.ranges_m))
        beams = beams[:: len(beams) // _MAX_SAMPLE_COUNT + 1]
        return self._make_points(self._scan.ranges_m[beams], self._angles_rad[beams])[:, :3]

    def match_surfaces(self, points: Floats) -> tuple[Mask, Mask]:
        range_m, beams = self._project(points)
        ranges_m, half_width = self._scan.ranges_m, self._count_beams(_MATCH_WINDOW_RAD)
        window_m = ranges_m.take(beams + np.arange(-half_width, half_width + 1)[:, None], mode="clip")
        tolerance_m, is_in_view = 0.03 + 0.01 * range_m, ~np.isnan(self._free_range_m[beams])
        min_range_m, max_range_m = np.fmin.reduce(window_m), np.fmax.reduce(window_m)
        is_match = (min_range_m - tolerance_m < range_m) & (range_m < max_range_m + tolerance_m)
        return is_in_view, is_in_view & is_match

    def _count_beams(self, angle_rad: float) -> int:
        return min(math.ceil(angle_rad / abs(self._scan.increment_rad)), _MAX_SAMPLE_COUNT)

    def _make_points(self, ranges_m: Floats, angles_rad: Floats) -> Floats:
        heights_m = np.full_like(ranges_m, self._mount.height_m)
        columns = [ranges_m * np.cos(angles_rad), ranges_m * np.sin(angles_rad), heights_m, ranges_m]
        return placed(np.stack(columns, axis=1), self._mount.pose)

    def _project(self, points: Floats) -> tuple[Floats, np.ndarray]:
        """Each point's range, and the index of its beam: the beam count if it is outside the scan."""
        scan, (x, y) = self._scan, seen_from(points[:, :2], self._mount.pose).T.astype(np.float32)
        beams = (self._sign * np.arctan2(y, x) - scan.first_rad) / scan.increment_rad + 0.5
        beams_per_turn = math.tau / abs(scan.increment_rad)
        beams -= beams_per_turn * np.floor(beams / beams_per_turn)
        return np.sqrt(x**2 + y**2), np.minimum(beams.astype(np.intp), len(scan.ranges_m))
