"""Episodes in an MJCF scene, under the benchmark's success rule."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import ClassVar

import cv2
import numpy as np
from scipy import ndimage

from ring.errors import InputError
from ring.motion.pose import Pose
from ring.policy import goals
from ring_sim.benchmark import Episode, require_known_robot
from ring_sim.embodiment import ROBOTS, random_embodiment
from ring_sim.expert import solve
from ring_sim.occupancy import CELL_M
from ring_sim.planner import clearance_m, geodesic_m
from ring_sim.task import Task, category_goal
from ring_sim.world.labels import match_categories
from ring_sim.world.scene import MjcfScene, load_scene

MAX_STEPS = 300
MIN_START_DISTANCE_M = 3.0
_MAX_START_SAMPLES, _MAX_EXPERT_ATTEMPTS = 2000, 20


@dataclass(frozen=True)
class WorldTask(Task):
    """With no `goal.targets`, no `done` succeeds."""

    scene: MjcfScene
    max_steps: ClassVar[int] = MAX_STEPS

    @property
    def is_scored(self) -> bool:
        return bool(self.scene.labels)

    @property
    def scene_categories(self) -> list[str]:
        return self.scene.categories

    @functools.cached_property
    def is_of_its_category(self) -> np.ndarray:
        return np.isin(np.arange(len(self.scene.items)), self.targets)


def draw_world_episode(
    world_file: str | Path, robot: str, index: int, seed: int = 0, goal_text: str | None = None
) -> Episode:
    """Return episode `index`, for `goal_text` or else the next of the scene's categories.

    If the scene has no labelled object for `goal_text`, the task has no targets and no expert actions.
    """
    require_known_robot(robot)
    scene, rng = load_scene(world_file), Random(f"world/{seed}/{robot}/{index}")
    if goal_text is not None:
        noun = goals.get_noun_phrase(goal_text)
    elif scene.categories:
        noun = scene.categories[index % len(scene.categories)]
    else:
        raise InputError(f"{world_file} has no objects.json beside it, so name a goal with --goal")
    categories = match_categories(noun, scene.categories)
    targets = [index for index, label in enumerate(scene.labels) if label.category in categories]
    body = random_embodiment(rng) if robot == "random" else ROBOTS[robot]
    goal = category_goal(categories[0] if categories and noun not in categories else noun, targets)
    task = WorldTask(scene, body, goal, Pose())
    for _, start in zip(range(_MAX_EXPERT_ATTEMPTS), _sample_starts(task, rng), strict=False):
        task = replace(task, start=start)
        if not targets:
            return Episode(task, [])
        if (actions := solve(task)) and len(actions) <= MAX_STEPS:
            return Episode(task, actions)
    reason = (
        f"from which it can reach and see the {noun} in {MAX_STEPS} steps" if targets else "that it fits in"
    )
    raise InputError(f"{world_file} has no start position for {robot} {reason}")


def _sample_starts(task: WorldTask, rng: Random) -> Iterator[Pose]:
    """Yield poses that are uniform over `_find_start_cells`, and far enough from every target.

    In a scene too small for `MIN_START_DISTANCE_M`, the limit is 90% of the greatest distance available.
    """
    cells = _find_start_cells(task)
    if not len(cells):
        return
    positions_m = [
        np.add(rng.choice(cells), (rng.random(), rng.random())) * CELL_M for _ in range(_MAX_START_SAMPLES)
    ]
    poses = [Pose(float(x), float(y), rng.uniform(-math.pi, math.pi)) for x, y in positions_m]
    distances_m = {
        pose: min((task.distance_m(pose, target) for target in task.goal.targets), default=math.inf)
        for pose in poses
        if not task.scene.collides(task.embodiment, pose)
    }
    max_distance_m = max(distances_m.values(), default=0.0)
    limit_m = MIN_START_DISTANCE_M if max_distance_m >= MIN_START_DISTANCE_M else 0.9 * max_distance_m
    yield from (pose for pose, distance_m in distances_m.items() if distance_m >= limit_m)


def _find_start_cells(task: WorldTask) -> np.ndarray:
    """Return the indoor cells of the largest region that the body can traverse to a target."""
    if task.goal.targets:
        is_traversable = np.isfinite(geodesic_m(task))
    else:
        is_traversable = clearance_m(task) >= task.embodiment.passing_radius_m
    regions, _ = ndimage.label(is_traversable, np.ones((3, 3)))
    indoor_regions = regions * _compute_indoor_mask(task.scene)
    cell_counts = np.bincount(indoor_regions.ravel(), minlength=2)[1:]
    return np.argwhere(indoor_regions == 1 + cell_counts.argmax())


def _compute_indoor_mask(scene: MjcfScene) -> np.ndarray:
    """Return the convex hull of the obstacles, or every cell if that hull is too small to be a building."""
    mask = np.zeros(scene.is_obstacle.shape, np.uint8)
    if scene.is_obstacle.any():
        cv2.fillConvexPoly(mask, cv2.convexHull(cv2.findNonZero(scene.is_obstacle.astype(np.uint8))), (1,))
    free_area_m2 = np.count_nonzero(mask & ~scene.is_obstacle) * CELL_M**2
    return mask > 0 if free_area_m2 >= MIN_START_DISTANCE_M**2 else np.ones(mask.shape, bool)
