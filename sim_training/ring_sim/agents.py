"""Whatever can drive a search: a bundle, either expert, the teacher or chance."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from random import Random

import numpy as np

from ring.errors import InputError
from ring.model_names import FRONTIER_POLICY
from ring.motion.actions import ACTIONS, ALL_ACTIONS
from ring.policy.bundle import locate, read_manifest, sha256
from ring.policy.detector import no_boxes
from ring.policy.manifest import MANIFEST_FILE
from ring.robots.embodiment import embodiment_values
from ring_sim import wording
from ring_sim.benchmark import Episode
from ring_sim.boxes import TrueBoxes
from ring_sim.controls import (
    BARE_CATEGORY,
    BLACK_IMAGES,
    HELD_OUT_WORDING,
    NO_BOXES,
    SHUFFLED_GOALS,
    TRUE_BOXES,
)
from ring_sim.explorer import Explorer
from ring_sim.search import Search, bundle_draws
from ring_sim.tasks.room import RoomTask

Decide = Callable[[], tuple[str, Mapping[str, float]]]  # an action, and the chances it was drawn from
Agent = Callable[[Episode, Search, str], Decide]  # takes on a search of that episode, with a seed

SHIPPED_TEACHER = Path(__file__).parent / "training" / "data" / "teacher.pt"


@functools.cache
def load_agent(name: str, control: str | None = None) -> Agent:
    """`expert`, `explorer`, `random`, `teacher` or its `.pt` file, or a bundle, which `control` handicaps."""
    if name not in _SCRIPTS and not _teacher_file(name):
        return _bundle(name, control)
    if control:
        raise InputError(f"The control {control} applies to bundles, and {name} is not one.")
    return _teacher(path) if (path := _teacher_file(name)) else _SCRIPTS[name]


def agents_checksum(*names: str) -> str:
    """Of the files that these agents are loaded from. A bundle's manifest vouches for its other files."""
    return " ".join(map(_checksum, names))


def _checksum(name: str) -> str:
    if name in _SCRIPTS or name == FRONTIER_POLICY:
        return name
    if path := _teacher_file(name):
        if not path.is_file():
            raise InputError(f"There is no teacher {path}.")
        return sha256(path)
    read_manifest(name)
    return sha256(locate(name) / MANIFEST_FILE)


def _teacher_file(name: str) -> Path | None:
    return SHIPPED_TEACHER if name == "teacher" else Path(name) if name.endswith(".pt") else None


def _expert(episode: Episode, search: Search, seed: str) -> Decide:
    actions = episode.expert_actions
    return lambda: (actions[search.steps], {actions[search.steps]: 1.0})


def _explorer(episode: Episode, search: Search, seed: str) -> Decide:
    if isinstance(search.task, RoomTask):
        raise InputError("The explorer looks for things, and not for rooms. Use the expert or the teacher.")
    actions = Explorer(search).actions()
    return lambda: (action := next(actions), {action: 1.0})


def _random(episode: Episode, search: Search, seed: str) -> Decide:
    rng = Random(f"random/{seed}")
    return lambda: (rng.choice(ACTIONS), dict.fromkeys(ACTIONS, 1 / len(ACTIONS)))


_SCRIPTS: dict[str, Agent] = {"expert": _expert, "explorer": _explorer, "random": _random}


def _teacher(path: Path) -> Agent:
    import torch

    from ring_sim.training import rays
    from ring_sim.training.teacher import load_teacher

    torch.set_num_threads(1)
    teacher = load_teacher(path)[0].requires_grad_(False)

    def start(episode: Episode, search: Search, seed: str) -> Decide:
        rng, memory, observation = (
            Random(f"teacher/{seed}"),
            teacher.empty_memory(1),
            torch.zeros(1, rays.SIZE),
        )
        sensor = rays.Rays(search)

        def decide() -> tuple[str, Mapping[str, float]]:
            nonlocal memory
            sensor.observe(observation.numpy()[0])
            cues = torch.from_numpy(rays.cues(search))[None]
            probabilities, memory = teacher.step(observation, cues, torch.tensor([search.steps]), memory)
            chances = probabilities[0].tolist()
            return rng.choices(ALL_ACTIONS, chances)[0], dict(zip(ALL_ACTIONS, chances, strict=True))

        return decide

    return start


def _bundle(name: str, control: str | None) -> Agent:
    """It gets images and the goal's text, and nothing of the house but under `true-boxes`."""
    from ring.policy import Policy

    policy = Policy.load(name, threads=1)
    if unknown := set(policy.manifest.actions) - set(ALL_ACTIONS):
        raise InputError(
            f"The benchmark has no action {', '.join(sorted(unknown))}, which {name} may choose."
        )
    if control in (TRUE_BOXES, NO_BOXES) and not policy.graphs.reads_boxes:
        raise InputError(f"The control {control} needs a bundle that was trained with --box-tokens.")

    def start(episode: Episode, search: Search, seed: str) -> Decide:
        task, truth = episode.task, TrueBoxes(episode.task)
        sampling_seed, other_goal = bundle_draws(seed, task.goal)
        handicaps: dict[str | None, str] = {
            SHUFFLED_GOALS: other_goal,
            BARE_CATEGORY: wording.bare(task.goal),
            HELD_OUT_WORDING: wording.held_out(task.goal, Random(f"wording/{seed}")),
        }
        goal = handicaps.get(control, wording.plain(task.goal))
        body = embodiment_values(task.embodiment)
        run = policy.start(goal, sampling_seed, body, verbatim=control in (BARE_CATEGORY, HELD_OUT_WORDING))

        def decide() -> tuple[str, Mapping[str, float]]:
            cameras = search.task.embodiment.cameras
            if control == BLACK_IMAGES:
                decision = run.step([np.zeros((*reversed(camera.size), 3), np.uint8) for camera in cameras])
            else:
                images = [task.scene.render_rgb(camera, search.pose) for camera in cameras]
                boxes = no_boxes() if control == NO_BOXES else None
                if control == TRUE_BOXES:
                    boxes = truth.in_frames([task.scene.render(camera, search.pose) for camera in cameras])
                decision = run.step(images, boxes=boxes)
            return decision.action, decision.probabilities

        return decide

    return start
