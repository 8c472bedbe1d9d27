"""The benchmark's episodes. They are frozen under a hash in the tests, so that figures compare."""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from ring.errors import InputError
from ring.policy import goal_kinds, goals
from ring_sim import wording
from ring_sim.embodiment import ROBOTS, random_embodiment
from ring_sim.expert import follow_path, solve
from ring_sim.house import generate_house
from ring_sim.house.parts import House
from ring_sim.scene import Scene
from ring_sim.task import Goal, Task, random_start
from ring_sim.tasks import kind_named

HEADLINE_ROBOTS = ("stretch", "stretch_two_cameras", "stretch_nav_camera", "locobot", "go1")
FROZEN = "object"  # this task's episodes must stay as they are, so it keeps its own way of drawing them
MIN_EXPERT_STEPS = 5
STARTS_PER_HOUSE = 4
MAX_HOUSES = 2000
HOUSES_COMPARED = 12  # at a time, so that rare things and places get their turn


class Episode(NamedTuple):
    task: Task
    expert_actions: list[str]


def draw_episode(
    split: str, robot: str, index: int, seed: int = 0, text: str | None = None, kind: str = "object"
) -> Episode:
    """The first of `attempts` that the expert solves, in enough steps."""
    for task in attempts(split, robot, index, seed, text, kind):
        actions = follow_path(task) if task.goal.kind == FROZEN else solve(task)
        if actions and len(actions) >= MIN_EXPERT_STEPS:
            return Episode(task, actions)
    example = goal_kinds.EXAMPLES.get(goals.kind_of(text) if text else kind)
    raise InputError(
        f"None of {MAX_HOUSES} houses offers {text or kind!r} within {robot}'s reach. "
        f"The simulator needs every part of a goal, as in {example!r}."
    )


def benchmark_task(robot: str, index: int, seed: int = 0, goal: str | None = None) -> Task:
    """Without a `goal`, the benchmark's episode of this number."""
    return draw_episode("benchmark", robot, index, seed, goal).task


def require_known_robot(robot: str) -> None:
    if robot != "random" and robot not in ROBOTS:
        raise InputError(f"The simulator has no robot {robot!r}. It has: {', '.join(ROBOTS)}, random.")


def attempts(split: str, robot: str, index: int, seed: int, text: str | None, kind: str) -> Iterator[Task]:
    """A seeded sequence of houses, goals and starts: for what `text` asks, or else the `kind`'s next name.

    Every house's seed begins with `split`, so no choice of numbers gives two splits the same house.
    """
    require_known_robot(robot)
    if text:
        text = goals.resolve(text, goals.CATEGORIES, list(goal_kinds.EXAMPLES))
        kind = goals.kind_of(text)
    names = kind_named(kind).names
    name = goals.subject(text, goals.CATEGORIES) if text and kind == FROZEN else names[index % len(names)]

    def is_wanted(goal: Goal) -> bool:
        return wording.is_asked_for(goal, text) if text and kind != FROZEN else goal.name == name

    key = f"{split}/{seed}/{robot}/{index}" + ("" if kind == FROZEN else f"/{kind}")
    for house, goal in _offers(key, kind, is_wanted):
        scene, rng = Scene(house), Random(f"episode/{house.seed}")
        body = random_embodiment(rng) if robot == "random" else ROBOTS[robot]
        for _ in range(STARTS_PER_HOUSE):
            yield kind_named(kind).task(scene, body, goal, random_start(scene, body, rng))


def _offers(key: str, kind: str, is_wanted: Callable[[Goal], bool]) -> Iterator[tuple[House, Goal]]:
    """Each episode ranks all words at random. So a word that many houses offer is no likelier to win."""

    def rank(offer: tuple[House, Goal]) -> list[float]:
        return [Random(f"{key}/{slot}").random() for slot in offer[1].slots]

    count = 1 if kind == FROZEN else HOUSES_COMPARED
    for first in range(0, MAX_HOUSES, count):
        houses = (generate_house(f"{key}/{attempt}") for attempt in range(first, first + count))
        offers = [(house, goal) for house in houses for goal in kind_named(kind).offers(house)]
        yield from sorted((offer for offer in offers if is_wanted(offer[1])), key=rank)
