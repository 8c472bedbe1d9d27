"""A search: what to find, in which house and body, and when it counts as found."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import ClassVar, NamedTuple

import numpy as np

from ring.motion.pose import Pose
from ring.policy.goals import CATEGORIES
from ring_sim.embodiment import LONG_SIDE, Embodiment
from ring_sim.house.parts import House, Item
from ring_sim.render.layout import view_of
from ring_sim.render.raster import gap_m, sight
from ring_sim.scene import Scene

GOALS = CATEGORIES
GOAL_OF_KIND = {goal: goal for goal in GOALS} | {
    **dict.fromkeys(("armchair", "dining chair", "office chair"), "chair"),
    **dict.fromkeys(("floor plant", "table plant"), "houseplant"),
}
MAX_STEPS = 600
SUCCESS_RANGE_M = 2.0
SUCCESS_PIXELS = 20


class Goal(NamedTuple):
    kind: str  # the task that it belongs to
    name: str  # what episodes are balanced and scored by
    slots: tuple[tuple[str, str], ...]  # the words that make its sentence, each under its role
    targets: tuple[int, ...]  # the indices of the items that count

    @property
    def category(self) -> str:
        """Empty if the sentence names none."""
        return dict(self.slots).get("thing", "")


def category_goal(name: str, targets: Iterable[int]) -> Goal:
    return Goal("object", name, (("thing", name),), tuple(targets))


def can_be_target(item: Item) -> bool:
    """SPOC's navigation filter: not too high, and not too small."""
    _, middle, longest = sorted(item.size)
    return item.z + item.size[2] / 2 < 1.1 and math.hypot(middle, longest) > 0.1 and middle >= 0.04


def targets_by_goal(house: House) -> dict[str, list[int]]:
    """For each goal that the house offers, the indices of its items."""
    targets: dict[str, list[int]] = {}
    for index, item in enumerate(house.items):
        if item.kind in GOAL_OF_KIND and can_be_target(item):
            targets.setdefault(GOAL_OF_KIND[item.kind], []).append(index)
    return targets


def random_start(scene: Scene, body: Embodiment, rng: Random) -> Pose:
    """Uniform over the floor on which the body fits, at any heading."""
    bounds = scene.house.bounds
    while True:
        pose = Pose(rng.uniform(0, bounds.x1), rng.uniform(0, bounds.y1), rng.uniform(-math.pi, math.pi))
        if not scene.collides(body, pose):
            return pose


@dataclass(frozen=True)
class Task:
    scene: Scene = field(repr=False)
    embodiment: Embodiment
    goal: Goal
    start: Pose

    max_steps: ClassVar[int] = MAX_STEPS
    has_subtasks: ClassVar[bool] = False

    @property
    def is_scored(self) -> bool:
        """False in a scene without labels, where `succeeded` means nothing."""
        return True

    @property
    def scene_categories(self) -> list[str]:
        """The categories that the scene has targets for, sorted."""
        return sorted(targets_by_goal(self.scene.house))

    @property
    def target_boxes(self) -> list[np.ndarray]:
        """Each target's `Scene.get_item_box`."""
        return [self.scene.get_item_box(target) for target in self.goal.targets]

    @functools.cached_property
    def targets(self) -> np.ndarray:
        return np.array(self.goal.targets, np.int64)

    @functools.cached_property
    def is_of_its_category(self) -> np.ndarray:
        """For each of the house's items."""
        return np.array(
            [GOAL_OF_KIND.get(item.kind) == self.goal.category for item in self.scene.house.items]
        )

    def after_subtask(self, robot: Pose) -> Task:
        """What is left to do after `subtask_done` here: this same task, if that achieved nothing."""
        return self

    def cues(self, robot: Pose) -> Mapping[str, bool]:
        """Actions that are due here, or ruled out, whatever a teacher that looks for targets would do."""
        return {}

    def distance_m(self, robot: Pose, target: int) -> float:
        """From the body's centre to a target's box, seen from above."""
        return gap_m(self.scene.items[target], *self.embodiment.centre(robot)[:2])

    def pixels(self, robot: Pose, target: int, samples: int = LONG_SIDE) -> float:
        """How much of a target the first camera shows. Fewer `samples` a side give a quick estimate."""
        camera, scene = self.embodiment.cameras[0], self.scene
        return sight(scene.meshes, scene.items, target, view_of(camera, robot), *camera.size, samples)[0]

    def found_at_m(self, robot: Pose) -> float:
        """The distance to the nearest target that is in range and in view, or infinity."""
        return self._nearest_shown_m(robot, self.goal.targets)

    def plausible_at_m(self, robot: Pose) -> float:
        """As `found_at_m`, had the goal named only its category."""
        return self._nearest_shown_m(robot, self._plausible_targets)

    def succeeded(self, robot: Pose) -> bool:
        """Whether `done` here is a success."""
        return self.found_at_m(robot) <= SUCCESS_RANGE_M

    @functools.cached_property
    def _plausible_targets(self) -> Iterable[int]:
        items, indices = self.scene.house.items, np.flatnonzero(self.is_of_its_category).tolist()
        return [index for index in indices if can_be_target(items[index])] or self.goal.targets

    def _nearest_shown_m(self, robot: Pose, items: Iterable[int]) -> float:
        for distance_m, item in sorted((self.distance_m(robot, item), item) for item in items):
            if distance_m <= SUCCESS_RANGE_M and self.pixels(robot, item) >= SUCCESS_PIXELS:
                return distance_m
        return math.inf
