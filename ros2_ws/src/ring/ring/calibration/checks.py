"""Compares a profile with what the sensors report. `ring doctor` and start-up both run these checks."""

import math
from typing import Any, NamedTuple

from ring.calibration.floor import fit_floor
from ring.calibration.robot_description import LinkPose
from ring.motion.guard.head import Gaze
from ring.motion.guard.mounts import depth_mount, laser_mount
from ring.motion.pose import wrap_angle
from ring.robots import Profile
from ring.sensing.ranges import DepthImage

FLOOR_MISMATCH = "the floor in the depth image gives"
_FOV_TOLERANCE = 0.15  # relative. A datasheet's figure is within 10% of a lens's
# The guard's own floor fit absorbs smaller errors.
_HEIGHT_TOLERANCE_M, _TILT_TOLERANCE_DEG = 0.06, 4.0
_LASER_TOLERANCE_M, _LASER_TOLERANCE_DEG = 0.05, 5.0
_POINT_COUNT, _TRIAL_COUNT = 1000, 100  # few enough for the control loop's thread
_MAX_UNCERTAINTY_DEG = 1.5
_MIN_PLANE_EXTENT_M = 1.0  # a smaller plane may be a cushion or a lid
_MIN_FURNITURE_HEIGHT_M, _MAX_FURNITURE_EXTENT_M = 0.2, 2.4  # of a level top, such as a bed's


class Comparison(NamedTuple):
    measured: dict[str, float]  # by profile field
    mismatch: str = ""
    is_conclusive: bool = True  # a mismatch that the scene could also explain is only a warning


def list_checked_fields(profile: Profile) -> dict[str, str]:
    """One field of each comparison that applies to `profile`, and the input that it requires."""
    fields = {
        f"cameras.{index}.vertical_fov_deg": "a calibrated camera_info"
        for index in range(len(profile.cameras))
    }
    if not profile.guard.drive_unguarded:
        for sensor in profile.guard.depth:
            fields[f"cameras.{sensor.camera}.height_m"] = (
                "open floor in the depth image, near the profile's pitch"
            )
        for index in range(len(profile.guard.lasers)):
            fields[f"guard.lasers.{index}.height_m"] = (
                "a robot_description with base.frame and the scan's frame"
            )
    return fields


def check_body_height(profile: Profile) -> str:
    """The guard ignores obstacles above the body, so a camera above it could hit one."""
    for index, camera in enumerate(profile.cameras):
        if camera.height_m > profile.body.height_m:
            return (
                f"cameras.{index}.height_m is {camera.height_m:g}, above body.height_m "
                f"({profile.body.height_m:g}): raise body.height_m to the robot's highest point"
            )
    return ""


def compare_field_of_view(profile: Profile, index: int, info: Any) -> Comparison | None:
    """For `profile.cameras[index]` and its `sensor_msgs/CameraInfo`. None if that is uncalibrated."""
    camera, field = profile.cameras[index], f"cameras.{index}.vertical_fov_deg"
    if camera.turn_clockwise_deg % 180:
        side_px, focal_px = info.roi.width or info.width, info.k[0]
    else:
        side_px, focal_px = info.roi.height or info.height, info.k[4]
    if not (side_px and 0 < focal_px < math.inf):
        return None
    fov_deg = math.degrees(2 * math.atan(side_px / 2 / focal_px))
    if abs(camera.vertical_fov_deg - fov_deg) <= _FOV_TOLERANCE * fov_deg:
        return Comparison({field: fov_deg})
    return Comparison(
        {field: fov_deg},
        f"{field} is {camera.vertical_fov_deg:g}, but camera_info gives {fov_deg:.0f}° for the upright "
        f"{info.width}×{info.height} image: correct it, turn_clockwise_deg or the driver's image size",
    )


