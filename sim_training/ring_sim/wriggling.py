"""A search over the discrete actions themselves, for a body that starts where it cannot turn."""

import heapq
import math

from ring.motion.actions import DONE, MOTIONS
from ring.motion.pose import Pose
from ring_sim.planner import cell_of, geodesic_m
from ring_sim.task import Task

MAX_POSES = 20_000
HEADINGS = 60
STEP_M = 0.05  # what a step costs beside the distance left: little, so that the search is greedy
LOOK_WITHIN_M = 0.5  # of a viewpoint; judging success is slow


def wriggle(task: Task) -> list[str] | None:
    """Actions that end in a successful `done` without a collision. They may pass close to things."""
    left_m = geodesic_m(task)
    if left_m[cell_of(task.start)] == math.inf:
        return None
    frontier: list[tuple[float, float, Pose, tuple[str, ...]]] = [
        (0.0, left_m[cell_of(task.start)], task.start, ())
    ]
    met = {_place(task.start)}
    while frontier and len(met) < MAX_POSES:
        _, distance_m, pose, actions = heapq.heappop(frontier)
        if distance_m < LOOK_WITHIN_M and task.succeeded(pose):
            return [*actions, DONE] if len(actions) < task.max_steps else None
        for action, motion in MOTIONS.items():
            after = task.scene.moved(task.embodiment, pose, motion)
            if after and _place(after) not in met:
                met.add(_place(after))
                # A body can edge into cells that the planner thinks too tight.
                after_m = left_m[cell_of(after)] if left_m[cell_of(after)] < math.inf else distance_m
                heapq.heappush(
                    frontier, (after_m + STEP_M * len(actions), after_m, after, (*actions, action))
                )
    return None


def _place(pose: Pose) -> tuple[int, int, int]:
    return *cell_of(pose), round(pose.yaw / math.tau * HEADINGS) % HEADINGS
