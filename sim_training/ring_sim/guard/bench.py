"""`ring bench guard`: each figure beside the same robot's without the guard."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np

from ring.model_names import NO_DETECTOR
from ring.motion.actions import MOTIONS
from ring_sim.benchmark import benchmark_task, draw_episode
from ring_sim.guard import trials, wander
from ring_sim.guard.searches import GuardedSearch, finished
from ring_sim.parallel import map_in_order
from ring_sim.search import Search, agent_seed
from ring_sim.supervised import SupervisedSearch

Result = dict[str, Any]
Job = tuple[str, int]  # a robot and an episode
_MOVE_M = MOTIONS["move_ahead"].forward_m


def _result(name: str, ours: float, baseline: float | None, unit: str, **more: Any) -> Result:
    rounded = None if baseline is None else round(baseline, 4)
    return {"name": name, "ours": round(ours, 4), "baseline": rounded, "unit": unit, **more}


def _counted(
    work: Callable[[Job], Counter[str]], jobs: Sequence[Job], workers: int
) -> dict[str, Counter[str]]:
    """Sums for each robot, and for "all"."""
    sums: dict[str, Counter[str]] = {}
    for (robot, _), counts in zip(jobs, map_in_order(work, jobs, workers), strict=True):
        for name in ("all", robot):
            sums.setdefault(name, Counter()).update(counts)
    return sums


def _wander(policy: str, seed: int, job: Job) -> Counter[str]:
    robot, index = job
    task = draw_episode("benchmark", robot, index, seed).task
    actions = wander.POLICIES[policy](Random(f"wander/{seed}/{robot}/{index}"))
    guarded = wander.guarded(robot, task, actions, np.random.default_rng([seed, index]))
    return guarded + wander.unguarded(task, actions)


def touches(jobs: Sequence[Job], seed: int, workers: int) -> list[Result]:
    results = []
    for policy in wander.POLICIES:
        for robot, c in _counted(functools.partial(_wander, policy, seed), jobs, workers).items():
            per_m = (c[f"{who}touched"] / (_MOVE_M * max(c[f"{who}moves"], 1)) for who in ("", "unguarded_"))
            name = f"{robot}_{policy}"
            results += [
                _result(f"{name}_touches", next(per_m), next(per_m), "obstacles a metre", counts=dict(c)),
                _result(f"{name}_touches_above_5_cm", c["touched_high"], None, "obstacles"),
                _result(f"{name}_touches_seen", c["touched_seen"], None, "obstacles"),
                _result(f"{name}_safe_refused", 100 * c["safe_refused"] / max(c["safe"], 1), None, "%"),
                _result(f"{name}_roomy_refused", 100 * c["roomy_refused"] / max(c["roomy"], 1), None, "%"),
            ]
    return results


def _try_start(seed: int, job: Job) -> Counter[str]:
    robot, index = job
    task, rng = benchmark_task(robot, index, seed), np.random.default_rng([seed, index])
    return Counter(starts=1, turned=int(wander.can_turn_after_start(robot, task, rng)))


def measure_starts(jobs: Sequence[Job], seed: int, workers: int) -> list[Result]:
    return [
        _result(f"{robot}_starts", counts["turned"], None, f"of {counts['starts']} could turn")
        for robot, counts in _counted(functools.partial(_try_start, seed), jobs, workers).items()
    ]


def _set_pieces(seed: int, job: Job) -> Counter[str]:
    robot, index = job[0], 1000 * seed + job[1]
    counts = Counter(trials=1)
    for who, is_guarded in (("", True), ("unguarded_", False)):
        counts[f"{who}doorway"] += trials.passes_doorway(robot, index, is_guarded)
        counts[f"{who}braking"] += trials.gap_after_braking_m(robot, index, is_guarded) > 0
        for policy, draw in wander.POLICIES.items():
            gap_m = trials.least_stairwell_gap_m(robot, draw(Random(index)), index, is_guarded)
            counts[f"{who}stairwell_{policy}"] += gap_m > 0
    return counts


def set_pieces(jobs: Sequence[Job], seed: int, workers: int) -> list[Result]:
    names = ("doorway", "braking", *(f"stairwell_{policy}" for policy in wander.POLICIES))
    return [
        _result(f"{robot}_{name}", c[name], c[f"unguarded_{name}"], f"of {c['trials']} passed")
        for robot, c in _counted(functools.partial(_set_pieces, seed), jobs, workers).items()
        for name in names
    ]


def _search(agent: str, seed: int, job: Job) -> Counter[str]:
    robot, index = job
    episode, key = draw_episode("benchmark", robot, index, seed), agent_seed(seed, robot, index)
    plain = finished(Search(episode.task), agent, episode, key)
    guarded = GuardedSearch(robot, episode, np.random.default_rng([seed, index]))
    return _count_pair(finished(guarded, agent, episode, key), plain, guarded.refusals)


def _run_supervised_pair(agent: str, seed: int, job: Job) -> Counter[str]:
    robot, index = job
    episode, key = draw_episode("benchmark", robot, index, seed), agent_seed(seed, robot, index)
    guarded, unguarded = (
        SupervisedSearch(robot, episode, agent, NO_DETECTOR, key, flag) for flag in (True, False)
    )
    for search in (guarded, unguarded):
        while not search.is_over:
            search.step(search.decide()[0])
    return _count_pair(guarded, unguarded, guarded.refusals)


def _count_pair(guarded: Search, plain: Search, refusal_count: int) -> Counter[str]:
    return Counter(
        episodes=1,
        success=int(guarded.success),
        unguarded_success=int(plain.success),
        only_guarded=int(guarded.success and not plain.success),
        only_unguarded=int(plain.success and not guarded.success),
        steps=guarded.steps,
        unguarded_steps=plain.steps,
        refusals=refusal_count,
        collisions=guarded.collisions,
        unguarded_collisions=plain.collisions,
    )


def success(
    agent: str, jobs: Sequence[Job], seed: int, workers: int, is_supervised: bool = False
) -> list[Result]:
    """On paired episodes, with the same sampling seeds."""
    results, name = [], "supervised_success" if is_supervised else "success"
    run_pair = functools.partial(_run_supervised_pair if is_supervised else _search, agent, seed)
    for robot, c in _counted(run_pair, jobs, workers).items():
        ours, baseline = (100 * c[key] / c["episodes"] for key in ("success", "unguarded_success"))
        results.append(_result(f"{robot}_{name}", ours, baseline, "%", counts=dict(c)))
    return results
