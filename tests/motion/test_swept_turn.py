import math

from ring.motion.guard.swept_turn import SweptTurn
from ring.motion.pose import Pose, wrap_angle

LEFT, RIGHT = Pose(yaw=math.radians(30)), Pose(yaw=math.radians(-30))


def test_only_turn_back_is_contained_across_wraparound():
    swept, pose = SweptTurn(Pose(1, 2, 3.0)), Pose(1, 2, wrap_angle(3.0 + LEFT.yaw))
    swept.add_pose(pose)
    assert swept.contains(pose, RIGHT)
    assert not swept.contains(pose, LEFT)
    assert not swept.contains(pose, Pose(-0.2))


def test_translation_clears_swept_headings():
    swept = SweptTurn(Pose())
    swept.add_pose(LEFT)
    moved = LEFT.compose(Pose(0.05))
    assert not swept.contains(moved, RIGHT)
    swept.add_pose(moved)
    assert not swept.contains(moved, RIGHT)
