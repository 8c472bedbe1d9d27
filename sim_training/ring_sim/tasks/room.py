"""Go to the bathroom: `done` with the body's centre well inside any room of that kind."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ring.motion.actions import DONE
from ring.motion.pose import Pose
from ring_sim.house.parts import House, Rect
from ring_sim.house.plan import ROOM_KINDS
from ring_sim.planner import Cell, centre_of, roomy_cells, viewpoints
from ring_sim.render.layout import CUBE
from ring_sim.task import Goal, Task
from ring_sim.tasks import Templates

NAMES = ROOM_KINDS
TURNS = 1  # it is soon learned
TEMPLATES = Templates(
    trained=("{go} the {room}", "{find} the {room}", "{go} a {room}", "enter the {room}"),
    held_out=("{go} the {room}", "step into my {room}"),
    bare="go to a room",
)
INSIDE_M = 0.5  # from the walls, so that a doorway does not count
WELL_INSIDE_M = 0.8  # where a demonstrator goes: steps are discrete, and a student judges by eye


@dataclass(frozen=True)
class RoomTask(Task):
    """Its targets are the furniture of the rooms that count. They are only landmarks to head for."""

    @property
    def rooms(self) -> set[int]:
        return {self.scene.house.items[target].room for target in self.goal.targets}

    def room_around(self, x: float, y: float, inside_m: float) -> int | None:
        """Of those that count."""
        floors = ((room, self.scene.house.rooms[room].floor.grown(-inside_m)) for room in self.rooms)
        return next((room for room, floor in floors if floor.holds(Rect(x, y, x, y))), None)

    def is_inside(self, robot: Pose, inside_m: float = INSIDE_M) -> bool:
        return self.room_around(*self.embodiment.centre(robot)[:2], inside_m) is not None

    def found_at_m(self, robot: Pose) -> float:
        return 0.0 if self.is_inside(robot) else math.inf

    def plausible_at_m(self, robot: Pose) -> float:
        return self.found_at_m(robot)

    def cues(self, robot: Pose) -> Mapping[str, bool]:
        return {DONE: self.is_inside(robot, WELL_INSIDE_M)}


TASK = RoomTask


def offers(house: House) -> Iterator[Goal]:
    for kind in ROOM_KINDS:
        if found := furniture(house, {room.index for room in house.rooms if room.kind == kind}):
            yield Goal("room", kind, (("room", kind),), found)


def furniture(house: House, rooms: Collection[int]) -> tuple[int, ...]:
    """What stands on the floors of these rooms."""
    return tuple(
        number
        for number, item in enumerate(house.items)
        if item.room in rooms and item.model.index != CUBE and item.z == 0
    )


@viewpoints.register
def _inner_cells(task: RoomTask, clearance: np.ndarray) -> dict[Cell, int]:
    cells = ((i, j) for i, j in roomy_cells(task, clearance).tolist())
    inner = (cell for cell in cells if task.room_around(*centre_of(cell), WELL_INSIDE_M) is not None)
    return dict(zip(inner, itertools.cycle(task.goal.targets)))  # there is nothing to face
