"""Why a search missed. It is judged afterwards, from the poses, so it cannot change an episode."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ring.motion.actions import DONE
from ring.motion.pose import Pose
from ring.report.scores import Outcome, Scores, score
from ring_sim.render.layout import view_of
from ring_sim.render.raster import sight
from ring_sim.search import Search
from ring_sim.task import SUCCESS_PIXELS, Task

NEVER_SAW, SAW_AND_PASSED, STUCK, STOPPED_WRONGLY, REJECTED_GOAL = FAILURES = (
    "never_saw",
    "saw_and_passed",
    "stuck",
    "stopped_wrongly",
    "rejected_goal",
)
STUCK_STEPS, STUCK_RADIUS_M = 100, 0.5
_SAMPLES = 32  # a side of the target's box. Small boxes, where the count decides, are still counted exactly


class Standpoint(NamedTuple):
    """Where an agent decided on a step."""

    task: Task  # with the camera as it was tilted then
    pose: Pose


def failure_of(search: Search, path: Sequence[Standpoint]) -> str | None:
    """Of a finished search: the first class that fits, or None for a success."""
    if search.success:
        return None
    if not search.steps:
        return REJECTED_GOAL
    if search.last_action == DONE:
        return STOPPED_WRONGLY
    if all(math.dist(pose[:2], search.pose[:2]) <= STUCK_RADIUS_M for _, pose in path[-STUCK_STEPS:]):
        return STUCK
    return SAW_AND_PASSED if any(_shows_target(*each) for each in set(path)) else NEVER_SAW


def _shows_target(task: Task, robot: Pose) -> bool:
    """In any camera and at any distance."""
    scene = task.scene
    views = [(view_of(camera, robot), *camera.size) for camera in task.embodiment.cameras]
    return any(
        sight(scene.meshes, scene.items, target, *view, _SAMPLES)[0] >= SUCCESS_PIXELS
        for view in views
        for target in task.targets
    )


def score_with_failures(outcomes: Sequence[Outcome]) -> Scores:
    counts = {name: sum(outcome.failure == name for outcome in outcomes) for name in FAILURES}
    return score(outcomes) | {"failures": counts}


def failure_table(scores: Scores) -> str:
    """Of a `breakdown` by `score_with_failures`: the misses by goal, by robot, and in all."""

    def line(name: str, cells: Sequence[object]) -> str:
        return f"{name:20}" + "".join(f"{cell:>17}" for cell in cells)

    blocks = (
        "\n".join(line(name, list(row["failures"].values())) for name, row in rows.items())
        for rows in (scores["by_goal"], scores["by_robot"], {"all": scores})
    )
    return line("misses", [name.replace("_", " ") for name in FAILURES]) + "\n" + "\n\n".join(blocks)
