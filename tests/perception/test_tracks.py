import math

import pytest
from perception.scenes import detect_box, make_projection

from ring.motion.pose import Pose
from ring.perception.tracks import MAX_TRACK_COUNT, ObjectTracker

CENTER_M, SIZE_M, THRESHOLD = (3.0, 0.0, 0.7), 0.3, 0.5


def observe(tracker, pose, confidence, center_m=CENTER_M, odometer_m=0.0):
    projection = make_projection(pose, center_m, SIZE_M)
    detections = [detect_box(projection.camera, center_m, SIZE_M, confidence)] if confidence else []
    tracker.update(detections, projection, odometer_m)


def test_views_from_different_poses_confirm_one_track():
    tracker = ObjectTracker(THRESHOLD)
    for pose in (Pose(), Pose(0.5, 0.6, -0.2), Pose(1.2, -0.5, 0.3)):
        observe(tracker, pose, 0.9)
    (track,) = tracker.tracks
    assert track.is_confirmed
    assert math.dist(track.position_m, CENTER_M) < 0.05


def test_repeated_view_does_not_confirm():
    tracker = ObjectTracker(THRESHOLD)
    for _ in range(10):
        observe(tracker, Pose(1.0), 0.99)
    assert tracker.tracks[0].is_candidate and not tracker.tracks[0].is_confirmed


def test_weak_detections_never_confirm():
    tracker = ObjectTracker(THRESHOLD)
    for index in range(40):
        observe(tracker, Pose(1.0, 0.3 * (index % 2)), 0.3)
    assert not any(track.is_confirmed for track in tracker.tracks)


@pytest.mark.parametrize(("yaw_rad", "is_candidate"), [(0.0, False), (math.pi, True)])
def test_miss_counts_only_when_track_is_in_view(yaw_rad, is_candidate):
    tracker = ObjectTracker(THRESHOLD)
    observe(tracker, Pose(), 0.7)
    for index in range(5):
        observe(tracker, Pose(0.4 + 0.2 * index, 0.0, yaw_rad), None)
    assert tracker.tracks[0].is_candidate == is_candidate


def test_miss_does_not_count_when_track_is_occluded():
    tracker = ObjectTracker(THRESHOLD)
    observe(tracker, Pose(), 0.7)
    for index in range(5):
        tracker.update([], make_projection(Pose(0.2 * index), (1.5, 0.0, 0.75), 0.8), 0.0)
    assert tracker.tracks[0].is_candidate


def test_rejected_track_absorbs_later_detections():
    tracker = ObjectTracker(THRESHOLD)
    observe(tracker, Pose(), 0.6)
    tracker.tracks[0].is_rejected = True
    observe(tracker, Pose(1.0), 0.6)
    assert [track.is_candidate for track in tracker.tracks] == [False]


def test_rejected_track_returns_once_evidence_confirms_it():
    tracker = ObjectTracker(THRESHOLD)
    observe(tracker, Pose(), 0.6)
    tracker.tracks[0].is_rejected = True
    for x_m in (0.5, 1.0):
        observe(tracker, Pose(x_m), 0.95)
    assert [track.is_confirmed for track in tracker.tracks] == [True]


def test_track_expires_with_distance_driven():
    tracker = ObjectTracker(THRESHOLD)
    observe(tracker, Pose(), 0.9)
    observe(tracker, Pose(yaw=math.pi), None, odometer_m=100.0)
    assert not tracker.tracks


def test_track_count_is_bounded():
    tracker = ObjectTracker(THRESHOLD)
    for index in range(MAX_TRACK_COUNT + 5):
        observe(tracker, Pose(0.0, 10.0 * index), 0.9, (3.0, 10.0 * index, 0.7))
    assert len(tracker.tracks) == MAX_TRACK_COUNT
