"""The free space that a robot needs at the start of a search, as advice to its user."""

import math

from ring.motion.actions import MOTIONS
from ring.motion.guard.collision import TURN_UNOBSERVED_MARGIN_M
from ring.motion.guard.head import has_head
from ring.motion.guard.mounts import depth_mount
from ring.motion.guard.shape import Footprint
from ring.robots import Profile

_STEP_M = MOTIONS["move_ahead"].forward_m


def get_straight_start_m(profile: Profile) -> float:
    """The free distance ahead that a robot needs to reach space where its cameras have cleared a turn.

    0 for a robot that can turn where it starts.
    """
    footprint, settings = Footprint.of(profile.body), profile.guard
    turning_radius_m = footprint.radius_m + TURN_UNOBSERVED_MARGIN_M
    is_cleared_by_user = footprint.half_width_m + settings.start_clearance_m >= turning_radius_m
    if footprint.is_rotation_invariant or settings.lasers or has_head(profile) or is_cleared_by_user:
        return 0.0
    distances_m = []
    for sensor in settings.depth:
        is_on_side = profile.cameras[sensor.camera].turn_clockwise_deg % 180 != 0
        half_fov_rad = math.radians(sensor.fov_deg[is_on_side]) / 2
        distances_m.append(depth_mount(profile, sensor).pose.x + turning_radius_m / math.sin(half_fov_rad))
    return _STEP_M * (math.ceil(min(distances_m, default=0.0) / _STEP_M) + 1)


def describe_straight_start(profile: Profile) -> str:
    """Empty for a robot that can turn where it starts."""
    if not (distance_m := get_straight_start_m(profile)):
        return ""
    return (
        "no sensor looks beside it, so it turns only in space that it has seen ahead, "
        f"and needs {distance_m:.1f} m of free floor ahead at the start"
    )


def describe_placement(profile: Profile) -> str:
    footprint = Footprint.of(profile.body)
    side_m = math.ceil(10 * (footprint.radius_m + 0.1 - footprint.half_width_m)) / 10
    ahead_m = max(get_straight_start_m(profile), side_m + _STEP_M)
    return (
        f"it can neither advance nor turn here: place it with {ahead_m:.1f} m of free floor ahead "
        f"and {side_m:.1f} m on each side"
    )
