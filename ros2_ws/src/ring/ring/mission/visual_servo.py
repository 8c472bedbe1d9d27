"""Verification without a map: steers toward the detector's box, and stops only when two cues agree."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ring.mission.observation import Target
from ring.motion.actions import DONE
from ring.perception.detection import Detection
from ring.perception.position import estimate_depth_m, get_typical_size_m

_STOP_RANGE_M, _MAX_STOP_RANGE_M = 1.0, 2.0
_BORDER = 0.03  # of the image: a box this near an edge is cropped, or about to be
_SMALL_TURN_DEG, _LARGE_TURN_DEG = 12.0, 24.0


class ServoResult(NamedTuple):
    action: str
    reason: str
    target: Target


def steer_to_detection(
    accepted: Sequence[Detection],
    half_tangents: tuple[float, float],
    was_detected: bool,
    is_policy_done: bool,
) -> ServoResult | None:
    """`was_detected` tells whether the previous image had an accepted detection too."""
    if not accepted:
        return None
    detection = accepted[0]
    left, top, right, bottom = detection.box
    range_m = estimate_depth_m(detection, half_tangents)
    bearing_deg = math.degrees(math.atan((1 - left - right) * half_tangents[0]))
    is_confirmed = was_detected or is_policy_done
    target = Target(
        detection.goal, is_confirmed, detection.confidence, None, range_m, bearing_deg, None, detection.box
    )
    # A cropped box no longer grows, so its estimated range would never reach _STOP_RANGE_M.
    is_leaving_view = bottom > 1 - _BORDER or top < _BORDER or (left < _BORDER and right > 1 - _BORDER)
    # Without a typical size the box alone cannot tell a near, small object from a far, large one.
    is_near = range_m <= _STOP_RANGE_M and get_typical_size_m(detection.goal) is not None
    is_in_range = is_near or (range_m <= _MAX_STOP_RANGE_M and (is_leaving_view or is_policy_done))
    side = "left" if bearing_deg > 0 else "right"
    if is_in_range and is_confirmed:
        return ServoResult(DONE, f"the {detection.goal} is confirmed and in range", target)
    if is_in_range:
        return ServoResult(
            f"rotate_{side}_small", f"confirming the {detection.goal} from a second view", target
        )
    if abs(bearing_deg) > _SMALL_TURN_DEG:
        action = f"rotate_{side}" if abs(bearing_deg) > _LARGE_TURN_DEG else f"rotate_{side}_small"
        return ServoResult(action, f"turning toward the {detection.goal}", target)
    return ServoResult("move_ahead", f"approaching the {detection.goal}", target)
