"""Policies that take no care, with and without the guard, in the benchmark's houses."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from ring.motion.actions import MOTIONS, Motion
from ring.motion.guard.collision import UNOBSERVED
from ring.motion.guard.shape import Footprint, end_of, seen_from
from ring.motion.pose import Pose
from ring_sim.embodiment import Embodiment
from ring_sim.guard.contact import CLEARANCE_M, path, touched
from ring_sim.guard.ideal import IdealRobot
from ring_sim.guard.sensors import Sight
from ring_sim.task import Task

MIN_VISIBLE_HEIGHT_M = 0.05  # a depth camera cannot tell anything lower from the floor
ROOMY_M = 0.05  # what a doorway 10 cm wider than the body leaves on each side


def draw_roaming_actions(rng: Random) -> list[str]:
    """Straight runs with turns between them, which go much further than random steps."""
    actions: list[str] = []
    while len(actions) < 100:
        actions += ["move_ahead"] * rng.randint(5, 9)
        actions += [rng.choice(("rotate_left", "rotate_right"))] * rng.randint(1, 4)
    return actions[:100]


POLICIES: dict[str, Callable[[Random], list[str]]] = {
    "ahead": lambda rng: ["move_ahead"] * 40,
    "random": lambda rng: rng.choices(list(MOTIONS), k=150),
    "roam": draw_roaming_actions,
}


def unguarded(task: Task, actions: Sequence[str]) -> Counter[str]:
    """As in the benchmark, a step that would touch something does not happen."""
    pose, items, steps_driven = task.start, set(), 0
    for action in actions:
        poses = path(pose, MOTIONS[action])
        if hit := touched(task.scene, task.embodiment, poses):
            items.update(_obstacles(task, hit))
        else:
            pose, steps_driven = poses[-1], steps_driven + bool(MOTIONS[action].forward_m)
    return Counter(unguarded_touched=len(items), unguarded_moves=steps_driven)


def guarded(robot: str, task: Task, actions: Sequence[str], rng: np.random.Generator) -> Counter[str]:
    """A step that is asked for again from the same spot is judged again, and counted once."""
    scene, body, pose = task.scene, task.embodiment, task.start
    guarded_robot = IdealRobot(robot, scene, pose, rng)
    counts: Counter[str] = Counter()
    items: defaultdict[str, set[int]] = defaultdict(set)
    tried_here: set[str] = set()
    for action in actions:
        motion = MOTIONS[action]
        hazard, truly = guarded_robot.hazard(motion), guarded_robot.slipped(motion)
        poses = path(pose, truly)
        hit = touched(scene, body, poses)
        if action not in tried_here and not touched(scene, body, path(pose, motion)):
            is_roomy = not touched(scene, body, path(pose, motion), ROOMY_M)
            counts.update(
                safe=1, safe_refused=bool(hazard), roomy=is_roomy, roomy_refused=is_roomy and bool(hazard)
            )
            counts["safe_refused_unseen"] += hazard.startswith(UNOBSERVED) or "reverse" in hazard
        tried_here.add(action)
        if hazard or hit:
            for item in [] if hazard else _obstacles(task, hit):
                items["touched"].add(item)
                if touched(scene, body, poses, clearance_m=MIN_VISIBLE_HEIGHT_M):
                    items["touched_high"].add(item)
                if kind := _how_seen(guarded_robot.senses.sights, item, body, pose, truly):
                    items[kind].add(item)
            guarded_robot.stay()
        else:
            guarded_robot.move(truly, motion)
            pose, tried_here = poses[-1], set()
            counts["moves"] += bool(motion.forward_m)
    return counts + Counter({name: len(found) for name, found in items.items()})


def can_turn_after_start(robot: str, task: Task, rng: np.random.Generator) -> bool:
    """Whether the guard allows a 30° turn at the start, or after up to 2 m straight ahead or a step back."""
    guarded_robot = IdealRobot(robot, task.scene, task.start, rng)
    for action, step_count in (("move_ahead", 10), ("move_back", 1)):
        for _ in range(step_count):
            if _can_turn(guarded_robot):
                return True
            if guarded_robot.hazard(MOTIONS[action]):
                break
            guarded_robot.move(guarded_robot.slipped(MOTIONS[action]), MOTIONS[action])
    return _can_turn(guarded_robot)


def _can_turn(robot: IdealRobot) -> bool:
    return not all(robot.hazard(MOTIONS[action]) for action in ("rotate_left", "rotate_right"))


def _obstacles(task: Task, hit: Sequence[int]) -> list[int]:
    """Skirting and frames are parts of a wall, which must not count twice."""
    return [item for item in hit if task.scene.house.items[item].solid] or [hit[0]]


def _how_seen(sights: Sequence[Sight], item: int, body: Embodiment, pose: Pose, motion: Motion) -> str:
    """Whether a sensor has had in view a part of the item that lies in this step's way, or only others."""
    points = np.concatenate([sight.points_of(item) for sight in sights])
    in_reach = points[(points[:, 2] > CLEARANCE_M) & (points[:, 2] < body.height_m)]
    footprint = Footprint(-body.pivot_m[0], body.length_m / 2, body.width_m / 2, body.is_round)
    if (footprint.swept_gaps_m(seen_from(in_reach, pose), end_of(motion)) <= 0).any():
        return "touched_seen"
    return "touched_seen_elsewhere" if len(points) else ""
