"""Find a mug: any thing of one category."""

from collections.abc import Iterator

from ring_sim.house.parts import House
from ring_sim.task import GOALS, Goal, category_goal, targets_by_goal
from ring_sim.tasks import Templates

NAMES = GOALS
TURNS = 8  # it is what most people ask for
TEMPLATES = Templates(
    trained=("{find} a {thing}", "{find} the {thing}", "{find} my {thing}", "{go} a {thing}"),
    held_out=("{find} a {thing}", "{go} any {thing}"),
    bare="find a {thing}",
)


def offers(house: House) -> Iterator[Goal]:
    return (category_goal(name, targets) for name, targets in targets_by_goal(house).items())
