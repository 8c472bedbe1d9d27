"""An endless supply of training tasks, in training houses."""

import math
import statistics
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from ring_sim import wording
from ring_sim.embodiment import Embodiment, random_embodiment
from ring_sim.house import generate_house
from ring_sim.planner import cell_of, geodesic_m
from ring_sim.scene import Scene
from ring_sim.task import Goal, Task, random_start
from ring_sim.tasks import kind_named

RECENT = 64
FIRST_TASKS = 8
NARROW_LENS_SHARE = 0.65
TWO_CAMERA_SHARE = 0.1  # a second camera doubles the cost of a step


def in_turn(tasks: Sequence[str]) -> list[str]:
    """Each as often as training should meet it."""
    turns = {name: kind_named(name).turns if len(tasks) > 1 else 1 for name in tasks}
    return [name for turn in range(max(turns.values())) for name in tasks if turn < turns[name]]


def training_sentence(goal: Goal, tasks: Sequence[str], rng: Random) -> str:
    """A model that learns categories alone is always asked for them in the same words."""
    return wording.plain(goal) if list(tasks) == ["object"] else wording.varied(goal, rng)


def with_likely_camera(body: Embodiment, rng: Random) -> Embodiment:
    """Moves the first camera, within the published ranges, toward those that robots carry.

    The published draw puts 3% of cameras above 1.2 m, and few behind a narrow lens with the horizon in
    view: too few to learn how things look from there.
    """
    first, *others = body.cameras
    first = replace(first, height_m=0.3 + 1.2 * rng.betavariate(0.6, 0.7))
    if rng.random() < NARROW_LENS_SHARE:
        least_deg = math.degrees(2 * math.atan(math.tan(math.radians(20)) / min(first.aspect, 1)))
        fov_deg = least_deg + max(first.vertical_fov_deg - least_deg, 0) * rng.random() ** 2
        first = replace(first, vertical_fov_deg=fov_deg, pitch_down_deg=rng.uniform(-5, min(fov_deg / 2, 39)))
    return replace(body, height_m=max(body.height_m, first.height_m), cameras=(first, *others))


class TaskStream:
    """Making a task costs as much as a hundred steps, so each serves a few starts."""

    def __init__(
        self,
        seed: str,
        body: Embodiment | None,
        likely_cameras: bool,
        tasks: Sequence[str],
        searches: int = 1,
    ) -> None:
        """Without a `body`, each house gets a random one. The first `searches` need many houses."""
        self._body, self._likely_cameras = body, likely_cameras
        self._seed, self._rng = seed, Random(f"tasks/{seed}")
        self._houses_made = 0
        self._turns, self._tasks_made = in_turn(tasks), 0
        self._counts: Counter[object] = Counter()
        self._recent: deque[tuple[Task, np.ndarray]] = deque(maxlen=RECENT)
        while len(self._recent) < min(max(searches, FIRST_TASKS), RECENT):
            self.refresh()

    def refresh(self) -> None:
        """Tries one new house, with whichever of its goals for the next task has been rarest so far."""
        self._houses_made += 1
        house = generate_house(f"train/{self._seed}/{self._houses_made}")
        kind = kind_named(self._turns[self._tasks_made % len(self._turns)])
        goals = list(kind.offers(house))
        if not goals:
            return
        goal = min(goals, key=lambda goal: self._times_drawn(goal) + 3 * self._rng.random())
        scene, body = Scene(house), random_embodiment(self._rng, TWO_CAMERA_SHARE)
        body = self._body or (with_likely_camera(body, self._rng) if self._likely_cameras else body)
        task = kind.task(scene, body, goal, random_start(scene, body, self._rng))
        distances_m = geodesic_m(task)
        if np.isfinite(distances_m[cell_of(task.start)]):
            self._counts.update(_facets(goal))
            self._tasks_made += 1
            self._recent.append((task, distances_m))

    def draw(self) -> tuple[Task, np.ndarray]:
        """A recent task from a new start, with each cell's distance to its goal."""
        while True:
            task, distances_m = self._rng.choice(self._recent)
            start = random_start(task.scene, task.embodiment, self._rng)
            if np.isfinite(distances_m[cell_of(start)]):
                return replace(task, start=start), distances_m

    def _times_drawn(self, goal: Goal) -> float:
        return statistics.fmean(self._counts[facet] for facet in _facets(goal))


def _facets(goal: Goal) -> set[tuple[str, str]]:
    """The paper counts a task's targets, and its attributes or rooms."""
    return {(goal.kind, goal.name), (goal.kind, goal.slots[0][1])}
