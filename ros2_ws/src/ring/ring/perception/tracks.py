"""Accumulates detections of one phrase into object tracks in the odometry frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logit

from ring.perception.camera import ColorCamera
from ring.perception.detection import Detection
from ring.perception.position import ObjectMeasurement, RangeProjection
from ring.sensing.ranges import Floats

MAX_TRACK_COUNT = 64
# Evidence is in log odds. A detection at the detector's threshold adds `_THRESHOLD_EVIDENCE`.
_THRESHOLD_EVIDENCE, _MAX_VIEW_EVIDENCE, _MISS_EVIDENCE = 0.3, 3.0, -1.2
_CANDIDATE_EVIDENCE, _CONFIRMED_EVIDENCE = 0.0, 3.0
# A look-alike fools the detector in every view, so older views are discounted and the sum is bounded.
_VIEW_DISCOUNT = 0.8
_MIN_BASELINE_M, _MIN_ROTATION_RAD = 0.15, math.radians(10)  # between views that count separately
_MIN_CONFIRMED_CONFIDENCE, _MAX_CONFIRMATION_RANGE_M = 0.6, 3.0
_MIN_DETECTABLE_RAD = 0.05
_MAX_AGE_M = 40.0  # of driving, after which odometry drift makes a position useless


@dataclass(eq=False)
class ObjectTrack:
    measurement: ObjectMeasurement  # the weighted mean of its measurements
    evidence: float = 0.0
    confidences: list[float] = field(default_factory=list)  # of the latest distinct views that detected it
    detection: Detection | None = None  # in the latest processed image
    min_range_m: float = math.inf  # from which it was detected
    is_rejected: bool = False
    updated_at_m: float = 0.0  # odometer
    weight: float = 0.0
    last_camera: ColorCamera | None = None

    @property
    def position_m(self) -> Floats:
        return self.measurement.position_m

    @property
    def size_m(self) -> float:
        return max(self.measurement.width_m, self.measurement.height_m)

    @property
    def confidence(self) -> float:
        """The mean of its three best detections."""
        return float(np.mean(sorted(self.confidences)[-3:]))

    @property
    def is_candidate(self) -> bool:
        return not self.is_rejected and self.evidence >= _CANDIDATE_EVIDENCE

    @property
    def is_confirmed(self) -> bool:
        return not self.is_rejected and self.has_sufficient_evidence

    @property
    def has_sufficient_evidence(self) -> bool:
        return (
            self.evidence >= _CONFIRMED_EVIDENCE
            and len(self.confidences) >= 2
            and self.confidence >= _MIN_CONFIRMED_CONFIDENCE
            and self.min_range_m <= _MAX_CONFIRMATION_RANGE_M
        )

    def get_visible_fraction(self, projection: RangeProjection) -> float:
        """How much of the track's extent lies in the image. Zero if it is occluded."""
        camera, measurement = projection.camera, self.measurement
        (u,), (v,), (depth_m,) = camera.project(self.position_m[None])
        if depth_m < 0.05 or projection.is_occluded(self.position_m, self.size_m / 2):
            return 0.0
        fraction = 1.0
        sizes_m = measurement.width_m, measurement.height_m
        for center, size_m, tangent in zip((u, v), sizes_m, camera.half_tangents, strict=True):
            half = max(size_m, 0.02) / (4 * depth_m * tangent)
            fraction *= max(min(center + half, 1) - max(center - half, 0), 0) / (2 * half)
        return fraction

    def add_measurement(self, measurement: ObjectMeasurement) -> None:
        old, weight = self.measurement, measurement.error_m**-2
        self.weight = _VIEW_DISCOUNT * self.weight + weight
        gain = weight / self.weight
        # A box that the image border cuts is too small, so the extent shrinks more slowly than it grows.
        width_m, height_m = (
            before + gain * (after - before) * (1.0 if after > before else 0.3)
            for before, after in ((old.width_m, measurement.width_m), (old.height_m, measurement.height_m))
        )
        self.measurement = ObjectMeasurement(
            old.position_m + gain * (measurement.position_m - old.position_m),
            width_m,
            height_m,
            old.range_m + gain * (measurement.range_m - old.range_m),
            old.has_range_reading or measurement.has_range_reading,
        )
        self.min_range_m = min(self.min_range_m, measurement.range_m)

    def add_evidence(self, evidence: float, weight: float, camera: ColorCamera) -> bool:
        """Returns false, and adds nothing, if `camera` repeats the last view that counted."""
        if last := self.last_camera:
            baseline_m = math.dist(last.pose.position_m, camera.pose.position_m)
            cosine = last.pose.odometry_from_camera[:, 0] @ camera.pose.odometry_from_camera[:, 0]
            if baseline_m < _MIN_BASELINE_M and cosine > math.cos(_MIN_ROTATION_RAD):
                return False
        self.evidence += weight * (evidence - (1 - _VIEW_DISCOUNT) * self.evidence)
        self.last_camera = camera
        return True


