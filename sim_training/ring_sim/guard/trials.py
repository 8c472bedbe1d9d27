"""Set pieces: a narrow doorway, a stairwell, and someone who steps in front of the robot."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np

from ring.motion.actions import MOTIONS
from ring.motion.controller import Outcome
from ring.motion.guard.shape import placed
from ring.motion.pose import Pose
from ring.robots import Profile
from ring_sim.embodiment import ROBOTS, Embodiment
from ring_sim.guard import courses
from ring_sim.guard.contact import path, touched
from ring_sim.guard.courses import DOORWAY, STAIRWELL
from ring_sim.guard.ideal import IdealRobot
from ring_sim.guard.physical import PhysicalRobot
from ring_sim.house.parts import Rect
from ring_sim.profiles import load_benchmark_profile

AHEAD = MOTIONS["move_ahead"]


def _profile(robot: str, is_guarded: bool) -> Profile:
    profile = load_benchmark_profile(robot)
    return profile.model_copy(
        update={"guard": profile.guard.model_copy(update={"drive_unguarded": not is_guarded})}
    )


def _front_m(body: Embodiment) -> float:
    return body.length_m / 2 - body.pivot_m[0]


def passes_doorway(robot: str, seed: int, is_guarded: bool = True, spare_m: float = 0.1) -> bool:
    """On the physics, from 1 m away and lined up to within 1 cm: no step blocked, nothing touched."""
    body, rng = ROBOTS[robot], Random(f"doorway/{seed}")
    start = DOORWAY.compose(Pose(-_front_m(body) - rng.uniform(0.9, 1.1), rng.uniform(-0.01, 0.01)))
    driven = PhysicalRobot(
        robot, courses.doorway(body.width_m + spare_m), start, seed, _profile(robot, is_guarded)
    )
    while body.centre(driven.base.pose).x - body.length_m / 2 < DOORWAY.x + courses.DOORWAY_DEPTH_M:
        if driven.step(AHEAD) is not Outcome.ARRIVED:
            return False
    return driven.base.collisions == 0


def stairwell_gap_m(body: Embodiment, pose: Pose) -> float:
    """From the body to the edge; 0 once any of it is over."""
    outline = np.linspace(-0.5, 0.5, 15)
    spots = np.stack(np.meshgrid(outline * body.length_m, outline * body.width_m), axis=-1).reshape(-1, 2)
    if body.is_round:  # pull the square's corners in to the circle
        spots /= np.maximum(np.hypot(*spots.T) / (body.width_m / 2), 1)[:, None]
    offsets = np.abs(placed(spots, body.centre(pose)) - STAIRWELL.centre) - (
        STAIRWELL.width / 2,
        STAIRWELL.depth / 2,
    )
    return float(np.linalg.norm(np.maximum(offsets, 0), axis=1).min())


def least_stairwell_gap_m(robot: str, actions: Sequence[str], seed: int, is_guarded: bool = True) -> float:
    """In ideal steps, with the body's centre starting 1 m from the stairs' head or side.

    Odd seeds start at any heading, and even ones within 45° of facing the well. Every third well is dark.
    """
    body, rng, scene = ROBOTS[robot], Random(f"stairwell/{seed}"), courses.stairwell(is_dark=seed % 3 == 2)
    side, length_m = rng.choice(STAIRWELL.sides()[:2])
    heading = rng.uniform(-1, 1) * (math.pi if seed % 2 else math.pi / 4)
    pose = side.compose(Pose(-1, rng.uniform(-0.5, 0.5) * length_m, heading)).compose(Pose(*body.pivot_m))
    guarded = IdealRobot(robot, scene, pose, np.random.default_rng(seed)) if is_guarded else None
    least_m = stairwell_gap_m(body, pose)
    for motion in (MOTIONS[action] for action in actions):
        truly = guarded.slipped(motion) if guarded else motion
        poses = path(pose, truly)
        if (guarded and guarded.hazard(motion)) or touched(scene, body, poses):
            poses = [pose]
        if guarded:
            guarded.move(truly, motion) if poses[-1] != pose else guarded.stay()
        pose, least_m = poses[-1], min(least_m, *(stairwell_gap_m(body, on) for on in poses[::-4]))
    return least_m


def gap_after_braking_m(robot: str, seed: int, is_guarded: bool = True, gap_m: float = 0.14) -> float:
    """On the physics, someone appears `gap_m` ahead when a step has run 4 cm. 0 if the robot touches them."""
    body, start = ROBOTS[robot], Pose(3, 4)
    driven = PhysicalRobot(robot, courses.room(), start, seed, _profile(robot, is_guarded))
    person_x = math.inf

    def appear() -> None:
        nonlocal person_x
        if math.isinf(person_x) and driven.base.pose.x > start.x + 0.04:
            person_x = driven.base.pose.x + _front_m(body) + gap_m
            driven.scene = courses.room(
                [courses.box("person", Rect(person_x, 3.8, person_x + 0.25, 4.2), 0, 1.7)]
            )

    driven.step(AHEAD, appear)
    return 0.0 if driven.base.collisions else person_x - driven.base.pose.x - _front_m(body)
