"""Runs each episode of `ring bench mission` twice: as ring does, and as the baseline does."""

import functools
from typing import NamedTuple

from ring.mission.agent import SearchAgent
from ring.mission.decider import Decider
from ring.mission.observation import Observation
from ring.motion.chaining import Leeway
from ring.policy import Policy
from ring.robots import Profile
from ring_sim.benchmark import benchmark_task
from ring_sim.mission.ideal import EXACT, ideal_search
from ring_sim.mission.run import Decide, Manner, Mission, Run
from ring_sim.parallel import map_in_order
from ring_sim.profiles import load_benchmark_profile
from ring_sim.search import agent_seed, bundle_draws

ROBOTS = ("stretch", "locobot", "go1")
_SETTLE_S = 0.3
_MAX_STEPS = 300  # as on a robot
# Driving a step costs over ten times what an ideal one does, and only a search that ends has a time.
_SHORT_STEPS, _MAX_DRIVEN_STEPS = 80, 160


class Plan(NamedTuple):
    policy: str
    seed: int
    think_s: float
    baseline_think_s: float


class Job(NamedTuple):
    robot: str
    number: int


class IdealRun(NamedTuple):
    success: bool
    steps: int


def ideal_pairs(plan: Plan, episodes: int, workers: int) -> dict[Job, tuple[IdealRun, IdealRun]]:
    """The benchmark's first `episodes` for each robot. Ours comes first in each pair."""
    jobs = [Job(robot, number) for number in range(episodes) for robot in ROBOTS]
    return dict(zip(jobs, map_in_order(functools.partial(_step_ideally, plan), jobs, workers), strict=True))


def driven_pairs(
    plan: Plan, ideal: dict[Job, tuple[IdealRun, IdealRun]], episodes: int, workers: int
) -> dict[Job, tuple[Run, Run]]:
    """On the physics: for each robot, the first `episodes` that exact steps solved quickly."""
    short = [job for job, (_, exact) in ideal.items() if exact.success and exact.steps <= _SHORT_STEPS]
    jobs = [job for robot in ROBOTS for job in [job for job in short if job.robot == robot][:episodes]]
    return dict(zip(jobs, map_in_order(functools.partial(_drive, plan), jobs, workers), strict=True))


@functools.cache
def load_policy(name: str) -> Policy:
    return Policy.load(name, threads=1)


def _start_policy(policy: Policy, seed: int, profile: Profile) -> Decide:
    decider = Decider(SearchAgent(policy, is_supervised=False), seed, profile)
    return lambda status, images: decider.decide(status, Observation(images)).decision.action


def _step_ideally(plan: Plan, job: Job) -> tuple[IdealRun, IdealRun]:
    task, policy, profile = (
        benchmark_task(*job, plan.seed),
        load_policy(plan.policy),
        load_benchmark_profile(job.robot),
    )
    seed, _ = bundle_draws(agent_seed(plan.seed, *job), task.goal)
    ours, exact = (
        ideal_search(task, leeway, _start_policy(policy, seed, profile), task.goal.name, _MAX_STEPS)
        for leeway in (Leeway.of(profile), EXACT)
    )
    return IdealRun(ours.success, ours.steps), IdealRun(exact.success, exact.steps)


def _drive(plan: Plan, job: Job) -> tuple[Run, Run]:
    task, policy, profile = (
        benchmark_task(*job, plan.seed),
        load_policy(plan.policy),
        load_benchmark_profile(job.robot),
    )
    # Not the draws by which the episode was picked: those would favour the baseline's exact steps.
    key = f"driven/{agent_seed(plan.seed, *job)}"
    seed, _ = bundle_draws(key, task.goal)
    ours, baseline = (
        Mission(job.robot, task, manner, _start_policy(policy, seed, profile), _MAX_DRIVEN_STEPS, key).run(
            task.goal.name
        )
        for manner in (Manner(plan.think_s), Manner(plan.baseline_think_s, False, _SETTLE_S))
    )
    return ours, baseline