class ObjectTracker:
    def __init__(self, detector_threshold: float) -> None:
        self._evidence_offset = _THRESHOLD_EVIDENCE - float(logit(detector_threshold))
        self.tracks: list[ObjectTrack] = []

    def update(self, detections: Sequence[Detection], projection: RangeProjection, odometer_m: float) -> None:
        """`detections` are all that the detector returned for one image, by descending confidence."""
        self.tracks = [track for track in self.tracks if odometer_m - track.updated_at_m < _MAX_AGE_M]
        for track in self.tracks:
            track.detection = None
        for detection in detections:
            evidence = float(logit(detection.confidence)) + self._evidence_offset
            measurement = projection.locate(detection)
            match = self._associate(detection, measurement, projection.camera)
            if match is None and evidence >= _CANDIDATE_EVIDENCE:
                self.tracks.append(match := ObjectTrack(measurement))
            if match is None or match.detection:
                continue
            match.detection, match.updated_at_m = detection, odometer_m
            # A weak detection of a partly visible or distant object says little against it.
            weight = 1.0 if evidence > 0 else self._get_miss_weight(match, projection)
            had_sufficient_evidence = match.has_sufficient_evidence
            match.add_measurement(measurement)
            evidence = min(max(evidence, _MISS_EVIDENCE), _MAX_VIEW_EVIDENCE)
            if match.add_evidence(evidence, weight, projection.camera):
                match.confidences = [*match.confidences[-9:], detection.confidence]
            # A rejected look-alike must not absorb the true object beside it.
            if match.has_sufficient_evidence and not had_sufficient_evidence:
                match.is_rejected = False
        for track in self.tracks:
            if not track.detection and (weight := self._get_miss_weight(track, projection)):
                track.add_evidence(_MISS_EVIDENCE, weight, projection.camera)
        self.tracks.sort(key=lambda track: (not track.is_rejected, -track.evidence))
        del self.tracks[MAX_TRACK_COUNT:]

    def _associate(
        self, detection: Detection, measurement: ObjectMeasurement, camera: ColorCamera
    ) -> ObjectTrack | None:
        """The nearest track within its gate. Range errors widen the gate only along the line of sight."""
        left, top, right, bottom = detection.box

        def get_normalized_distance(track: ObjectTrack) -> float:
            gate_m = 0.2 + 0.35 * (track.size_m + max(measurement.width_m, measurement.height_m))
            (u,), (v,), _ = camera.project(track.position_m[None])
            if left - 0.03 <= u <= right + 0.03 and top - 0.03 <= v <= bottom + 0.03:
                gate_m += 2 * math.hypot(track.measurement.error_m, measurement.error_m)
            return math.dist(track.position_m, measurement.position_m) / gate_m

        nearest = min(self.tracks, key=get_normalized_distance, default=None)
        return nearest if nearest and get_normalized_distance(nearest) <= 1 else None

    @staticmethod
    def _get_miss_weight(track: ObjectTrack, projection: RangeProjection) -> float:
        """How surely the detector would have found the track in this image, from 0 to 1."""
        range_m = max(math.dist(track.position_m, projection.camera.pose.position_m), 0.1)
        resolution = min(track.size_m / range_m / _MIN_DETECTABLE_RAD, 1.0) ** 2
        return resolution * max(2 * track.get_visible_fraction(projection) - 1, 0.0)
