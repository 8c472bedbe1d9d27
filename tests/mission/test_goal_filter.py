import pytest

from ring.mission.goal_filter import GoalFilter
from ring.mission.publishers import GoalPublishers


def acted_on(messages):
    """What starts a search, given texts by the half second at which they come."""
    goals, acted = GoalFilter(0.0), []
    for now_s in (tick / 2 for tick in range(60)):
        if now_s in messages and goals.is_new(messages[now_s], now_s):
            acted.append((now_s, messages[now_s]))
        if held := goals.release(now_s):
            acted.append((now_s, held))
    return acted


def repeating(text, start_s, end_s):
    return dict.fromkeys(range(start_s, end_s), text)


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (repeating("mug", 5, 15), [(5, "mug")]),
        (repeating("mug", 5, 15) | {18: "mug"}, [(5, "mug"), (18, "mug")]),
        (repeating("mug", 5, 15) | {7.5: "bed"}, [(5, "mug"), (7.5, "bed")]),
        (repeating("mug", 1, 15), []),
        ({1: "mug"}, [(4, "mug")]),
        ({1: "mug", 3.5: "bed"}, [(3.5, "bed")]),
    ],
)
def test_repeats_and_leftovers_start_nothing(messages, expected):
    assert acted_on(messages) == expected


def test_a_suspension_is_not_taken_for_silence():
    goals = GoalFilter(0.0)
    for now_s in range(5):
        goals.release(now_s)
    assert goals.is_new("mug", 5)
    assert not any(goals.is_new("mug", now_s) or goals.release(now_s) for now_s in range(20, 30))


def test_a_stop_drops_a_held_goal():
    goals = GoalFilter(0.0)
    goals.is_new("mug", 1)
    goals.drop_held("a stop")
    assert not any(goals.release(now_s) for now_s in range(2, 9))
    assert goals.note == "dropped the goal 'mug': a stop"


def test_hold_period_restarts_after_gap_between_calls():
    goals = GoalFilter(0.0)
    goals.is_new("mug", 1)
    assert "holding the goal 'mug'" in goals.note
    assert [(now_s, goal) for now_s in range(4, 30) if (goal := goals.release(now_s))] == [(7, "mug")]


@pytest.mark.parametrize(("sent_s", "started"), [(range(20, 30), []), ([20], [23]), (range(24, 30), [24])])
def test_an_earlier_runs_publisher_is_a_leftover_however_late_it_connects(sent_s, started):
    goals, acted = GoalFilter(0.0), []
    for now_s in range(40):
        if now_s == 20:
            goals.expect_leftover(now_s)
        if (now_s in sent_s and goals.is_new("mug", now_s)) or goals.release(now_s):
            acted.append(now_s)
        assert goals.is_starting(now_s) == (now_s < 3)
    assert acted == started
    assert ("dropped the goal 'mug': it repeats" in goals.note) == (not started)


def test_only_publishers_that_sent_goals_are_reported_and_only_as_they_connect(monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    first = GoalPublishers()
    first.see(["0a"])
    first.remember()
    assert [first.see(present) for present in (["0b"], ["0a"])] == [False, True]  # it reconnects
    second = GoalPublishers()
    assert [second.see(present) for present in (["0b"], ["0a", "0b"], ["0a", "0b"])] == [False, True, False]
    assert not second.has_one_left
    second.see(["0a"])
    assert second.has_one_left


def test_a_home_that_cannot_be_written_costs_only_the_memory(monkeypatch, tmp_path, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "file"))
    publishers = GoalPublishers()
    publishers.see(["0a"])
    publishers.remember()
    assert "cannot note who sent this goal" in caplog.text