def compare_floor(profile: Profile, index: int, image: DepthImage, gaze: Gaze | None) -> Comparison | None:
    """For `profile.guard.depth[index]`, at `gaze` if it is on a head. None if no floor is in view."""
    comparison = _compare_floor_fit(profile, index, image, gaze, _TRIAL_COUNT)
    if comparison and comparison.mismatch:  # so few trials sometimes miss the floor among low objects
        return _compare_floor_fit(profile, index, image, gaze, 4 * _TRIAL_COUNT)
    return comparison


def _compare_floor_fit(
    profile: Profile, index: int, image: DepthImage, gaze: Gaze | None, trial_count: int
) -> Comparison | None:
    sensor = profile.guard.depth[index]
    camera, prefix = profile.cameras[sensor.camera], f"cameras.{sensor.camera}"
    expected = depth_mount(profile, sensor, gaze)
    expected_pitch_deg = math.degrees(expected.pitch_down_rad)
    fit = fit_floor(image, expected_pitch_deg, _POINT_COUNT, trial_count)
    if fit is None or fit.uncertainty_deg > _MAX_UNCERTAINTY_DEG:
        return None
    pitch_deg, roll_deg, height_m = fit.mounting
    height_error_m, pitch_error_deg = height_m - expected.height_m, pitch_deg - expected_pitch_deg
    resting_height_m = camera.height_m + height_error_m
    measured = {
        f"{prefix}.height_m": resting_height_m,
        f"{prefix}.pitch_down_deg": camera.pitch_down_deg + pitch_error_deg,
    }
    differences = []
    if abs(height_error_m) > _HEIGHT_TOLERANCE_M:
        differences.append(
            f"a height of {resting_height_m:.2f} m, where {prefix}.height_m is {camera.height_m:g}"
        )
    if abs(pitch_error_deg) > _TILT_TOLERANCE_DEG:
        source = "the head's joint states say" if gaze else f"{prefix}.pitch_down_deg is"
        differences.append(f"a pitch of {pitch_deg:.0f}° down, where {source} {expected_pitch_deg:.0f}")
    if abs(roll_deg) > _TILT_TOLERANCE_DEG:
        differences.append(f"a roll of {roll_deg:.0f}°, where the mount must be level")
    if not differences:
        return Comparison(measured)
    may_be_furniture = height_error_m < -_MIN_FURNITURE_HEIGHT_M
    return Comparison(
        measured,
        f"{FLOOR_MISMATCH} camera {sensor.camera} {', and '.join(differences)}: "
        "face open, level floor, and if this stays, correct the mount or the profile (ring calibrate camera)",
        fit.extent_m > (_MAX_FURNITURE_EXTENT_M if may_be_furniture else _MIN_PLANE_EXTENT_M),
    )


def compare_laser(profile: Profile, index: int, pose: LinkPose) -> Comparison:
    """For `profile.guard.lasers[index]`, and the pose of the scan's frame over the floor at the pivot."""
    laser, prefix = profile.guard.lasers[index], f"guard.lasers.{index}"
    expected = laser_mount(profile, laser).pose
    yaw_error_deg = math.degrees(wrap_angle(pose.yaw_rad - expected.yaw))
    fields = {  # each one's value by the URDF, and its tolerance
        "height_m": (pose.z_m, _LASER_TOLERANCE_M),
        "ahead_m": (pose.x_m + profile.body.pivot_ahead_m, _LASER_TOLERANCE_M),
        "left_m": (pose.y_m, _LASER_TOLERANCE_M),
        "yaw_deg": (laser.yaw_deg + yaw_error_deg, _LASER_TOLERANCE_DEG),
    }
    differences = [
        f"{name} is {value:.2f} and not {getattr(laser, name):g}"
        for name, (value, tolerance) in fields.items()
        if abs(value - getattr(laser, name)) > tolerance
    ]
    if pose.is_upside_down != laser.upside_down:
        differences.append(f"upside_down is {str(pose.is_upside_down).lower()}")
    mismatch = f"by robot_description, {', '.join(differences)}: correct {prefix}, or base.frame_height_m"
    return Comparison(
        {f"{prefix}.{name}": value for name, (value, _) in fields.items()}, mismatch if differences else ""
    )
