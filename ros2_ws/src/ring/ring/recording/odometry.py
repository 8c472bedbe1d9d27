"""The odometry filter over a recording."""

import math
from array import array
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ring.errors import InputError
from ring.motion.odometry import OdometryFilter
from ring.motion.pose import Pose
from ring.motion.readings import base_state, rates_and_acceleration, seconds
from ring.motion.state import BaseState, Velocity
from ring.motion.wheels import TWIST_ONLY
from ring.recording.bag import Bag, Record
from ring.recording.messages import IMU, ODOMETRY
from ring.recording.progress import progress_bar

Series = NDArray[np.float64]

_GAP_S = 0.5
_WHEELS, _GYRO, _NO_RATES, _COLUMNS = 0.0, 1.0, 2.0, 9  # a row: arrival, kind, stamp, and six values
_TRACK_COLUMNS = 9  # the pose, three times, the speed, the turn rate, and whether a jump was bridged
_OTHER_PACE = 0.05
_MAX_BRIDGED_S, _MAX_BRIDGED_FRACTION = 1.0, 0.2  # of the time in motion; both must be exceeded
_MIN_COMPARED_TRAVEL = 0.5  # in metres or radians, for the twist and the pose to be compared
_MAX_TRAVEL_RATIO = 1.5
_MIN_TWIST = 0.02  # in m/s or rad/s; less is noise


@dataclass(frozen=True)
class Journey:
    """The filtered poses, and three times for each."""

    poses: Series  # rows of x, y and yaw, from the starting pose
    stamps_s: Series  # as the driver gave them
    arrivals_s: Series  # by the recorder's clock
    times_s: Series  # steady, and always advancing
    goes_by_stamps: bool  # since the arrivals did not keep pace with them
    distance_m: float
    gyro_bias_rad_s: float
    warnings: list[str]

    @property
    def end(self) -> Pose:
        return Pose(*self.poses[-1].tolist())

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0])

    def pose_at(self, time_s: float) -> Pose:
        after = int(np.clip(np.searchsorted(self.times_s, time_s), 1, len(self.times_s) - 1))
        share = float(np.interp(time_s, self.times_s[after - 1 : after + 1], (0, 1)))
        start, end = (Pose(*row) for row in self.poses[after - 1 : after + 1].tolist())
        return start.compose(Pose(*(share * change for change in end.relative_to(start))))

    def shares_clock(self, stamps_s: Series, arrivals_s: Series, within_s: float) -> bool:
        """Whether another sensor's stamps can be compared with the odometry's."""
        if not (np.diff(self.stamps_s) > 0).all():
            return False
        if self.goes_by_stamps:
            return bool(self.stamps_s[0] <= np.median(stamps_s) <= self.stamps_s[-1])
        errors_s = self.time_of_stamps(stamps_s) - self.time_of_arrivals(arrivals_s)
        return bool(np.median(np.abs(errors_s)) < within_s)

    def time_of_stamps(self, stamps_s: Series) -> Series:
        return stamps_s + np.interp(stamps_s, self.stamps_s, self.times_s - self.stamps_s)

    def time_of_arrivals(self, arrivals_s: Series) -> Series:
        return arrivals_s + np.interp(arrivals_s, self.arrivals_s, self.times_s - self.arrivals_s)


