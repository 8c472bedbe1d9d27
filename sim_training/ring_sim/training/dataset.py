"""Demonstrations on disk: a folder with `dataset.json`, and one NumPy archive for each episode."""

import contextlib
import functools
import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from ring.errors import InputError
from ring.files import replacing
from ring.motion.actions import ALL_ACTIONS
from ring_sim.agents import agents_checksum, load_agent
from ring_sim.benchmark import draw_episode
from ring_sim.parallel import as_finished
from ring_sim.search import Search
from ring_sim.training import rays
from ring_sim.training.tasks import in_turn, training_sentence
from ring_sim.training.views import LANDSCAPE, PORTRAIT, VIEW_FIELDS, Arrays, Views, zeros

FORMAT = "ring-demonstrations/4"
IMAGES = ("image", "second_image")
FIELDS = VIEW_FIELDS | {
    "rays": ((rays.SIZE,), np.float32),
    "probabilities": ((len(ALL_ACTIONS),), np.float32),
    "action": ((), np.int64),  # the one before
    "time": ((), np.int64),
}


def generate(
    folder: Path,
    demonstrator: str,
    robot: str,
    episodes: int,
    seed: int,
    workers: int,
    tasks: Sequence[str] = ("object",),
) -> int:
    """Writes the episodes that `folder` still lacks, and returns the number of frames in all of them."""
    description, path = (
        {"format": FORMAT, "demonstrator": demonstrator, "robot": robot, "seed": seed, "tasks": list(tasks)},
        folder / "dataset.json",
    )
    checksum = functools.partial(agents_checksum, demonstrator)
    checksum()  # a bad name fails here, even if no episode is missing
    if any(folder.iterdir()) and (found := _description(folder)) != description:
        raise InputError(f"{folder} holds other demonstrations ({found}). Choose another --out.")
    frames, missing = 0, []
    for index in range(episodes):
        if (episode := _episode_path(folder, index)).exists():
            with _opened(episode) as stored:
                frames += len(stored["time"])
        else:
            missing.append(index)
    # Only this process writes, so a cluster needs no shared folder.
    record = functools.partial(_record, demonstrator, robot, seed, tasks)
    for position, (steps, archive) in as_finished(record, missing, workers, checksum):
        if not path.exists():
            path.write_text(json.dumps(description))
        with replacing(_episode_path(folder, missing[position])) as draft:
            draft.write_bytes(archive)
        frames += steps
    return frames


def episode_paths(folder: Path) -> list[Path]:
    _check_format(folder)
    paths = sorted(folder.glob("episode_*.npz"))
    if not paths:
        raise InputError(f"{folder} holds no episodes. `ring sim generate` writes them.")
    return paths


def tasks_in(folder: Path) -> tuple[str, ...]:
    _check_format(folder)
    return tuple(_description(folder)["tasks"])


def read_episode(path: Path) -> Arrays:
    """FIELDS, with a row for each step."""
    with _opened(path) as stored:
        arrays = dict(stored)
        for name in IMAGES:
            jpegs = np.split(arrays.pop(f"{name}_jpeg"), arrays.pop(f"{name}_ends"))[:-1]
            arrays[name] = np.zeros((len(arrays["time"]), *FIELDS[name][0]), np.uint8)
            for row, jpeg in enumerate(jpegs):
                arrays[name][row] = np.asarray(Image.open(io.BytesIO(jpeg.tobytes()))).ravel()
    return arrays


def _check_format(folder: Path) -> None:
    if (found := _description(folder).get("format")) != FORMAT:
        raise InputError(f"{folder} is in the format {found}, and this version of ring reads {FORMAT}.")


def _episode_path(folder: Path, index: int) -> Path:
    return folder / f"episode_{index:07d}.npz"


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Arrays]:
    try:
        with np.load(path) as stored:
            yield stored
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged ({error}). Delete it, and `ring sim generate` writes it again."
        ) from error


def _description(folder: Path) -> dict:
    try:
        return dict(json.loads((folder / "dataset.json").read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is not a folder of demonstrations: {error}") from error


def _record(demonstrator: str, robot: str, seed: int, tasks: Sequence[str], index: int) -> tuple[int, bytes]:
    """An episode's length, and its file."""
    kinds = in_turn(tasks)
    kind, turn = kinds[index % len(kinds)], index // len(kinds)
    # Each task numbers its own episodes, so that its names come in turn.
    number = turn * kinds.count(kind) + kinds[: index % len(kinds)].count(kind)
    episode = draw_episode("train", robot, number, seed, kind=kind)
    search = Search(episode.task)
    decide = load_agent(demonstrator)(episode, search, f"{seed}/{index}")
    sentence = training_sentence(episode.task.goal, tasks, Random(f"sentence/{seed}/{index}"))
    views, sensor = Views(search, sentence, with_boxes=True), rays.Rays(search)
    arrays = zeros(FIELDS, search.max_steps)
    while not search.is_over:
        row = search.steps
        views.capture(arrays, row)
        sensor.observe(arrays["rays"][row])
        action, probabilities = decide()
        arrays["probabilities"][row] = [probabilities.get(name, 0.0) for name in ALL_ACTIONS]
        arrays["action"][row], arrays["time"][row] = ALL_ACTIONS.index(search.last_action or action), row
        search.step(action)
    arrays = {name: values[: search.steps] for name, values in arrays.items()}
    shape = PORTRAIT if arrays["is_portrait"][0] else LANDSCAPE
    for name, is_used in zip(IMAGES, (True, arrays["has_second"][0]), strict=True):
        jpegs = [_jpeg(flat.reshape(shape)) for flat in arrays.pop(name) if is_used]
        arrays[f"{name}_jpeg"] = np.frombuffer(b"".join(jpegs), np.uint8)
        arrays[f"{name}_ends"] = np.cumsum([len(jpeg) for jpeg in jpegs], dtype=np.int64)
    archive = io.BytesIO()
    np.savez(archive, **arrays)  # type: ignore[arg-type]
    return search.steps, archive.getvalue()


def _jpeg(image: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "JPEG", quality=95, subsampling=0)  # small things keep their colour
    return encoded.getvalue()
