"""The accuracy of steps against the simulator's truth, beside timed open-loop commands."""

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np

from ring.motion.actions import MOTIONS, Motion
from ring.motion.controller import Outcome
from ring.motion.leg import drive_axis, turn_axis
from ring.motion.pose import Pose, wrap_angle
from ring.motion.state import STOP, Velocity
from ring_sim.profiles import load_benchmark_profile
from ring_sim.robot.drivers import DRIVERS
from ring_sim.robot.physics import DELAYS_S, Faults, SimulatedBase
from ring_sim.robot.rig import Rig

_THINKING_S = 0.3  # between steps. A longer pause would teach the filter more of the gyro's bias
_STEPS_OF_A_KIND = 10  # between two starts of the stack
_STEPS_PER_CIRCLE = 5  # of each kind, for each circle


class Figures(NamedTuple):
    """95th percentiles. The first two are those of the worst kind of step."""

    move_cm: float
    turn_deg: float
    circle_deg: float  # after twelve 30° turns


_WHEELED = Figures(1.0, 1.0, 1.5)
TARGETS = {
    "stretch": _WHEELED,
    "locobot": _WHEELED,
    "locobot_kobuki": _WHEELED,
    "go1": Figures(3.0, 2.0, 3.0),
}


class _ClosedLoop:
    def __init__(self, robot: str, base: SimulatedBase) -> None:
        self._rig = Rig(load_benchmark_profile(robot), DRIVERS[robot], base)

    def step(self, motion: Motion) -> bool:
        has_arrived = self._rig.step(motion).outcome is Outcome.ARRIVED
        self._rig.wait(_THINKING_S)
        return has_arrived


class _OpenLoop:
    """One speed for distance / speed seconds, timed exactly. The ramp can reach that speed in time."""

    def __init__(self, robot: str, base: SimulatedBase) -> None:
        self._profile, self._base, self._period_s = (
            load_benchmark_profile(robot),
            base,
            1 / DRIVERS[robot].rate_hz,
        )

    def step(self, motion: Motion) -> bool:
        axis = turn_axis(self._profile) if motion.turn_rad else drive_axis(self._profile)
        distance = motion.turn_rad or motion.forward_m
        speed = min(axis.max_speed, math.sqrt(axis.acceleration * abs(distance)))
        ticks = math.ceil(abs(distance) / speed / self._period_s)
        speed = distance / (ticks * self._period_s)
        for _ in range(ticks):
            self._tick(Velocity(turn_rad_s=speed) if motion.turn_rad else Velocity(speed))
        while not self._base.is_at_rest:
            self._tick(STOP)
        return True

    def _tick(self, command: Velocity) -> None:
        self._base.command(command)
        self._base.advance(self._period_s)


_Method = type[_ClosedLoop] | type[_OpenLoop]


def compare_with_open_loop(robot: str, steps: int, seed: int) -> list[dict[str, Any]]:
    """`steps` of each kind, in random order, each judged from where it truly began."""
    (ours, unfinished), (baseline, _) = (
        _measure(method, robot, steps, seed) for method in (_ClosedLoop, _OpenLoop)
    )
    return [
        {
            "name": f"{robot}_{name}",
            "ours": round(ours[index], 2),
            "baseline": round(baseline[index], 2),
            "unit": name.rpartition("_")[2],
            "target": TARGETS[robot][index],
            "met": ours[index] <= TARGETS[robot][index] and not unfinished,
            "unfinished_steps": unfinished,
        }
        for index, name in enumerate(Figures._fields)
    ]


def _measure(method: _Method, robot: str, steps: int, seed: int) -> tuple[Figures, int]:
    rng, unfinished = Random(f"motion/{robot}/{seed}"), 0
    errors: dict[Motion, list[tuple[float, float]]] = {motion: [] for motion in MOTIONS.values()}
    for done in range(0, steps, _STEPS_OF_A_KIND):
        motions = [*errors] * min(_STEPS_OF_A_KIND, steps - done)
        rng.shuffle(motions)
        for motion, (moved, has_arrived) in zip(motions, _drive(method, robot, motions, rng), strict=True):
            errors[motion].append((math.dist(moved[:2], (motion.forward_m, 0)), moved.yaw - motion.turn_rad))
            unfinished += not has_arrived
    closures_rad = []
    for circle in range(math.ceil(steps / _STEPS_PER_CIRCLE)):
        turn = MOTIONS["rotate_right" if circle % 2 else "rotate_left"]
        turns = list(_drive(method, robot, [turn] * 12, rng))
        closures_rad.append(abs(wrap_angle(sum(moved.yaw for moved, _ in turns))))
        unfinished += sum(not has_arrived for _, has_arrived in turns)
    move_m, turn_rad = np.percentile(np.abs(list(errors.values())), 95, axis=1).max(axis=0).tolist()
    return Figures(
        100 * move_m, math.degrees(turn_rad), math.degrees(np.percentile(closures_rad, 95))
    ), unfinished


def _drive(
    method: _Method, robot: str, motions: Sequence[Motion], rng: Random
) -> Iterator[tuple[Pose, bool]]:
    """Each step's true movement, and whether it arrived, from a fresh start. Every step has a new delay."""
    faults = Faults.with_worst_gyro(rng)
    base = SimulatedBase(DRIVERS[robot], Pose(), seed=rng.getrandbits(32), faults=faults)
    base.limits_reverse = (
        False  # as Interbotix sets a Create 3 up; otherwise it has no backward step to measure
    )
    driver = method(robot, base)
    for motion in motions:
        base.faults, start = faults._replace(delay_s=rng.uniform(*DELAYS_S)), base.pose
        has_arrived = driver.step(motion)
        yield base.pose.relative_to(start), has_arrived
