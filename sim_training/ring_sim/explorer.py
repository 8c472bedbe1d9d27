"""The exploring expert of the SPOC supplement, B.5. It knows the house, but must see a target to go to it.

It takes the rooms depth first. In each it heads for unseen objects until it has seen three quarters of
them, and as soon as it sees a target it goes there. The A* expert drives every leg.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ring.motion.actions import DONE
from ring_sim.expert import follow_path
from ring_sim.house.parts import House
from ring_sim.planner import cell_of, clearance_m
from ring_sim.render.layout import CUBE
from ring_sim.search import Search
from ring_sim.task import SUCCESS_PIXELS

# The paper stops after the first round. A target may be among the last quarter, so there is a second.
SEEN_SHARES = (0.75, 1.0)


def rooms_depth_first(house: House, room: int, place: tuple[float, float]) -> list[int]:
    """From `place` in `room`, always through the door nearest to where it came in."""
    order: list[int] = []

    def visit(room: int, entrance: tuple[float, float]) -> None:
        order.append(room)
        for door in sorted(house.doors, key=lambda door: math.dist(door.pose[:2], entrance)):
            if room in door.rooms and (beyond := sum(door.rooms) - room) not in order:
                visit(beyond, door.pose[:2])

    visit(room, place)
    return order


class Explorer:
    def __init__(self, search: Search) -> None:
        self._search, self._task = search, search.task
        self._items = search.task.scene.house.items
        self._seen = np.zeros(len(self._items), bool)
        self._out_of_reach: set[int] = set()
        self._has_room = clearance_m(search.task) >= search.task.embodiment.passing_radius_m

    def actions(self) -> Iterator[str]:
        """Each must be taken before the next is asked for. With nowhere left to look, it gives up."""
        scene, start = self._task.scene, self._search.pose
        rooms = rooms_depth_first(scene.house, int(scene.room_of_cell[cell_of(start)]), start[:2])
        self._look()
        for share in SEEN_SHARES:
            self._out_of_reach.clear()  # from elsewhere, there may be a way
            for room in rooms:
                while True:
                    yield from self._route(self._seen_targets())  # if there is one, it ends the search
                    if (item := self._next_unseen(room, share)) is None:
                        break
                    yield from self._head_for(item)
        yield DONE

    def _head_for(self, item: int) -> Iterator[str]:
        """Until it, or another target, comes into view. Never to a squeeze: A* cannot start in one."""
        targets, route = self._seen_targets(), self._route([item])[:-1]
        trial, can_stop = Search(replace(self._task, start=self._search.pose)), []
        for action in route:
            trial.step(action)
            can_stop.append(self._has_room[cell_of(trial.pose)])
        for action, may_stop in zip(route, np.trim_zeros(np.array(can_stop), "b"), strict=False):
            yield action
            self._look()
            if may_stop and (self._seen[item] or self._seen_targets() != targets):
                return
        self._out_of_reach.add(item)

    def _next_unseen(self, room: int, share: float) -> int | None:
        """The nearest, unless enough of the room's objects have been seen."""
        objects = [n for n, item in enumerate(self._items) if item.room == room and item.model.index != CUBE]
        if self._seen[objects].sum() >= share * len(objects):
            return None
        unseen = (index for index in objects if not self._seen[index] and index not in self._out_of_reach)
        return min(unseen, key=functools.partial(self._task.distance_m, self._search.pose), default=None)

    def _seen_targets(self) -> list[int]:
        return [target for target in self._task.targets if self._seen[target]]

    def _route(self, items: list[int]) -> list[str]:
        """To where one of them is near and in view, ending in `done`. Empty if the expert finds no way."""
        goal = self._task.goal._replace(targets=tuple(items))
        errand = replace(self._task, goal=goal, start=self._search.pose)
        return (follow_path(errand) or []) if items else []

    def _look(self) -> None:
        for camera in self._task.embodiment.cameras:
            ids = self._task.scene.render(camera, self._search.pose).ids
            self._seen |= np.bincount(ids[ids >= 0], minlength=len(self._items)) >= SUCCESS_PIXELS
