"""Keeps the result of each range sensor's comparison with the profile."""

import math
import posixpath

from ring.calibration.checks import Comparison, check_body_height, compare_floor, compare_laser
from ring.calibration.robot_description import find_link_pose
from ring.motion.guard.head import Gaze
from ring.robots import Profile
from ring.sensing.ranges import DepthImage

_MIN_PERIOD_S = 0.3  # between floor fits
_CONFIRMATION_COUNT = 3  # of mismatches in a search, where a head may start to move during an image


class MountMonitor:
    """A mount is rigid: once it has matched the profile, no later ramp or platform counts against it."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._gaze: Gaze | None = None
        self._floors: dict[int, Comparison] = {}
        self._lasers: dict[int, Comparison] = {}
        self._fit_stamps_s = [-math.inf] * len(profile.guard.depth)
        self._mismatch_counts = [0] * len(profile.guard.depth)
        self._laser_frames: dict[int, str] = {}
        self._urdf = ""

    @property
    def fault(self) -> str:
        mismatches = (comparison.mismatch for comparison in self._comparisons if comparison.is_conclusive)
        return next(filter(None, mismatches), "") or check_body_height(self._profile)

    @property
    def warnings(self) -> list[str]:
        return [comparison.mismatch for comparison in self._comparisons if not comparison.is_conclusive]

    @property
    def measured(self) -> dict[str, float]:
        return {
            name: value for comparison in self._comparisons for name, value in comparison.measured.items()
        }

    @property
    def _comparisons(self) -> list[Comparison]:
        return [*self._floors.values(), *self._lasers.values()]

    def set_gaze(self, gaze: Gaze) -> None:
        self._gaze = gaze

    def set_urdf(self, urdf: str) -> None:
        self._urdf = urdf
        for index in self._laser_frames:
            self._check_laser(index)

    def set_laser_frame(self, index: int, frame: str) -> None:
        if self._laser_frames.get(index) != frame:
            self._laser_frames[index] = frame
            self._check_laser(index)

    def add_depth(self, index: int, image: DepthImage, is_searching: bool) -> None:
        """Takes an image from `guard.depth[index]`, with the base and the head at rest."""
        previous = self._floors.get(index)
        if (previous and not previous.mismatch) or abs(
            image.stamp_s - self._fit_stamps_s[index]
        ) < _MIN_PERIOD_S:
            return
        self._fit_stamps_s[index] = image.stamp_s
        gaze = self._gaze if self._profile.guard.depth[index].camera == 0 else None
        comparison = compare_floor(self._profile, index, image, gaze)
        if comparison is None:
            return
        if comparison.mismatch:
            self._mismatch_counts[index] += comparison.is_conclusive
            is_confirmed = not is_searching or self._mismatch_counts[index] >= _CONFIRMATION_COUNT
            comparison = comparison._replace(is_conclusive=comparison.is_conclusive and is_confirmed)
            # The first message stands, so that measurement noise does not change the status.
            if previous and previous.is_conclusive >= comparison.is_conclusive:
                return
        self._floors[index] = comparison

    def _check_laser(self, index: int) -> None:
        base, frame = self._profile.base, self._laser_frames[index]
        pose = find_link_pose(self._urdf, frame, base.frame, base.frame_height_m)
        # A scan in the base's own frame was transformed by a filter, and does not show the laser's plane.
        if pose and posixpath.basename(frame) not in (
            posixpath.basename(base.frame),
            "base_link",
            "base_footprint",
        ):
            self._lasers[index] = compare_laser(self._profile, index, pose)
