"""A guarded robot on the simulated physics: the nodes' own logic in one loop, with late readings."""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from ring.motion.actions import Motion
from ring.motion.controller import Outcome
from ring.motion.guard import Pilot
from ring.motion.guard.head import Gaze
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState, Velocity, clamp
from ring.robots import Profile
from ring_sim.embodiment import ROBOTS
from ring_sim.guard.contact import collides
from ring_sim.guard.senses import Moment, Senses
from ring_sim.guard.sensors import Lidar
from ring_sim.profiles import load_benchmark_profile
from ring_sim.robot.drivers import CAMERA_RATE_HZ, DRIVERS
from ring_sim.robot.physics import Faults, SimulatedBase
from ring_sim.robot.rig import Rig
from ring_sim.scene import Scene

_READING_DELAY_S = 0.1
_HEAD_DEG_S = 120.0


class SensingRobot:
    """Its head follows `pilot`, to which its range readings go. `scene` may be replaced at any moment."""

    def __init__(
        self,
        robot: str,
        scene: Scene,
        start: Pose,
        seed: int,
        profile: Profile | None = None,
        faults: Faults = Faults(),  # noqa: B008
        most_readings_hz: float = CAMERA_RATE_HZ,
    ) -> None:
        self._profile, driver = profile or load_benchmark_profile(robot), DRIVERS[robot]
        self.scene, self.body, self._most_readings_hz = scene, ROBOTS[robot], most_readings_hz
        self.base = SimulatedBase(
            driver, start, lambda pose: collides(self.scene, self.body, pose), seed, faults
        )
        self.pilot, self._rig = Pilot(self._profile), Rig(self._profile, driver, self.base)
        self._senses = Senses(robot, self._profile, np.random.default_rng(seed))
        self._gaze = self._home = Gaze(self.body.cameras[0].pitch_down_deg)
        self._in_transit: deque[tuple[float, Callable[[], bool]]] = deque()

    def move(self, command: Velocity | None) -> BaseState:
        """For one period of the odometry."""
        return self._rig.tick(command)

    def sense(self) -> None:
        """Once the pilot has had the state."""
        self._turn_head(self._rig.period_s)
        self._sense(self._rig.period_s)
        while self._in_transit and self._in_transit[0][0] + _READING_DELAY_S <= self.base.time_s:
            self._in_transit.popleft()[1]()

    def _turn_head(self, dt_s: float) -> None:
        gaze, glance = self._gaze, self.pilot.glance
        wanted = glance.gaze or self._home.tilted(glance.tilt_deg)
        self._gaze = Gaze(
            gaze.pitch_down_deg + clamp(wanted.pitch_down_deg - gaze.pitch_down_deg, _HEAD_DEG_S * dt_s),
            gaze.left_deg + clamp(wanted.left_deg - gaze.left_deg, _HEAD_DEG_S * dt_s),
        )
        self.pilot.add_gaze(self._gaze, self.base.time_s)

    def _sense(self, dt_s: float) -> None:
        time_s = self.base.time_s
        moment = Moment(self.scene, self.base.pose, time_s)

        def is_due(rate_hz: float) -> bool:
            rate_hz = min(rate_hz, self._most_readings_hz)
            return not self._profile.guard.drive_unguarded and int(time_s * rate_hz) > int(
                (time_s - dt_s) * rate_hz
            )

        if is_due(CAMERA_RATE_HZ):
            images = self._senses.depth_images(moment, self._gaze if self._profile.head else None)
            self._in_transit += [(time_s, partial(self.pilot.add_depth, *pair)) for pair in enumerate(images)]
        if is_due(Lidar.RATE_HZ):
            scans = self._senses.scans(moment)
            self._in_transit += [
                (time_s, partial(self.pilot.guard.add_scan, *pair)) for pair in enumerate(scans)
            ]
        self._senses.sights.clear()


class PhysicalRobot(SensingRobot):
    """It has come to rest and looked around, and takes the steps that it is given."""

    def __init__(
        self, robot: str, scene: Scene, start: Pose, seed: int, profile: Profile | None = None
    ) -> None:
        super().__init__(robot, scene, start, seed, profile)
        self._command = STOP
        self.pilot.begin_search()
        self.step(Motion())

    def step(
        self, motion: Motion, each_tick: Callable[[], None] = lambda: None, may_chain: bool = False
    ) -> Outcome:
        self.pilot.begin_step(motion, may_chain)
        while self.pilot.outcome is None:
            self.tick()
            each_tick()
        return self.pilot.outcome

    def tick(self) -> None:
        self._command = self.pilot.update(self.move(self._command))
        self.sense()
