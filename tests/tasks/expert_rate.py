"""How often the expert solves a sampled goal. The benchmark keeps only those that it solves.

python tests/tasks/expert_rate.py [EPISODES]
"""

import sys

import numpy as np

from ring_sim.benchmark import HEADLINE_ROBOTS, attempts
from ring_sim.expert import solve
from ring_sim.planner import cell_of, geodesic_m
from ring_sim.search import Search
from ring_sim.tasks import TASKS


def has_a_path(task):
    """SPOC's filter: this body can get to a place from which a target shows."""
    return np.isfinite(geodesic_m(task)[cell_of(task.start)])


def steps_to_solve(task):
    search = Search(task)
    for action in solve(task) or ():
        search.step(action)
    return search.steps if search.success and not search.collisions else None


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for kind in TASKS:
        episodes = [(robot, n) for n in range(count // len(HEADLINE_ROBOTS)) for robot in HEADLINE_ROBOTS]
        tasks = (next(filter(has_a_path, attempts("benchmark", *each, 0, None, kind))) for each in episodes)
        solved = list(filter(None, map(steps_to_solve, tasks)))
        print(
            f"{kind:20}{len(solved)} of {len(episodes)}, in {np.mean(solved):.0f} steps on average",
            flush=True,
        )
