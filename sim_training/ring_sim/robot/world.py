"""The house, body and start that a run's settings stand for, and what truly happens in it."""

from dataclasses import dataclass

from ring.errors import InputError
from ring.motion.pose import Pose
from ring.nodes.topics import QUEUED, json_topic
from ring.stack.settings import Settings
from ring_sim.benchmark import benchmark_task
from ring_sim.robot.drivers import DRIVERS, Driver
from ring_sim.task import Task

_DEFAULT_GOAL = "chair"


@dataclass(frozen=True)
class Truth:
    time_s: float
    pose: Pose
    collisions: int


TRUTH = json_topic("simulator/truth", Truth, QUEUED)  # for judges; none of ring's nodes listens


def driver_of(robot: str) -> Driver:
    if robot not in DRIVERS:
        raise InputError(f"the simulator has no robot {robot!r}; choose from {', '.join(DRIVERS)}")
    return DRIVERS[robot]


def task_of(settings: Settings) -> Task:
    """Return episode `seed` of the benchmark or of `world`. Without a seed, the goal is a chair."""
    index, goal_text = (
        settings.seed or 0,
        settings.sim_goal or (_DEFAULT_GOAL if settings.seed is None else None),
    )
    if not settings.world:
        return benchmark_task(settings.robot, index, goal=goal_text)
    from ring_sim.world.episodes import draw_world_episode  # requires the `world` extra
    from ring_sim.world.scene import load_scene

    if not (goal_text or load_scene(settings.world).labels):
        goal_text = _DEFAULT_GOAL
    return draw_world_episode(settings.world, settings.robot, index, goal_text=goal_text).task


def describe_contents(task: Task) -> str:
    categories = ", ".join(task.scene_categories)
    return f"This house has: {categories}." if categories else "This house has no labelled objects."
