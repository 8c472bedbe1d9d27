"""Anyone's bag, such as a teleoperated drive, as the steps that its driver took."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ring.errors import InputError
from ring.recording.bag import Bag
from ring.recording.cameras import CameraChoice, Reel, choose_cameras, in_any_namespace
from ring.recording.cutting import MOVE_M, TURN_RAD, cut_into_steps
from ring.recording.footage import Footage, Moment
from ring.recording.messages import IMU, ODOMETRY
from ring.recording.odometry import Journey, Readings
from ring.recording.search import spans
from ring.robots.profile import Base
from ring.sensing.images import Rgb

_BEYOND_ODOMETRY_S = 0.5  # where the pose is a guess
_SIDEWAYS_SHARE = 0.1  # of the distance: more than slip explains


class MotionChoice(NamedTuple):
    """What the user said. Anything unsaid comes from the profile's base, or else from the bag."""

    odometry: str | None = None
    imu: str | None = None
    no_imu: bool = False
    profile: Base | None = None
    ignore_odometry: bool = False  # sample frames by time, even where the bag has odometry


class Drive(Footage):
    """Reads the bag once for its motion and the times of its frames, and later fetches the frames it needs.

    Without odometry there are no steps, and it gives a frame every `every_s`.
    """

    KIND = "drive"

    def __init__(self, bag: Bag, cameras: CameraChoice, motion: MotionChoice, every_s: float) -> None:
        super().__init__()
        self._bag, self._motion, self._every_s = bag, motion, every_s
        self._reels = choose_cameras(bag, cameras)
        self._readings = None if motion.ignore_odometry else _readings(bag, motion)
        self._journey: Journey | None = None
        self._blind: list[int] = []
        self.topics = {f"camera_{index}": reel.topic for index, reel in enumerate(self._reels)}
        if self._readings:
            self.topics["odometry"] = self._readings.odometry_topic
            self.topics |= {"imu": self._readings.imu_topic} if self._readings.imu_topic else {}

    @property
    def warnings(self) -> list[str]:
        warnings = self._bag.losses + self._warnings
        for reel in self._reels:
            warnings += reel.warnings + reel.losses
        if self._blind:
            warnings.append(
                f"these steps were left out, for want of a frame from there: {spans(self._blind)}"
            )
        return warnings

    def moments(self) -> Iterator[tuple[Moment, list[Rgb]]]:
        self._read()
        frame_times_s, *_ = [reel.put_in_order(self._journey) for reel in self._reels]
        plan = self._steps(self._journey) if self._journey else self._samples(frame_times_s)
        self.length = len(plan)
        for time_s, moment in plan:
            frames = [self._frame(reel, time_s) for reel in self._reels]
            images = [rgb for rgb in frames if rgb is not None]
            if len(images) == len(frames):
                yield moment, images
            else:
                self._blind.append(moment.number)

    def _read(self) -> None:
        readings, base = self._readings, self._motion.profile
        for record in self._bag.records({*self.topics.values()}):
            for reel in self._reels:
                if record.topic == reel.topic:
                    reel.add(record)
            if readings and record.topic in readings.topics:
                readings.add(record)
        why = f"the bag has no {ODOMETRY} messages"
        if readings:
            try:
                self._journey = readings.retrace(bool(base and base.gyro and base.gyro.upside_down))
            except InputError as error:
                why = str(error)
        if self._journey:
            self._warnings += self._journey.warnings
            self.end_pose = self._journey.end
        elif not self._motion.ignore_odometry:
            self._warnings.append(
                f"there is no driver to compare with, and a step is {self._every_s:g} s: {why}"
            )

    def _steps(self, journey: Journey) -> list[tuple[float, Moment]]:
        """After the driver's last step comes one more moment, in which the policy might say `done`."""
        cut = cut_into_steps(journey.times_s, journey.poses)
        if cut.unseen_m > MOVE_M / 2 or cut.unseen_rad > TURN_RAD / 2:
            self._warnings.append(
                f"{cut.unseen_m:.1f} m and {math.degrees(cut.unseen_rad):.0f}° were covered in the "
                "odometry's gaps, and their steps are lost"
            )
        if cut.sideways_m > max(MOVE_M, _SIDEWAYS_SHARE * journey.distance_m):
            self._warnings.append(
                f"the robot went {cut.sideways_m:.1f} m sideways, which no action describes"
            )
        if not cut.steps:
            self._warnings.append("the robot never moves by a step: there is no driver to compare with")
        times_s = [*(step.start_s for step in cut.steps), float(journey.times_s[-1])]
        actions: list[str | None] = [None, *(step.action for step in cut.steps), None]
        start_s = float(journey.times_s[0])
        return [
            (
                time_s,
                Moment(n, actions[n - 1], actions[n], pose=journey.pose_at(time_s), time_s=time_s - start_s),
            )
            for n, time_s in enumerate(times_s, 1)
        ]

    def _samples(self, frame_times_s: np.ndarray) -> list[tuple[float, Moment]]:
        elapsed_s = frame_times_s - frame_times_s[0]
        periods, firsts = np.unique(np.floor((elapsed_s + 1e-4) / self._every_s), return_index=True)
        if (np.diff(periods) > 1).any() and np.diff(elapsed_s).max() > 3 * np.median(np.diff(elapsed_s)):
            self._warnings.append(
                f"{self._reels[0].topic} has gaps, the longest of {np.diff(elapsed_s).max():.1f} s"
            )
        return [
            (float(frame_times_s[index]), Moment(number, time_s=float(elapsed_s[index])))
            for number, index in enumerate(firsts, 1)
        ]

    def _frame(self, reel: Reel, time_s: float) -> Rgb | None:
        frames = (
            reel.frame(number) for taken_s, number in reel.nearest(time_s) if self._shows(taken_s, time_s)
        )
        return next((rgb for rgb in frames if rgb is not None), None)

    def _shows(self, taken_s: float, time_s: float) -> bool:
        """Whether a frame is from within half a step of where the robot was at `time_s`."""
        journey = self._journey
        if journey is None:
            return abs(taken_s - time_s) < self._every_s / 2
        if not journey.times_s[0] - _BEYOND_ODOMETRY_S < taken_s < journey.times_s[-1] + _BEYOND_ODOMETRY_S:
            return False
        away = journey.pose_at(taken_s).relative_to(journey.pose_at(time_s))
        return math.hypot(away.x, away.y) < MOVE_M / 2 and abs(away.yaw) < TURN_RAD / 2


def _readings(bag: Bag, choice: MotionChoice) -> Readings | None:
    odometry, imu, no_imu, base, _ = choice
    if base:
        odometry = odometry or _only(in_any_namespace(bag.topics_of(ODOMETRY), base.odometry_topic))
        gyros = in_any_namespace(bag.topics_of(IMU), base.gyro.topic) if base.gyro else []
        imu, no_imu = imu or _only(gyros), no_imu or not (imu or gyros)
    return Readings.choose(bag, odometry, imu, no_imu) if odometry or bag.topics_of(ODOMETRY) else None


def _only(topics: list[str]) -> str | None:
    return topics[0] if len(topics) == 1 else None
