"""Runs the detector on views that have changed, tracks its detections and approaches the best track."""

import math

from ring.mapping.navigator import Navigator
from ring.mission.approach import MAX_STOP_RANGE_M, TargetApproach
from ring.mission.observation import RgbImage, Target
from ring.motion.actions import DONE
from ring.motion.pose import Pose, wrap_angle
from ring.perception.detection import Box, Detection, ObjectDetector
from ring.perception.position import RangeProjection
from ring.perception.tracks import ObjectTrack, ObjectTracker

# The change of view that triggers a detection, as a translation and a rotation.
_SEARCH_INTERVAL = 0.55, math.radians(20)
_INSPECTION_INTERVAL = 0.15, math.radians(10)
_INSPECTION_RANGE_M = 3.0
_POLICY_DONE_EVIDENCE = 0.5
_EVIDENCE_PER_M = 0.15  # how much more evidence a track needs to be preferred from a metre further away


class Verifier:
    def __init__(
        self, detector: ObjectDetector, phrase: str, navigator: Navigator, pivot_ahead_m: float
    ) -> None:
        self._detector, self._phrase, self._navigator = detector, phrase, navigator
        self._pivot_ahead_m = pivot_ahead_m
        self._tracker = ObjectTracker(detector.threshold)
        self._approach: TargetApproach | None = None
        self._detected_at: Pose | None = None
        self._start: Pose | None = None
        self._detection_images: dict[ObjectTrack, tuple[RgbImage, Box]] = {}
        self._tracks_with_policy_done: set[ObjectTrack] = set()

    def update(
        self, image: RgbImage, projection: RangeProjection, is_policy_done: bool
    ) -> list[Detection] | None:
        """Returns the image's detections, or None if its view has changed too little to be processed."""
        navigator, tracker, approach = self._navigator, self._tracker, self._approach
        self._start = self._start or navigator.pose
        is_inspecting = (
            approach and not approach.track.is_confirmed and approach.range_m < _INSPECTION_RANGE_M
        )
        translation_m, rotation_rad = (
            _INSPECTION_INTERVAL if is_inspecting or is_policy_done else _SEARCH_INTERVAL
        )
        moved = navigator.pose.relative_to(self._detected_at) if self._detected_at else Pose(math.inf)
        detections = None
        if math.hypot(moved.x, moved.y) >= translation_m or abs(moved.yaw) >= rotation_rad:
            detections, self._detected_at = self._detector.detect(image, [self._phrase]), navigator.pose
            tracker.update(detections, projection, navigator.odometer_m)
            for track in tracker.tracks:
                if track.detection:
                    self._detection_images[track] = image, track.detection.box
            # Only a candidate can become the target, and it cannot become one without a new detection.
            self._detection_images = {
                track: self._detection_images[track] for track in tracker.tracks if track.is_candidate
            }
            self._tracks_with_policy_done.intersection_update(tracker.tracks)
        for track in self._detection_images if is_policy_done else ():
            if (
                track.detection
                and track not in self._tracks_with_policy_done
                and self._get_range_m(track) <= MAX_STOP_RANGE_M
            ):
                track.evidence += _POLICY_DONE_EVIDENCE
                self._tracks_with_policy_done.add(track)
        return detections

    def select_action(self, projection: RangeProjection) -> tuple[str, str] | None:
        """An action and its reason, or None if no track is worth approaching."""
        while track := self._select_track():
            if not self._approach or self._approach.track is not track:
                self._approach = TargetApproach(self._navigator, track, self._pivot_ahead_m)
            if action := self._approach.select_action(projection):
                if action == DONE:
                    return action, f"the {self._phrase} is confirmed and in range"
                kind = "approaching the" if track.is_confirmed else "inspecting a possible"
                return action, f"{kind} {self._phrase}, {self._approach.range_m:.1f} m away"
        self._approach = None
        return None

    @property
    def has_unreachable_target(self) -> bool:
        return any(track.is_rejected and track.has_sufficient_evidence for track in self._tracker.tracks)

    @property
    def target_image(self) -> RgbImage | None:
        return self._detection_images[self._approach.track][0] if self._approach else None

    def get_target(self) -> Target | None:
        if not (self._approach and self._start):
            return None
        track, pose = self._approach.track, self._navigator.pose
        x_m, y_m, z_m = track.position_m.tolist()
        return Target(
            self._phrase,
            track.is_confirmed,
            track.confidence,
            (x_m, y_m, z_m) if track.measurement.has_range_reading else None,
            self._approach.range_m,
            math.degrees(wrap_angle(math.atan2(y_m - pose.y, x_m - pose.x) - pose.yaw)),
            math.dist((x_m, y_m), self._start[:2]),
            self._detection_images[track][1],
        )

    def _select_track(self) -> ObjectTrack | None:
        current = self._approach.track if self._approach else None

        def get_priority(track: ObjectTrack) -> tuple[bool, bool, float]:
            return (
                track.is_confirmed,
                track is current,
                track.evidence - _EVIDENCE_PER_M * self._get_range_m(track),
            )

        return max(
            (track for track in self._detection_images if track.is_candidate), key=get_priority, default=None
        )

    def _get_range_m(self, track: ObjectTrack) -> float:
        return math.dist(track.position_m[:2], self._navigator.pose[:2])
