"""The training searches of one worker, wherever it runs."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from ring.motion.actions import ALL_ACTIONS
from ring_sim.embodiment import Embodiment
from ring_sim.reward import Penalties, Reward
from ring_sim.search import Search
from ring_sim.training import rays
from ring_sim.training.tasks import TaskStream, training_sentence
from ring_sim.training.views import VIEW_FIELDS, Arrays, Fields, Views

# Lost searches would fill most of the data, so only some may run to the task's limit.
STEP_LIMIT_SHARES = (5 / 12, 5 / 12, 5 / 12, 1)


@dataclass(frozen=True)
class PoolSpec:
    seed: str
    workers: int
    searches: int
    steps_per_house: int
    with_images: bool = False
    body: Embodiment | None = None  # by default, random ones
    penalties: Penalties = Penalties()  # noqa: RUF009
    tasks: tuple[str, ...] = ("object",)
    with_boxes: bool = False

    def fields(self) -> Fields:
        """What each search shows. The last three tell of the step just taken, before any restart."""
        return {
            "action": ((), np.int64),  # the last one sent, of ALL_ACTIONS
            "rays": ((rays.SIZE,), np.float32),
            "distances_m": ((2,), np.float32),  # to the goal, now and at best: for a critic alone
            "cues": ((len(ALL_ACTIONS),), np.float32),
            "time": ((), np.int64),
            "reward": ((), np.float32),
            "ended": ((), np.bool_),
            "success": ((), np.bool_),
        } | (VIEW_FIELDS if self.with_images else {})

    @property
    def worker_numbers(self) -> range:
        return range(min(self.workers, self.searches))

    def rows(self, worker: int) -> range:
        rows = np.array_split(range(self.searches), self.workers)[worker]
        return range(rows[0], rows[-1] + 1)


class _Slot:
    """One row of the arrays. A search that ends is replaced at once."""

    def __init__(self, row: int, seed: str, out: Arrays, tasks: TaskStream, spec: PoolSpec) -> None:
        self._row, self._out, self._tasks, self._spec = row, out, tasks, spec
        self._rng = Random(f"slot/{seed}")
        self._restart()
        self._show()

    def step(self) -> None:
        out, row, search = self._out, self._row, self._search
        search.step(ALL_ACTIONS[out["action"][row]])
        out["reward"][row], out["ended"][row], out["success"][row] = (
            self._reward.collect(),
            search.is_over,
            search.success,
        )
        if search.is_over:
            self._restart()
        self._show()

    def _restart(self) -> None:
        task, distances_m = self._tasks.draw()
        self._search = Search(task, round(self._rng.choice(STEP_LIMIT_SHARES) * task.max_steps))
        self._reward = Reward(self._search, distances_m, self._spec.penalties)
        self._rays = rays.Rays(self._search)
        sentence = training_sentence(task.goal, self._spec.tasks, self._rng)
        self._views = Views(self._search, sentence, self._spec.with_boxes) if self._spec.with_images else None

    def _show(self) -> None:
        out, row = self._out, self._row
        self._rays.observe(out["rays"][row])
        out["distances_m"][row] = self._reward.distance_m, self._reward.best_m
        out["time"][row], out["cues"][row] = self._search.steps, rays.cues(self._search)
        if self._views and not self._search.collided:  # after a collision, the last images still hold
            self._views.capture(out, row)


class Shard:
    """Alternate `prepare` with `step`. It must stay picklable: a cluster keeps snapshots of it."""

    def __init__(self, spec: PoolSpec, worker: int, out: Arrays) -> None:
        """`out` has this worker's rows alone."""
        self.out, self._spec, self._steps_owed = out, spec, 0
        self._tasks = TaskStream(
            f"{spec.seed}/{worker}", spec.body, spec.with_images, spec.tasks, len(spec.rows(worker))
        )
        self._slots = [
            _Slot(row, f"{spec.seed}/{pool_row}", out, self._tasks, spec)
            for row, pool_row in enumerate(spec.rows(worker))
        ]

    def prepare(self) -> None:
        """While the learner thinks. All workers make houses on the same step, so none waits for another."""
        steps = self._steps_owed + math.ceil(self._spec.searches / self._spec.workers)
        houses, self._steps_owed = divmod(steps, self._spec.steps_per_house)
        for _ in range(houses):
            self._tasks.refresh()

    def step(self) -> None:
        """Takes the actions in `out`."""
        for slot in self._slots:
            slot.step()
