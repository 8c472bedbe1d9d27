"""Trains RING from pixels to search as a demonstrator does. The small model first learns to see."""

import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch

from ring.errors import InputError
from ring.motion.actions import ACTIONS
from ring_sim.embodiment import Embodiment
from ring_sim.training import ranks
from ring_sim.training.course import Course
from ring_sim.training.dagger import LabelledSearches
from ring_sim.training.demonstrations import Demonstrations, lessons_in
from ring_sim.training.descent import Descent
from ring_sim.training.optimiser import MixedOptimiser
from ring_sim.training.pool import PoolSpec, SearchPool
from ring_sim.training.released import is_released
from ring_sim.training.replay import Replay, Store
from ring_sim.training.run import Budget
from ring_sim.training.searcher import Mimic, Searcher
from ring_sim.training.seeing import Seeing, learn_to_see
from ring_sim.training.student import Student
from ring_sim.training.teacher import load_teacher

STEPS_PER_HOUSE = 100
HANDOVER_SHARE = 0.3  # of the frames, by which the student drives every search


@dataclass(frozen=True)
class ImitationSettings:
    """The defaults suit the small model. Counts are totals over all ranks."""

    frames: int = 600_000
    glimpses: int = 600_000
    seed: int = 0
    workers: int = 1
    new_frames: int = 128  # for each update; also the number of searches that run at once
    batch_frames: int = 512
    frames_at_once: int = 65536  # of a batch, on one device
    window: int = 64
    replay_frames: int = 300_000
    augmentations: int = 0
    learning_rate: float = 3e-3


# Table 9 of the paper's supplement: 224 windows of 100 steps.
FULL_SIZE = ImitationSettings(
    glimpses=0, batch_frames=22_400, frames_at_once=100, window=100, augmentations=2, learning_rate=2e-4
)


class Imitation:
    """Learns from the demonstrations in `data`; without any, from searches that `teacher` labels."""

    def __init__(
        self,
        course: Course,
        settings: ImitationSettings,
        data: Path | None,
        teacher: Path,
        body: Embodiment | None,
    ) -> None:
        self._course, self._settings = course, settings
        self._data, self._teacher, self._body = data, teacher, body
        self._window = min(settings.window, settings.batch_frames)
        self._rows = ranks.share(settings.batch_frames // self._window, "windows in a batch")
        self._rows_at_once = min(max(settings.frames_at_once // self._window, 1), self._rows)
        self._check()

    def train(self, minutes: float) -> dict[str, float]:
        settings, course = self._settings, self._course
        deadline_s = time.monotonic() + 60 * minutes
        report: dict[str, float] = {}
        if course.learned["glimpses"] < settings.glimpses:
            budget = Budget(settings.glimpses, minutes)
            report = learn_to_see(
                course, budget, settings.learning_rate, settings.seed, settings.workers, self._body
            )
        if course.learned["glimpses"] >= settings.glimpses:
            budget = Budget(settings.frames, (deadline_s - time.monotonic()) / 60)
            report = self._from_data(self._data, budget) if self._data else self._from_teacher(budget)
        return report | course.learned

    def _check(self) -> None:
        """Finds what would stop the second stage, before the first takes its hour."""
        settings = self._settings
        Budget(settings.frames).check(self._course.learned["frames"])
        if lacking := set(ACTIONS) - set(self._course.model.config.usable_actions):
            raise InputError(f"Demonstrators take {', '.join(sorted(lacking))}, which this model lacks.")
        if self._rows % self._rows_at_once:
            raise InputError(f"{self._rows} windows cannot be learned {self._rows_at_once} at a time.")
        if self._course.is_full_size and (settings.glimpses or not self._data):
            raise InputError("A full-size model learns from --data, and takes no --glimpses.")
        if self._data and self._body and not settings.glimpses:
            raise InputError("--data has its own bodies. Give --robot to `ring sim generate` instead.")
        if self._data:
            lessons_in(self._data)
            return
        load_teacher(self._teacher)
        ranks.share(settings.new_frames, "searches")
        if settings.replay_frames < (least := self._course.model.config.context_length * settings.new_frames):
            raise InputError(f"--replay-frames must be at least {least}, to hold every running search.")

    def _student(self) -> Student:
        self._course.admit("glimpses", seeing := Seeing(self._course.model))
        return Student(seeing)

    def _descent(self, searcher: Searcher) -> Descent:
        self._course.admit("frames", searcher)
        taught, rate = searcher.taught, self._settings.learning_rate
        optimiser = (
            torch.optim.AdamW(taught.parameters(), rate, fused=True)
            if self._course.is_full_size
            else MixedOptimiser(taught, rate)
        )
        return Descent(searcher, optimiser, max_gradient_norm=1.0)

    def _from_data(self, data: Path, budget: Budget) -> dict[str, float]:
        settings, course = self._settings, self._course
        # The authors' data lacks the labels that the student's heads learn from.
        searcher = Mimic(course.model) if self._course.is_full_size or is_released(data) else self._student()
        descent = self._descent(searcher)
        source = Demonstrations(data, course.folder / "features", searcher, settings.augmentations)

        def iterate() -> dict[str, float]:
            own_rows = range(ranks.rank() * self._rows, (ranks.rank() + 1) * self._rows)
            seeds = [f"{settings.seed}/{course.learned['frames']}/{row}" for row in own_rows]
            starts = range(0, self._rows, self._rows_at_once)
            parts = (source.rows(seeds[start : start + self._rows_at_once], self._window) for start in starts)
            return {"frames": self._rows * self._window, **descent.step(parts, len(starts))}

        return course.train("frames", descent, iterate, budget, warms_up_again=False)

    def _from_teacher(self, budget: Budget) -> dict[str, float]:
        settings, course = self._settings, self._course
        seed = f"student/{settings.seed}/{course.learned['frames']}/{ranks.rank()}"
        descent = self._descent(student := self._student())
        store = Store(settings.replay_frames // ranks.size(), student.eyes.device)
        replay, searches = Replay(store, Random(f"replay/{seed}")), settings.new_frames // ranks.size()
        spec = PoolSpec(
            seed,
            settings.workers,
            searches,
            STEPS_PER_HOUSE,
            with_images=True,
            body=self._body,
            tasks=course.model.config.goal_kinds,
            with_boxes=course.model.config.box_tokens,
        )
        handover_frames = max(round(HANDOVER_SHARE * budget.total_frames), 1)
        with SearchPool(spec) as pool:
            source = LabelledSearches(pool, student, load_teacher(self._teacher)[0], handover_frames)

            def iterate() -> dict[str, float]:
                counts = source.feed(replay, course.learned["frames"])
                count = self._rows // self._rows_at_once
                parts = (replay.sample(self._rows_at_once, self._window) for _ in range(count))
                return {**counts, **descent.step(parts, count)}

            return course.train("frames", descent, iterate, budget)
