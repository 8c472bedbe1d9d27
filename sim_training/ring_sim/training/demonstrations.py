"""Batches from stored demonstrations, ours or the authors', with what the frozen eyes saw kept on disk."""

import hashlib
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from ring.errors import InputError
from ring.files import replacing
from ring.motion.actions import ALL_ACTIONS
from ring_sim.training.dataset import episode_paths, read_episode
from ring_sim.training.images import augmented, squares
from ring_sim.training.released import ReleasedEpisode, is_released, released_episodes
from ring_sim.training.replay import random_run
from ring_sim.training.searcher import Searcher
from ring_sim.training.views import VIEW_FIELDS, Arrays, Frames, images_of

LABELS = ("probabilities", "rays", "can_stop", "is_meant", "max_steps", "body", "boxes")


class Lesson(NamedTuple):
    goal: str
    first: Sequence[np.ndarray]
    second: Sequence[np.ndarray]  # empty for a body with one camera
    labels: Arrays  # `probabilities` and `last_action` of ALL_ACTIONS, and what else is known of each step


class Demonstrations:
    """Each row of a batch depends on its seed alone, so a run can resume exactly, on any number of ranks.

    An episode is encoded when it is first drawn, under one of `augmentations` draws if there are any.
    """

    def __init__(self, folder: Path, cache: Path, searcher: Searcher, augmentations: int) -> None:
        self._lessons = lessons_in(folder)
        self._names, self._augmentations = sorted(self._lessons), augmentations
        self._eyes, self._config = searcher.eyes, searcher.model.config
        source = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]
        self._cache = cache / f"{source}_{self._eyes.fingerprint()}"
        self._cache.mkdir(parents=True, exist_ok=True)

    def rows(self, seeds: Sequence[str], window: int) -> Frames:
        """Frames (len(seeds), window), packed as `Replay.sample` packs them."""
        rows = [self._row(Random(seed), window) for seed in seeds]
        return {name: torch.stack([row[name] for row in rows]).to(self._eyes.device) for name in rows[0]}

    def _row(self, rng: Random, window: int) -> Frames:
        runs: list[Frames] = []
        while room := window - sum(len(run["time"]) for run in runs):
            draw = rng.randint(1, self._augmentations) if self._augmentations else 0
            goal, frames = self._episode(rng.choice(self._names), draw)
            steps = random_run(len(frames["time"]), window, rng)
            run = {name: values[steps][:room] for name, values in frames.items()}
            numbers = {"goal": self._eyes.goal_number(goal), "episode": len(runs)}
            runs.append(run | {name: torch.full_like(run["time"], value) for name, value in numbers.items()})
        return {name: torch.cat([run[name] for run in runs]) for name in runs[0]}

    def _episode(self, name: str, draw: int) -> tuple[str, Frames]:
        path = self._cache / f"{name}_{draw}.pt"
        if not path.exists():
            with torch.random.fork_rng(), replacing(path) as draft:
                torch.manual_seed(zlib.crc32(path.name.encode()))
                torch.save(self._encode(self._lessons[name](), is_augmented=draw > 0), draft)
        goal, frames = torch.load(path, "cpu", weights_only=True, mmap=True)
        if self._config.embodiment_token and frames["body"].isnan().any():
            raise InputError(f"Episode {name} does not describe its body, which RING-EMB-COND needs.")
        if self._config.box_tokens and frames["boxes"].isnan().any():
            raise InputError(f"Episode {name} has no boxes, which --box-tokens needs.")
        return goal, frames

    def _encode(self, lesson: Lesson, is_augmented: bool) -> tuple[str, Frames]:
        steps, eyes = len(lesson.first), self._eyes
        unknown = {name: np.full((steps, *VIEW_FIELDS[name][0]), np.nan, "f4") for name in ("body", "boxes")}
        labels = {"time": np.arange(steps), **unknown}
        frames = {name: torch.tensor(values) for name, values in (labels | lesson.labels).items()}
        images = [squares(images, self._config.image_size) for images in (lesson.first, lesson.second)]
        first, second = (augmented(each) if is_augmented and len(each) else each for each in images)
        known = {"goal": torch.full((steps,), eyes.goal_number(lesson.goal))} | {
            name: frames[name] for name in unknown
        }
        has_second = torch.full((steps,), len(second) > 0, device=eyes.device)
        seen = eyes.look(first, second, has_second, {name: known[name].to(eyes.device) for name in known})
        return lesson.goal, frames | seen


def lessons_in(folder: Path) -> dict[str, Callable[[], Lesson]]:
    """By a name that suits a file."""
    if is_released(folder):
        return {episode.name: partial(_theirs, episode) for episode in released_episodes(folder)}
    return {path.stem: partial(_ours, path) for path in episode_paths(folder)}


def _ours(path: Path) -> Lesson:
    arrays = read_episode(path)
    labels = {name: arrays[name] for name in LABELS} | {"last_action": arrays["action"]}
    return Lesson(arrays["sentence"][0].decode(), *images_of(arrays), labels)


def _theirs(episode: ReleasedEpisode) -> Lesson:
    found = episode.read()
    actions = np.array([ALL_ACTIONS.index(name) for name in found.actions])
    labels = {
        "probabilities": np.eye(len(ALL_ACTIONS), dtype="f4")[actions],
        "last_action": np.roll(actions, 1),
    }
    first, second = map(list, found.cameras)
    return Lesson(found.goal, first, second, labels)
