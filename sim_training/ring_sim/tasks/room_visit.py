"""Visit all four rooms: `subtask_done` well inside each, and then `done`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from ring.motion.actions import DONE, SUBTASK_DONE
from ring.motion.pose import Pose
from ring.stack.settings import TOUR_STEPS
from ring_sim.expert import solve
from ring_sim.explorer import rooms_depth_first
from ring_sim.house.parts import House
from ring_sim.planner import cell_of
from ring_sim.search import Search
from ring_sim.task import Goal
from ring_sim.tasks import Templates
from ring_sim.tasks.room import INSIDE_M, WELL_INSIDE_M, RoomTask, furniture

NAMES = ("two", "three", "four", "five", "six", "seven", "eight")
TURNS = 1  # each takes several times as many steps
TEMPLATES = Templates(
    trained=(
        "visit all {count} rooms",
        "{go} each of the {count} rooms",
        "explore all {count} rooms in the house",
    ),
    held_out=("tour every one of the {count} rooms", "check all {count} rooms of this home"),
    bare="visit all rooms",
)


@dataclass(frozen=True)
class RoomVisit(RoomTask):
    """A room stops counting once it has been visited. Any other `subtask_done` only wastes its step."""

    max_steps: ClassVar[int] = TOUR_STEPS
    has_subtasks: ClassVar[bool] = True

    def after_subtask(self, robot: Pose) -> "RoomVisit":
        room = self.room_around(*self.embodiment.centre(robot)[:2], INSIDE_M)
        if room is None:
            return self
        return replace(
            self, goal=self.goal._replace(targets=furniture(self.scene.house, self.rooms - {room}))
        )

    def found_at_m(self, robot: Pose) -> float:
        return math.inf if self.goal.targets else 0.0

    def plausible_at_m(self, robot: Pose) -> float:
        """A tour may end anywhere."""
        return 0.0

    def cues(self, robot: Pose) -> Mapping[str, bool]:
        return {DONE: not self.goal.targets, SUBTASK_DONE: self.is_inside(robot, WELL_INSIDE_M)}


TASK = RoomVisit


def offers(house: House) -> Iterator[Goal]:
    found = furniture(house, rooms := range(len(house.rooms)))
    if len(rooms) > 1 and len({house.items[number].room for number in found}) == len(rooms):
        yield Goal("room_visit", count := NAMES[len(rooms) - 2], (("count", count),), found)


@solve.register
def _tour(task: RoomVisit) -> list[str] | None:
    """Depth first, as the paper's planner."""
    scene, search, actions = task.scene, Search(task), []
    for room in rooms_depth_first(scene.house, int(scene.room_of_cell[cell_of(task.start)]), task.start[:2]):
        goal = task.goal._replace(targets=furniture(scene.house, {room}))
        if not (leg := solve(RoomTask(scene, task.embodiment, goal, search.pose))):
            return None
        for action in (*leg[:-1], SUBTASK_DONE):
            search.step(action)
            actions.append(action)
    return None if search.is_over else [*actions, DONE]
