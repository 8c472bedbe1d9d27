"""A guarded robot that takes each step at once, for trials too long for the physics.

Nothing here favours the guard. It gets two sets of readings a step, cannot brake once it has let a step
begin, and is told of the step that was asked for, not of the one that slipped.
"""

import numpy as np

from ring.motion.actions import Motion
from ring.motion.guard import Guard
from ring.motion.guard.head import Gaze, has_head
from ring.motion.guard.shape import end_of
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState
from ring.robots import Profile
from ring_sim.guard.senses import Moment, Senses, find_matching_robot
from ring_sim.profiles import load_benchmark_profile
from ring_sim.scene import Scene

_STEP_S = 1.5
_SLIP_SD = {"go1": 0.05}
_WHEEL_SLIP_SD, _TURN_SLIP_SD = 0.015, 0.005  # turns are measured by the gyro


class IdealRobot:
    """The caller moves it, and the guard sees only its sensors and its odometry.

    `robot` names the simulated sensors and the slip. A `Profile` is matched to the built-in robot that it
    resembles. `profile` replaces the named robot's own profile.
    """

    def __init__(
        self,
        robot: str | Profile,
        scene: Scene,
        start: Pose,
        rng: np.random.Generator,
        profile: Profile | None = None,
    ) -> None:
        if isinstance(robot, Profile):
            profile = robot
            robot = find_matching_robot(profile)
        self._profile, self._scene, self._rng = profile or load_benchmark_profile(robot), scene, rng
        self.senses = Senses(robot, self._profile, rng)
        self._slip_sd = _SLIP_SD.get(robot, _WHEEL_SLIP_SD)
        self.guard, self.odometry, self._time_s = Guard(self._profile), Pose(), 0.0
        self._pose = start
        self._sense()
        self._glance(Motion())

    def hazard(self, motion: Motion) -> str:
        self._glance(motion)
        return self.guard.hazard(end_of(motion))

    def check_motions(self) -> dict[str, str]:
        return self.guard.check_motions()

    def slipped(self, motion: Motion) -> Motion:
        """One of `motion` and the result is the truth, and the other is what the odometry makes of it."""
        forward, turn = self._rng.normal(1, (self._slip_sd, _TURN_SLIP_SD))
        return Motion(forward * motion.forward_m, turn * motion.turn_rad)

    def move(self, truly: Motion, by_odometry: Motion) -> None:
        for _ in range(2):
            self._pose = self._pose.compose(Pose(truly.forward_m / 2, 0.0, truly.turn_rad / 2))
            self.odometry = self.odometry.compose(
                Pose(by_odometry.forward_m / 2, 0.0, by_odometry.turn_rad / 2)
            )
            self._sense()

    def stay(self) -> None:
        self._sense()

    def _glance(self, motion: Motion) -> None:
        if has_head(self._profile) and (gazes := self.guard.glances_before(end_of(motion))):
            for gaze in (*gazes, None):
                self._sense(gaze)

    def _sense(self, gaze: Gaze | None = None) -> None:
        self._time_s += _STEP_S / 2
        self.guard.add_state(BaseState(self._time_s, self.odometry, STOP))
        moment = Moment(self._scene, self._pose, self._time_s)
        for index, image in enumerate(self.senses.depth_images(moment, gaze)):
            self.guard.add_depth(index, image, gaze)
        for index, scan in enumerate(self.senses.scans(moment)):
            self.guard.add_scan(index, scan)
