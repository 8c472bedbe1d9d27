import itertools
import math
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from ring.errors import InputError
from ring.motion.pose import Pose
from ring.policy import familiar_words, goal_kinds, goals
from ring_export.model.sentence_encoder import word_vectors
from ring_sim import wording
from ring_sim.benchmark import attempts, benchmark_task, draw_episode
from ring_sim.evaluation import AgentSpec, evaluate, jobs_for
from ring_sim.expert import follow_path, solve
from ring_sim.house import generate_house
from ring_sim.house.plan import ROOM_KINDS
from ring_sim.planner import cell_of, geodesic_m
from ring_sim.reward import SUBTASK, Reward
from ring_sim.search import Search
from ring_sim.task import category_goal, targets_by_goal
from ring_sim.tasks import TASKS, kind_named
from ring_sim.training.course import SENTENCE_WORDS

NEW_TASKS = [name for name in TASKS if name != "object"]


def after(task, actions):
    search = Search(task)
    for action in actions:
        search.step(action)
    return search


def test_the_robot_can_tell_every_task():
    assert set(goal_kinds.EXAMPLES) == set(TASKS)
    assert set(familiar_words.ROOMS) == set(ROOM_KINDS)


@pytest.mark.parametrize("kind", NEW_TASKS)
def test_the_expert_succeeds_without_a_touch_and_stopping_at_once_does_not(kind):
    for index, robot in enumerate(["stretch", "locobot", "go1"]):
        task, actions = draw_episode("validation", robot, index, kind=kind)
        assert task.goal.name == kind_named(kind).names[index % len(kind_named(kind).names)]
        search = after(task, actions)
        assert (search.success, search.collisions) == (True, 0)
        assert not after(task, ["done"]).success


def test_the_expert_wriggles_out_of_a_squeeze():
    tasks = (next(attempts("validation", "go1", number, 0, None, "object")) for number in itertools.count())
    task = next(t for t in tasks if geodesic_m(t)[cell_of(t.start)] < math.inf and not follow_path(t))
    search = after(task, solve(task))
    assert (search.success, search.collisions) == (True, 0)


def test_a_thing_in_the_wrong_room_is_plausible_and_no_success():
    task = benchmark_task("locobot", 0, goal="find a chair in the kitchen")
    others = set(targets_by_goal(task.scene.house)["chair"]) - set(task.goal.targets)
    elsewhere = replace(task, goal=category_goal("chair", others))
    pose = after(elsewhere, solve(elsewhere)).pose
    assert task.plausible_at_m(pose) <= 2 < task.found_at_m(pose)


def test_rare_things_get_their_turn():
    """Most things that stand furthest from another are chairs."""
    drawn = (next(attempts("validation", "go1", 5, seed, None, "relative_attribute")) for seed in range(20))
    things = Counter(dict(task.goal.slots)["thing"] for task in drawn)
    assert things["chair"] < 10 < 3 * len(things)


def test_a_doorway_is_not_in_the_room():
    task = benchmark_task("locobot", 0, goal="go to the bathroom")
    house = task.scene.house
    bathroom = next(room for room in house.rooms if room.kind == "bathroom")
    door = next(door for door in house.doors if bathroom.index in door.rooms)
    assert task.succeeded(Pose(*bathroom.bounds.centre))
    assert not any(task.succeeded(door.pose.compose(Pose(x))) for x in (-0.4, 0, 0.4))
    assert not any(task.succeeded(Pose(*r.bounds.centre)) for r in house.rooms if r.kind != "bathroom")


def test_a_visit_needs_a_subtask_done_in_every_room_and_is_paid_once_for_each():
    task, actions = draw_episode("validation", "locobot", 1, kind="room_visit")
    marks = [step for step, action in enumerate(actions) if action == "subtask_done"]
    assert len(marks) == len(task.scene.house.rooms) == 3
    assert not any(after(task, actions[:mark] + actions[mark + 1 :]).success for mark in marks)
    search = Search(task)
    reward, paid = Reward(search, geodesic_m(task)), []
    for action in itertools.chain(*([action] * (1 + (action == "subtask_done")) for action in actions)):
        search.step(action)
        paid.append(reward.collect())
    assert (search.success, search.max_steps, paid.count(SUBTASK)) == (True, 1000, 3)


@pytest.mark.parametrize("kind", ["room", "room_visit"])
def test_the_teacher_can_show_how_to_go_to_rooms(kind):
    jobs = jobs_for(["locobot"], 4, "validation", seed=0, task=kind)
    assert sum(outcome.success for outcome in evaluate(AgentSpec("teacher"), jobs, workers=1)) >= 3


@pytest.mark.parametrize("kind", TASKS)
def test_every_wording_is_understood_as_its_goal_and_held_out_ones_are_new(kind):
    rng, vocabulary, trained, held_out = Random(0), set(word_vectors()[0]), set(), set()
    for number in range(40):
        offers = list(kind_named(kind).offers(generate_house(f"test/wording/{number}")))
        for goal in offers:
            trained |= (known := {wording.plain(goal), *(wording.varied(goal, rng) for _ in range(3))})
            held_out |= (new := {wording.held_out(goal, rng) for _ in range(2)})
            for text in known | new:
                assert goals.kind_of(text) == kind, text
                assert goals.subject(text, goals.CATEGORIES) == dict(goal.slots).get("thing"), text
                usual = goals.resolve(text, goals.CATEGORIES, TASKS)
                plain = wording.plain(goal)  # which the benchmark scores
                assert usual == plain or ("dining" not in text and usual == plain.replace("dining ", "")), (
                    text
                )
                assert set(f"{text} {usual}".split()) <= vocabulary
                assert len(text.split()) <= SENTENCE_WORDS
                assert wording.is_asked_for(goal, usual), text
    assert held_out
    assert not trained & held_out


@pytest.mark.parametrize(("kind", "text"), goal_kinds.EXAMPLES.items())
def test_a_house_is_found_for_a_typed_goal(kind, text):
    goal = benchmark_task("locobot", 0, goal=text.upper()).goal
    assert (goal.kind, wording.plain(goal)) == (kind, text)


def test_a_goal_that_no_house_offers_is_refused(monkeypatch):
    monkeypatch.setattr("ring_sim.benchmark.MAX_HOUSES", 24)
    with pytest.raises(InputError, match="find a laptop on a sofa"):
        benchmark_task("locobot", 0, goal="find a laptop on a sofa")


@pytest.mark.parametrize(
    ("text", "name"),
    [("a place to sit", "to sit on"), ("find a sofa to sit on", "sofa"), ("the washroom", "bathroom")],
)
def test_the_simulator_sets_the_goal_that_the_policy_is_given(text, name):
    assert benchmark_task("locobot", 0, goal=text).goal.name == name
