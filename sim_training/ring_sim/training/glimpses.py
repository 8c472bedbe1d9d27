"""Single views of training houses, from which RING learns to see.

A search shows a small object in few of its frames, and then many times over. So most glimpses are aimed
at one, each from a new body and a new place.
"""

import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from ring.motion.actions import MOTIONS
from ring.motion.pose import Pose
from ring_export import tokenize_goals
from ring_export.model import ModelConfig
from ring_export.model.sentence_encoder import with_stray_words
from ring_sim.embodiment import Embodiment, random_embodiment
from ring_sim.house import generate_house
from ring_sim.render.layout import view_of
from ring_sim.render.raster import sight
from ring_sim.scene import Frame, Scene
from ring_sim.search import Search
from ring_sim.task import GOAL_OF_KIND, GOALS, Goal, Task, category_goal, random_start, targets_by_goal
from ring_sim.tasks import kind_named
from ring_sim.training import rays
from ring_sim.training.images import squares
from ring_sim.training.tasks import in_turn, training_sentence, with_likely_camera
from ring_sim.training.views import VIEW_FIELDS, Frames, Views, images_of, zeros

GLIMPSES_PER_HOUSE = 16
AT_TARGET_SHARE, AT_CLUTTER_SHARE = 0.55, 0.1  # the rest look anywhere
ASKED_FOR_SHARE = 0.6  # of those aimed at a target; the rest show what not to mistake for the goal
SMALL_M = 0.5
SMALL_GOAL_WEIGHT = 2.5
NEAREST_M, FURTHEST_M = 0.4, 4.0
AIM_TRIES = 20
AT_LOOKALIKE_SHARE = 0.3  # for a qualified goal: at another of its category
# Few houses have a blue mug beside the red one. So this share asks for a thing in another house's words, and
# takes them for false. Now and then they are true, and only too ambiguous to be offered here.
DECOY_SHARE = 0.25
SLOT_BINS = 512
FIELDS = VIEW_FIELDS | {
    "rays": ((rays.SIZE,), np.float32),
    "slots": ((SLOT_BINS,), np.bool_),  # what the sentence means, whatever its wording
    "is_blocked": ((), np.bool_),
    "colour": ((3,), np.float32),  # of what shows of the goal's category, from 0 to 1; zeros for nothing
}
LABELS = (*(FIELDS.keys() - VIEW_FIELDS), "classes", "depth", "can_stop", "is_meant", "body", "boxes")

View = tuple[Embodiment, Pose]


class Glimpses(IterableDataset):
    """Endless batches of `count` new frames."""

    def __init__(self, seed: str, count: int, config: ModelConfig, body: Embodiment | None = None) -> None:
        self._seed, self._count, self._config, self._body = seed, count, config, body

    def __iter__(self) -> Iterator[Frames]:
        worker, config = get_worker_info(), self._config
        seed = f"{self._seed}/{worker.id if worker else 0}"
        tasks, rng = glimpse_tasks(seed, self._body, config.goal_kinds), Random(f"sentences/{seed}")
        while True:
            arrays = zeros(FIELDS, self._count)
            for row, task in enumerate(itertools.islice(tasks, self._count)):
                search = Search(task)
                sentence = training_sentence(task.goal, config.goal_kinds, rng)
                frame = Views(search, sentence, config.box_tokens).capture(arrays, row)
                arrays["colour"][row] = _colour(frame, task)
                rays.Rays(search).observe(arrays["rays"][row])
                arrays["slots"][row, slot_bins(task.goal)] = True
                arrays["is_blocked"][row] = not task.scene.moved(
                    task.embodiment, task.start, MOTIONS["move_ahead"]
                )
            token_ids = tokenize_goals(config, [sentence.decode() for sentence in arrays["sentence"]])
            if config.text_encoder == "sentences":
                token_ids = with_stray_words(token_ids, rng)
            inputs = {"image": squares(images_of(arrays)[0], config.image_size), "token_ids": token_ids}
            yield inputs | {name: torch.from_numpy(arrays[name]) for name in LABELS}


def slot_bins(goal: Goal) -> list[int]:
    """Hashed, so that a new task needs no list of its words."""
    return [zlib.crc32(repr(slot).encode()) % SLOT_BINS for slot in (goal.kind, *goal.slots)]


def _colour(frame: Frame, task: Task) -> np.ndarray:
    pixels = frame.rgb[np.append(task.is_of_its_category, False)[frame.ids]]
    return pixels.mean(0) / 255 if len(pixels) >= rays.FEW_PIXELS else np.zeros(3)


