import hashlib
import json
import math
from collections import Counter
from random import Random

import numpy as np
import pytest
from scipy.sparse import csgraph, lil_matrix

from ring.errors import InputError
from ring_sim.assets.pack import PACK_PATH
from ring_sim.benchmark import HEADLINE_ROBOTS, benchmark_task, draw_episode
from ring_sim.evaluation import AgentSpec, evaluate, jobs_for
from ring_sim.occupancy import CELL_M
from ring_sim.planner import search
from ring_sim.search import Search
from ring_sim.task import GOALS, random_start

FROZEN = "b37f6341702574ba92572af60d22d4b9feb591ee25e3dd632a4222f2d47a99f9"


def test_the_benchmark_is_frozen_and_meets_its_definition():
    """If the hash changes, figures stop being comparable. Mend the code, not the hash."""
    digest, lengths, goals = hashlib.sha256(PACK_PATH.read_bytes()), [], Counter()
    for robot in HEADLINE_ROBOTS:
        for index in range(200):
            task, actions = draw_episode("benchmark", robot, index)
            run = Search(task)
            for action in actions:
                run.step(action)
            assert run.success
            assert run.collisions == 0
            numbers = np.concatenate(
                [task.scene.items.ravel(), np.ravel(task.scene.house.lights), task.start]
            )
            digest.update(np.rint(numbers * 1000 + 0.123).astype("<i8").tobytes())  # away from rounding ties
            digest.update(json.dumps([task.goal.name, repr(task.embodiment), actions]).encode())
            lengths.append(len(actions))
            goals[task.goal.name] += 1
    assert min(lengths) >= 5
    assert np.mean(lengths) >= 40
    assert set(goals) == set(GOALS)
    assert set(goals.values()) == {65, 70}
    assert digest.hexdigest() == FROZEN


def test_success_needs_a_near_target_that_shows_in_the_frame():
    verdicts = Counter()
    for index in range(10):
        task, rng = benchmark_task("locobot", index, seed=7), Random(index)
        for _ in range(60):
            pose = random_start(task.scene, task.embodiment, rng)
            ids = task.scene.render(task.embodiment.cameras[0], pose).ids
            near = [target for target in task.targets if task.distance_m(pose, target) <= 2]
            expected = any((ids == target).sum() >= 20 for target in near)
            assert task.succeeded(pose) == expected
            verdicts[bool(near), expected] += 1
    assert min(verdicts[False, False], verdicts[True, False], verdicts[True, True]) > 5


def test_a_blocked_move_does_not_happen_and_counts():
    run = Search(benchmark_task("stretch", 0))
    while not run.collided:
        before = run.pose
        run.step("move_ahead")
    assert (run.pose, run.collisions) == (before, 1)
    while not run.is_over:
        run.step("move_ahead")
    assert (run.steps, run.success) == (600, False)


def test_splits_never_share_a_house():
    houses = [
        draw_episode(split, "go1", 0).task.scene.house for split in ("train", "validation", "benchmark")
    ]
    assert [house.seed.split("/")[0] for house in houses] == ["train", "validation", "benchmark"]
    assert len({repr(house.items) for house in houses}) == 3


@pytest.mark.parametrize(("robot", "goal", "named"), [("r2d2", None, "locobot"), ("go1", "giraffe", "mug")])
def test_unknown_names_are_refused_with_the_choices(robot, goal, named):
    with pytest.raises(InputError, match=named):
        benchmark_task(robot, 0, goal=goal)


@pytest.mark.parametrize("seed", range(5))
def test_a_star_finds_the_cost_that_dijkstra_does(seed):
    rng = np.random.default_rng(seed)
    cost = np.where(rng.random((12, 9)) < 0.2, np.inf, rng.uniform(1, 9, (12, 9)))
    cost[0, 0] = cost[11, 8] = 1
    graph = lil_matrix((cost.size, cost.size))
    for a, b in np.ndindex(cost.size, cost.size):
        if 0 < (length := math.dist(divmod(a, 9), divmod(b, 9))) < 2:
            graph[a, b] = CELL_M * length * max(cost.flat[a], cost.flat[b])
    expected = csgraph.dijkstra(graph.tocsr(), indices=0).reshape(cost.shape)
    np.testing.assert_allclose(search(cost, np.array([[0, 0]]), (-1, -1))[0], expected)
    assert search(cost, np.array([[0, 0]]), (11, 8))[0][11, 8] == pytest.approx(expected[11, 8])


def test_workers_do_not_change_the_outcomes():
    jobs = jobs_for(["random"], 8, "validation", seed=3)
    one, two = (evaluate(AgentSpec("random"), jobs, workers=n) for n in (1, 2))
    assert one == two
