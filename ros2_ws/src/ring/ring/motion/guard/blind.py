"""What a profile's range sensors cannot see, in words."""

import math

from ring.motion.guard.head import DOWN, has_head
from ring.motion.guard.mounts import depth_mount
from ring.motion.guard.placement import describe_straight_start
from ring.robots import Profile
from ring.robots.guard import DepthSensor, Laser


def blind_zones(profile: Profile) -> list[str]:
    """One sentence each. Distances are from the body's front."""
    guard = profile.guard
    if guard.drive_unguarded or guard.refusal:
        return ["everything: the guard is off" if guard.drive_unguarded else "everything: no range sensor"]
    ahead = [sensor for sensor in guard.depth if abs(profile.cameras[sensor.camera].yaw_deg) < 30]
    zones = [zone for sensor in ahead for zone in _ahead(profile, sensor)]
    if guard.depth:
        zones.append("things lower than about 5 cm")
        zones.append("whatever comes beside or behind the body after a camera has looked there")
    if not ahead:
        zones.append("drops and stairs ahead: no depth camera faces them")
    zones += [zone for laser in guard.lasers for zone in _laser(laser)]
    return [*zones, *_list_assumptions(profile, bool(ahead)), "glass and mirrors"]


def _list_assumptions(profile: Profile, has_forward_depth: bool) -> list[str]:
    """Where the body may go although no sensor has covered it, and where that lack holds it back."""
    guard, zones = profile.guard, []
    if has_forward_depth and not has_head(profile):
        zones.append(
            "at a search's start, the part of the way ahead that the camera cannot cover: keep it clear"
        )
    if guard.depth and guard.lasers and guard.unseen_reverse_m:
        zones.append(
            f"when it can only reverse, drops and overhangs up to {guard.unseen_reverse_m:g} m behind"
        )
    if guard.start_clearance_m:
        zones.append(f"at a search's start, {guard.start_clearance_m:g} m about the body: keep it clear")
    if advice := describe_straight_start(profile):
        zones.append(f"the space that a turn sweeps: {advice}")
    return zones


def _ahead(profile: Profile, sensor: DepthSensor) -> list[str]:
    camera, body = profile.cameras[sensor.camera], profile.body
    across_deg, upright_deg = sensor.fov_deg[:: -1 if camera.turn_clockwise_deg % 180 else 1]
    set_back_m = body.length_m / 2 - body.pivot_ahead_m - depth_mount(profile, sensor).pose.x

    def first_seen_m(rise_m: float, slope_deg: float) -> float:
        """Where the view's edge has risen so far."""
        return rise_m / math.tan(math.radians(min(slope_deg, 90))) - set_back_m if slope_deg > 0 else math.inf

    floor_m = first_seen_m(camera.height_m, upright_deg / 2 + camera.pitch_down_deg)
    zones = [f"the floor, and drops, {_within(floor_m)}"] if floor_m > 0 else []
    if zones and has_head(profile):
        glanced_m = first_seen_m(camera.height_m, upright_deg / 2 + DOWN.pitch_down_deg)
        zones[0] += ", until the head looks down" + (
            f", and then {_within(glanced_m)}" if glanced_m > 0 else ""
        )
    if body.height_m > camera.height_m:
        top_m = first_seen_m(body.height_m - camera.height_m, upright_deg / 2 - camera.pitch_down_deg)
        zones += [f"the body's top, {body.height_m:g} m up, {_within(top_m)}"] if top_m > 0 else []
    near_m = max(sensor.min_range_m - set_back_m, first_seen_m(body.width_m / 2, across_deg / 2))
    return [*zones, f"the body's full width {_within(near_m)}"] if near_m > 0 else zones


def _within(distance_m: float) -> str:
    return f"in the first {distance_m:.2f} m ahead" if math.isfinite(distance_m) else "at any distance"


def _laser(laser: Laser) -> list[str]:
    zones = [f"for the laser, all that does not cross its plane, {laser.height_m:g} m up"]
    for sector in laser.blind_deg:
        start, end = (laser.yaw_deg + (-angle if laser.upside_down else angle) for angle in sector)
        zones.append(f"for the laser, {start % 360:g}° to {end % 360:g}° anticlockwise from ahead")
    return zones