def glimpse_tasks(
    seed: str, only_body: Embodiment | None = None, tasks: Sequence[str] = ("object",)
) -> Iterator[Task]:
    """Each task's start is a glimpse."""
    rng, turns = Random(f"glimpses/{seed}"), itertools.cycle(in_turn(tasks))
    shown = dict.fromkeys(GOALS, 1.0)
    asked: dict[tuple[str, str], Goal] = {}
    for number in itertools.count():
        house = generate_house(f"train/glimpses/{seed}/{number}")
        if not targets_by_goal(house):
            continue
        scene, offers = Scene(house), {name: list(kind_named(name).offers(house)) for name in tasks}
        asked_elsewhere = dict(asked)
        for name in itertools.islice(turns, GLIMPSES_PER_HOUSE):
            if name == "object":
                goal, view = _of_a_category(scene, shown, only_body, rng)
            elif offers[name]:
                goal = rng.choice(offers[name])
                earlier, asked[name, goal.category] = asked_elsewhere.get((name, goal.category)), goal
                decoy = (
                    earlier if earlier and all(earlier.slots != own.slots for own in offers[name]) else None
                )
                goal, view = _of_a_qualified_goal(scene, goal, decoy, only_body, rng)
            else:
                continue
            body = view[0] if view else only_body or _body(rng)
            yield kind_named(name).task(
                scene, body, goal, view[1] if view else random_start(scene, body, rng)
            )


def _of_a_category(
    scene: Scene, shown: dict[str, float], only_body: Embodiment | None, rng: Random
) -> tuple[Goal, View | None]:
    targets = targets_by_goal(scene.house)
    small = [index for index, item in enumerate(scene.house.items) if max(item.size) < SMALL_M]
    names = sorted(targets)
    chance, name, view = rng.random(), rng.choice(names), None
    if chance < AT_TARGET_SHARE:
        (subject,) = rng.choices(names, [shown[name] ** -4 for name in names])  # rare things get their share
        item = rng.choice(targets[subject])
        if view := _aimed(scene, item, only_body, rng):
            shown[subject] += 1 / SMALL_GOAL_WEIGHT if item in small else 1
            name = subject if rng.random() < ASKED_FOR_SHARE else name
    elif chance < AT_TARGET_SHARE + AT_CLUTTER_SHARE and small:
        view = _aimed(scene, rng.choice(small), only_body, rng)
    return category_goal(name, targets[name]), view


def _of_a_qualified_goal(
    scene: Scene, goal: Goal, decoy: Goal | None, only_body: Embodiment | None, rng: Random
) -> tuple[Goal, View | None]:
    """Only a thing of the right category that does not count shows what the rest of the sentence is for."""
    if goal.category and rng.random() < DECOY_SHARE and decoy:
        return decoy._replace(targets=()), _aimed(scene, rng.choice(goal.targets), only_body, rng)
    categories = [GOAL_OF_KIND.get(item.kind) for item in scene.house.items]
    wanted, chance = goal.category, rng.random()
    others = [index for index, name in enumerate(categories) if name and index not in goal.targets]
    lookalikes = [index for index in others if categories[index] == wanted] or others
    if chance < AT_TARGET_SHARE:
        return goal, _aimed(scene, rng.choice(goal.targets), only_body, rng)
    if chance < AT_TARGET_SHARE + AT_LOOKALIKE_SHARE and lookalikes:
        return goal, _aimed(scene, rng.choice(lookalikes), only_body, rng)
    return goal, None


def _body(rng: Random) -> Embodiment:
    return with_likely_camera(random_embodiment(rng, two_camera_share=0), rng)


def _aimed(scene: Scene, index: int, only_body: Embodiment | None, rng: Random) -> View | None:
    """A body, and a place where it fits, from which an item can be made out."""
    item, bounds = scene.house.items[index], scene.house.bounds
    for _ in range(AIM_TRIES):
        body, bearing = only_body or _body(rng), rng.uniform(-math.pi, math.pi)
        camera, distance_m = body.cameras[0], rng.uniform(NEAREST_M, FURTHEST_M) + max(item.size[:2]) / 2
        x, y = item.pose.x - distance_m * math.cos(bearing), item.pose.y - distance_m * math.sin(bearing)
        pose = Pose(x, y, bearing + math.atan(rng.uniform(-1, 1) * camera.half_tangents[0]))
        if not (0 < x < bounds.x1 and 0 < y < bounds.y1) or scene.collides(body, pose):
            continue
        if (
            sight(scene.meshes, scene.items, index, view_of(camera, pose), *camera.size, 12)[0]
            >= rays.FEW_PIXELS
        ):
            return body, pose
    return None
