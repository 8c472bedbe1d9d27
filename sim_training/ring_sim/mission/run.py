"""One search. The searcher, stepper, guard, filter and gate are the nodes'; only their messages are ours."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from ring.mission.messages import Capture, Order, StepResult
from ring.mission.observation import SupervisorDecision
from ring.mission.search import Searcher
from ring.mission.status import State, Status
from ring.mission.stepper import Stepper
from ring.motion.controller import Outcome
from ring.motion.gate import VelocityGate
from ring.motion.pose import Pose
from ring.motion.state import STOP, Velocity
from ring.sensing.images import Rgb
from ring_sim.guard.physical import SensingRobot
from ring_sim.mission.referee import ForwardSteps, Referee
from ring_sim.profiles import load_benchmark_profile
from ring_sim.robot.drivers import CAMERA_RATE_HZ, HURRIED_STRIDE
from ring_sim.robot.looking import Looks
from ring_sim.robot.physics import DELAYS_S, Faults
from ring_sim.task import Task

Decide = Callable[[Status, list[Rgb]], str]

_CAMERA_S = 0.05  # from an exposure to its frame's arrival
_NODES_S = 0.02  # all that the stack may add between a frame and a command


class Manner(NamedTuple):
    think_s: float
    is_chained: bool = True
    settle_s: float = 0.0  # of true rest before a frame


@dataclass(frozen=True)
class Run:
    status: Status
    success: bool
    time_s: float  # from the goal until the robot rests
    collisions: int
    forward_steps: ForwardSteps


class Mission:
    """The same `seed` gives the same delay, gyro and sensor mountings in any manner."""

    def __init__(
        self, robot: str, task: Task, manner: Manner, decide: Decide, max_steps: int, seed: str
    ) -> None:
        rng, profile = Random(f"mission/{seed}"), load_benchmark_profile(robot)
        faults = Faults.with_worst_gyro(rng)._replace(delay_s=rng.uniform(*DELAYS_S))
        self._looks, self._manner, self._decide = Looks(robot, task), manner, decide
        self._robot = SensingRobot(
            robot,
            task.scene,
            task.start,
            rng.getrandbits(32),
            profile,
            faults,
            CAMERA_RATE_HZ / HURRIED_STRIDE,
        )
        self._base, self._gate, self._referee = self._robot.base, VelocityGate(profile), Referee()
        self._stepper = Stepper(self._robot.pilot, self._on_velocity, self._on_result)
        self._searcher = Searcher(self, profile.limits, lambda goal: max_steps, start_wait_s=0.0)
        self._command: Velocity | None = None
        self._moved_s, self._exposure_s, self._decided_s = -math.inf, math.inf, math.inf
        self._decision = Capture(0, 0), ""
        self._has_stepped_ahead = self._is_early = False

    def run(self, goal: str) -> Run:
        base, searcher, started_s = self._base, self._searcher, self._base.time_s
        searcher.tick("", started_s)
        searcher.start(goal, started_s, is_exact=not self._manner.is_chained)
        while searcher.is_searching or not base.is_at_rest:
            self._tick()
        success = searcher.status.state is State.DONE and self._looks.task.succeeded(base.pose)
        return Run(searcher.status, success, base.time_s - started_s, base.collisions, self._referee.steps)

    def report(self, status: Status) -> None:
        pass

    def order(self, order: Order) -> None:
        now_s = self._base.time_s
        if order.search:
            self._gate.open(order.search, now_s)
        else:
            self._gate.close(now_s)
        self._looks.note(order.action, self._base.pose)
        self._stepper.on_engaged(order)
        self._stepper.on_order(order, now_s)

    def capture(self, capture: Capture) -> None:
        after_s = max(self._base.time_s, self._moved_s + self._manner.settle_s)
        self._exposure_s = (math.floor(after_s * CAMERA_RATE_HZ) + 1) / CAMERA_RATE_HZ

    def _tick(self) -> None:
        base, before, before_s = self._base, self._base.pose, self._base.time_s
        state = self._robot.move(self._gate.tick(before_s) or self._command)
        now_s, self._command = base.time_s, None
        if base.velocity != STOP:
            self._moved_s = now_s
        self._stepper.on_state(state, now_s)
        if now_s >= self._exposure_s:
            share, moved = (self._exposure_s - before_s) / (now_s - before_s), base.pose.relative_to(before)
            self._look(before.compose(Pose(*(share * part for part in moved))))
        if now_s >= self._decided_s:  # up to a period late
            self._decided_s = math.inf
            capture, action = self._decision
            self._searcher.on_decision(capture, SupervisorDecision(action, "policy", ""), now_s)
        self._referee.watch(base.pose, state.pose, self._robot.pilot.goal)
        self._robot.sense()
        self._searcher.tick("", now_s)

    def _look(self, pose: Pose) -> None:
        exposure_s, self._exposure_s = self._exposure_s, math.inf
        if capture := self._searcher.wanted_frames:
            if self._has_stepped_ahead:
                self._referee.note_frame(pose, self._is_early)
            task = self._looks.task
            images = [task.scene.render(camera, pose).rgb for camera in task.embodiment.cameras]
            self._searcher.on_frames(self._base.time_s)
            self._decision = capture, self._decide(self._searcher.status, images)
            self._decided_s = exposure_s + _CAMERA_S + self._manner.think_s + _NODES_S
            self._has_stepped_ahead = False

    def _on_velocity(self, velocity: Velocity) -> None:
        self._command = self._gate.command(velocity, self._base.time_s)

    def _on_result(self, result: StepResult) -> None:
        self._has_stepped_ahead = result.order.action == "move_ahead" and result.outcome is Outcome.ARRIVED
        self._is_early = not self._base.is_at_rest
        self._searcher.on_step_result(result, self._base.time_s)