class Readings:
    """A bag's odometry and gyro as bare numbers: hours of them fit in memory, and can be put in order."""

    def __init__(self, odometry_topic: str, imu_topic: str | None) -> None:
        self.odometry_topic, self.imu_topic = odometry_topic, imu_topic
        self.topics = {odometry_topic, imu_topic or odometry_topic}
        self._rows = array("d")

    @classmethod
    def choose(cls, bag: Bag, odometry: str | None, imu: str | None, no_imu: bool = False) -> "Readings":
        """On the topics named, or else on the only ones of their types."""
        odometry_topic = bag.choose(bag.topics_of(ODOMETRY), ODOMETRY, odometry, "--odometry")
        uses_imu = not no_imu and (imu or bag.topics_of(IMU))
        return cls(odometry_topic, bag.choose(bag.topics_of(IMU), IMU, imu, "--imu") if uses_imu else None)

    def add(self, record: Record) -> None:
        if record.message.__msgtype__ == IMU:
            rates, acceleration = rates_and_acceleration(record.message)
            stamp_s = seconds(record.message.header.stamp)
            kind = _NO_RATES if rates is None else _GYRO
            self._rows.extend((record.arrival_s, kind, stamp_s, *(rates or (0.0, 0.0, 0.0)), *acceleration))
        elif record.message.__msgtype__ == ODOMETRY:
            stamp_s, pose, velocity = base_state(record.message)
            self._rows.extend((record.arrival_s, _WHEELS, stamp_s, *pose, *velocity))

    def retrace(self, gyro_upside_down: bool = False) -> Journey:
        """Raises InputError if the odometry cannot give the motion."""
        rows = np.frombuffer(self._rows).reshape(-1, _COLUMNS)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        goes_by_stamps = _is_simulated(rows)
        odometry, track = OdometryFilter(gyro_upside_down), array("d")
        with progress_bar("filtering", len(rows), " messages") as bar:
            for row in rows:
                arrival_s, kind, stamp_s, *values = row.tolist()
                bar.update()
                if kind != _WHEELS:
                    odometry.add_gyro(values[:3] if kind == _GYRO else None, values[3:])
                    continue
                reading = BaseState(stamp_s, Pose(*values[:3]), Velocity(*values[3:]))
                state = odometry.add_wheels(reading, None if goes_by_stamps else arrival_s)
                if state and (interval := odometry.interval):
                    if interval.replaces_previous:
                        del track[-_TRACK_COLUMNS:]
                    forward_m_s, turn_rad_s, left_m_s = interval.velocity
                    speeds = math.hypot(forward_m_s, left_m_s), abs(turn_rad_s)
                    track.extend(
                        (*state.pose, stamp_s, arrival_s, state.stamp_s, *speeds, interval.is_bridged)
                    )
                elif not track and not odometry.wheels.flaw:
                    track.extend((*Pose(), stamp_s, arrival_s, odometry.wheels.timeline.time_s, 0, 0, False))

        table = np.array(track).reshape(-1, _TRACK_COLUMNS)
        stamps_s, arrivals_s, times_s = table[:, 3:6].T.copy()
        warnings = _counted(self.odometry_topic, odometry.wheels.flaws)
        if len(table) < 2:
            raise InputError(
                "; ".join([f"{self.odometry_topic} has fewer than two usable messages", *warnings])
            )
        durations_s, speed_rows, is_bridged = np.diff(times_s), table[1:, 6:8], table[1:, 8] > 0
        travel = durations_s @ speed_rows
        bridged_s, moving_s = durations_s @ is_bridged, durations_s @ (is_bridged | speed_rows.any(axis=1))
        if bridged_s > max(_MAX_BRIDGED_S, _MAX_BRIDGED_FRACTION * moving_s):
            summary = (
                f"{self.odometry_topic} is unusable for {bridged_s:.0f} s of its {moving_s:.0f} s in motion"
            )
            raise InputError("; ".join([summary, *warnings]))
        warnings += self._compare_twist(rows[rows[:, 1] == _WHEELS], travel, goes_by_stamps)
        if (longest_gap_s := durations_s.max()) > _GAP_S:
            warnings.append(f"{self.odometry_topic} has gaps, the longest of {longest_gap_s:.1f} s")
        if goes_by_stamps:
            warnings.append("the recorder's clock ran at another pace than the stamps, which are believed")
        warnings += self._gyro_warnings(odometry) + odometry.warnings
        distance_m, bias_rad_s = float(travel[0]), odometry.gyro_bias_rad_s
        return Journey(
            table[:, :3], stamps_s, arrivals_s, times_s, goes_by_stamps, distance_m, bias_rad_s, warnings
        )

    def _compare_twist(self, wheel_rows: Series, pose_travel: Series, goes_by_stamps: bool) -> list[str]:
        """Warnings where the twist and the pose disagree on the distance or the rotation in `pose_travel`."""
        forward_m_s, turn_rad_s, left_m_s = np.nan_to_num(wheel_rows[1:, 6:], posinf=0, neginf=0).T
        durations_s = np.nan_to_num(np.diff(wheel_rows[:, 2 if goes_by_stamps else 0]))
        speeds = np.stack([np.hypot(forward_m_s, left_m_s), np.abs(turn_rad_s)])
        twist_travel = np.where(speeds > _MIN_TWIST, speeds, 0) @ durations_s
        if twist_travel.max() > _MIN_COMPARED_TRAVEL and not pose_travel.any():
            raise InputError(f"{self.odometry_topic}: {TWIST_ONLY}")
        return [
            f"{self.odometry_topic}: its pose travels {pose:.1f} {unit} and its twist {twist:.1f} {unit}, "
            "so one is wrong; the pose is used"
            for pose, twist, unit in zip(pose_travel, twist_travel, ("m", "rad"), strict=True)
            if twist and max(pose, twist) > _MAX_TRAVEL_RATIO * min(pose, twist) + _MIN_COMPARED_TRAVEL
        ]

    def _gyro_warnings(self, odometry: OdometryFilter) -> list[str]:
        if self.imu_topic is None:
            return ["there is no gyro, so the heading is the odometry's alone"]
        warnings = _counted(self.imu_topic, odometry.gyro.flaws)
        if odometry.unaided_s > _GAP_S:
            warnings.append(
                f"{self.imu_topic} gave nothing for {odometry.unaided_s:.1f} s of motion; the wheels stood in"
            )
        return warnings


def _is_simulated(rows: Series) -> bool:
    """Whether the sensors share one steady clock whose pace is not the recorder's, as in a simulator."""
    wheels, gyro = (rows[rows[:, 1] == kind][:, [0, 2]] for kind in (_WHEELS, _GYRO))
    intervals_s = np.diff(wheels[:, 1])
    if not (len(intervals_s) and 0 < intervals_s.min() <= intervals_s.max() < _GAP_S):
        return False
    waited_s, stamped_s = wheels[-1] - wheels[0]
    is_shared = not len(gyro) or wheels[0, 1] <= np.median(gyro[:, 1]) <= wheels[-1, 1]
    return bool(is_shared and abs(waited_s - stamped_s) > max(_GAP_S, _OTHER_PACE * stamped_s))


def _counted(topic: str, flaws: Counter[str]) -> list[str]:
    return [f"{topic}: {flaw} (messages left out: {count})" for flaw, count in flaws.items()]
