"""Loads a real robot's 96 m loop through an office, with Kinect depth, a lidar, encoders and a gyro.

It is set 20 of the ECE276A course data, as in github.com/llu0120/Particle-Filter-SLAM. The directory needs
data/{Encoders,Hokuyo,Imu,Kinect}20.npz and dataRGBD/Disparity20.
"""

import heapq
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

from ring.errors import InputError
from ring.motion.pose import Pose
from ring.motion.state import BaseState, Velocity
from ring.robots import Profile
from ring.sensing import ranges
from ring.sensing.ranges import DepthImage, Scan

Reading = BaseState | DepthImage | Scan

_TICK_M = 0.0022
_FOCAL_PX, _CX_PX, _CY_PX = 585.05, 315.84, 242.94
# The sizes are the course's. The camera's height and pitch come from a fit to the floor.
OFFICE_PROFILE = Profile.model_validate(
    {
        "body": {"width_m": 0.476, "length_m": 0.584, "height_m": 0.55},
        "base": {"velocity_topic": "cmd_vel", "odometry_topic": "odom"},
        "drive": {"acceleration_m_s2": 1.0},
        "turn": {"acceleration_rad_s2": 2.5},
        "cameras": [
            {
                "topic": "camera/color/image_raw",
                "height_m": 0.50,
                "pitch_down_deg": 20.5,
                "vertical_fov_deg": 49,
                "ahead_m": 0.18,
                "aspect": 4 / 3,
            }
        ],
        "guard": {
            "depth": [{"topic": "camera/depth/image_rect_raw", "fov_deg": (57, 45), "min_range_m": 0.5}],
            "lasers": [{"topic": "scan", "height_m": 0.514, "ahead_m": 0.133}],
        },
    }
)


def load_office_readings(data_directory: Path, period_s: float = 0.1) -> Iterator[Reading]:
    """Every pose, and each sensor's readings at least `period_s` apart, in the order of their stamps."""
    streams = (
        load_states(data_directory),
        _load_depth(data_directory, period_s),
        _load_scans(data_directory, period_s),
    )
    return heapq.merge(*streams, key=lambda reading: reading.stamp_s)


def load_states(data_directory: Path) -> list[BaseState]:
    """Dead reckoning from the four encoders and the gyro, less its bias before the first motion."""
    encoders, imu = _load_arrays(data_directory, "Encoders"), _load_arrays(data_directory, "Imu")
    stamps_s, distances_m = encoders["time_stamps"], _TICK_M * encoders["counts"].mean(axis=0)
    imu_stamps_s, rates_rad_s = imu["time_stamps"], imu["angular_velocity"][2]
    rates_rad_s = rates_rad_s - rates_rad_s[imu_stamps_s < stamps_s[np.flatnonzero(distances_m)[0]]].mean()
    yaws_rad = np.cumsum(rates_rad_s * np.diff(imu_stamps_s, prepend=imu_stamps_s[0]))
    turns_rad = np.diff(np.interp(stamps_s, imu_stamps_s, yaws_rad), prepend=0.0)
    period_s, pose, states = float(np.median(np.diff(stamps_s))), Pose(), []
    for stamp_s, distance_m, turn_rad in np.stack([stamps_s, distances_m, turns_rad], axis=1).tolist():
        pose = pose.compose(Pose(yaw=turn_rad / 2)).compose(Pose(distance_m, 0.0, turn_rad / 2))
        states.append(BaseState(stamp_s, pose, Velocity(distance_m / period_s, turn_rad / period_s)))
    return states


def _load_depth(data_directory: Path, period_s: float) -> Iterator[DepthImage]:
    intrinsics = [_FOCAL_PX, 0, _CX_PX, 0, _FOCAL_PX, _CY_PX, 0, 0, 1]
    for index, stamp_s in _select_stamps(
        _load_arrays(data_directory, "Kinect")["disparity_time_stamps"], period_s
    ):
        with Image.open(
            _require_file(data_directory / f"dataRGBD/Disparity20/disparity20_{index + 1}.png")
        ) as image:
            inverse_depth = 3.31 - 0.00304 * np.asarray(image, np.float32)
        depth_m = (1.03 / np.where(inverse_depth > 0, inverse_depth, np.nan)).astype("<f4")
        size = dict(zip(("height", "width"), depth_m.shape, strict=True))
        message = SimpleNamespace(
            encoding="32FC1", is_bigendian=0, step=depth_m[0].nbytes, data=depth_m.tobytes(), **size
        )
        roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
        info = SimpleNamespace(k=intrinsics, binning_x=0, binning_y=0, roi=roi, **size)
        yield ranges.depth_image(message, info, stamp_s)


def _load_scans(data_directory: Path, period_s: float) -> Iterator[Scan]:
    lidar = _load_arrays(data_directory, "Hokuyo")
    fields = {name: lidar[name].item() for name in ("angle_min", "angle_increment", "range_min", "range_max")}
    for index, stamp_s in _select_stamps(lidar["time_stamps"], period_s):
        message = SimpleNamespace(ranges=lidar["ranges"][:, index], time_increment=0.0, **fields)
        yield ranges.scan(message, OFFICE_PROFILE.guard.lasers[0], stamp_s)


def _select_stamps(stamps_s: np.ndarray, period_s: float) -> Iterator[tuple[int, float]]:
    last_s = -np.inf
    for index, stamp_s in enumerate(stamps_s.tolist()):
        if stamp_s - last_s >= period_s:
            last_s = stamp_s
            yield index, stamp_s


def _load_arrays(data_directory: Path, sensor: str) -> dict[str, np.ndarray]:
    with np.load(_require_file(data_directory / "data" / f"{sensor}20.npz")) as arrays:
        return dict(arrays)


def _require_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(
            f"{path} is missing: the directory must be a checkout of llu0120/Particle-Filter-SLAM"
        )
    return path
