import numpy as np
import pytest
from world.mjcf_scenes import write_world

from ring.errors import InputError
from ring.motion.pose import Pose
from ring_sim.evaluation import AgentSpec, Job, evaluate
from ring_sim.failures import Standpoint, failure_of
from ring_sim.search import Search
from ring_sim.world.episodes import draw_world_episode


def run_actions(task, actions):
    search, path = Search(task), []
    for action in actions:
        path.append(Standpoint(search.task, search.pose))
        search.step(action)
    return search, path


@pytest.mark.parametrize("robot", ["stretch", "locobot", "go1"])
def test_episodes_cycle_goals_start_indoors_far_from_targets_and_are_solved(world_file, robot):
    episodes = [draw_world_episode(world_file, robot, index) for index in range(6)]
    assert [episode.task.goal.name for episode in episodes] == ["ball", "chair", "refrigerator"] * 2
    for task, actions in episodes:
        assert all(task.distance_m(task.start, target) >= 3 for target in task.targets)
        assert (np.abs(task.start[:2] + task.scene.origin_m[:2]) < (4, 2.5)).all()
        search, _ = run_actions(task, actions)
        assert (search.success, search.collisions, search.max_steps) == (True, 0, 300)


def test_episode_depends_only_on_index_and_seed(world_file):
    starts = [
        draw_world_episode(world_file, "go1", *key).task.start for key in ((0, 0), (0, 0), (3, 0), (0, 1))
    ]
    assert starts[0] == starts[1]
    assert len(set(starts)) == 3


@pytest.mark.parametrize("text", ["Find the refrigerator!", "fridge", "go to the fridges"])
def test_goal_text_selects_category_by_name_or_synonym(world_file, text):
    task = draw_world_episode(world_file, "locobot", 0, goal_text=text).task
    assert (task.goal.name, task.goal.targets) == ("refrigerator", (0,))
    assert np.flatnonzero(task.is_of_its_category).tolist() == [0]


def test_done_is_wrong_when_goal_is_absent(world_file):
    task, expert_actions = draw_world_episode(world_file, "locobot", 0, goal_text="find a coffee table")
    assert (task.goal.name, task.target_boxes, expert_actions, task.is_scored) == (
        "coffee table",
        [],
        [],
        True,
    )
    assert failure_of(*run_actions(task, ["done"])) == "stopped_wrongly"


def test_target_behind_wall_is_not_found(world_file):
    task = draw_world_episode(world_file, "locobot", 0, goal_text="refrigerator").task
    x, y, _ = -task.scene.origin_m
    assert [task.succeeded(Pose(x + offset_m, y - 1)) for offset_m in (1.5, 4.6)] == [True, False]
    assert not task.succeeded(Pose(x + 4.6, y - 1, np.pi))


def test_unlabelled_scene_is_unscored_starts_indoors_and_requires_goal(tmp_path):
    world_file = write_world(tmp_path, labels=None)
    for index in range(5):
        task = draw_world_episode(world_file, "stretch", index, goal_text="chair").task
        assert not task.is_scored
        assert (np.abs(task.start[:2] + task.scene.origin_m[:2]) < (4, 2.5)).all()
    with pytest.raises(InputError, match="--goal"):
        draw_world_episode(world_file, "stretch", 0)


def test_unreachable_target_is_reported(tmp_path):
    world_file = write_world(tmp_path, labels=[{"name": "ceiling", "category": "ceiling"}])
    with pytest.raises(InputError, match="no start position for stretch"):
        draw_world_episode(world_file, "stretch", 0)


def test_category_unknown_to_policy_is_a_miss_unless_it_was_requested(world_file):
    job = Job("benchmark", "locobot", 2, 0, world=str(world_file))
    (outcome,) = evaluate(AgentSpec("sim"), [job], workers=1)
    assert (outcome.goal, outcome.success, outcome.failure) == ("refrigerator", False, "rejected_goal")
    with pytest.raises(InputError, match="cannot look for"):
        evaluate(AgentSpec("sim"), [job._replace(goal="refrigerator")], workers=1)
