"""Modes, heads, arms and bumpers, as plain objects."""

import math
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ring.motion.guard.head import Gaze
from ring.robots import load_profile
from ring.robots.contacts import ContactState
from ring.robots.engagement import Engagement
from ring.robots.findings import Vigil
from ring.robots.joints import PAN_TILTS, arm_problem
from ring.robots.stretch import StretchState

HOME, DOWN = Gaze(30), Gaze(60, 75)


class OldStretch:
    """Obeys on the next tick, and moves its head in position mode only."""

    def __init__(self, mode="navigation", lost_aims=0):
        self.mode, self.gaze, self.lost_aims, self.now_s = mode, Gaze(0), lost_aims, 0.0
        self.engagement = Engagement(self, HOME, mode, 6.0, 0.0)

    def switch(self, mode):
        self.mode = mode

    def aim(self, gaze):
        self.lost_aims -= 1
        if self.mode == "position" and self.lost_aims < 0:
            self.gaze = gaze

    def run(self, seconds):
        for _ in range(round(seconds / 0.05)):
            self.now_s += 0.05
            self.engagement.update(self.mode, self.gaze, self.now_s)
            assert not self.engagement.may_move or (self.mode, self.gaze) == ("navigation", HOME)
        return self.engagement


@pytest.mark.parametrize("mode", ["position", "navigation", "gamepad"])
@pytest.mark.parametrize("lost_aims", [0, 2])
def test_the_head_is_aimed_before_the_base_may_move(mode, lost_aims):
    assert OldStretch(mode, lost_aims).run(4).may_move


def test_a_head_that_does_not_get_there_is_a_failure():
    engagement = OldStretch(lost_aims=99).run(7)
    assert "did not get to 30° down and 0° left, but stays at 0° down" in engagement.failure
    assert not engagement.may_move


@given(st.lists(st.tuples(st.sampled_from([DOWN, None]), st.sampled_from([0, 0.05, 0.1, 0.5]))))
def test_our_own_mode_changes_are_never_taken_for_someone_elses(glances):
    robot = OldStretch()
    robot.run(1)
    for gaze, seconds in [*glances, (None, 1)]:
        robot.engagement.glance(gaze, robot.now_s)
        robot.run(seconds)
    assert (robot.engagement.may_move, robot.engagement.takeover, robot.engagement.failure) == (True, "", "")


@pytest.mark.parametrize("mode", ["position", "homing"])
def test_someone_elses_mode_is_left_alone(mode):
    robot = OldStretch()
    robot.run(1)
    robot.mode = mode
    robot.engagement.update(mode, robot.gaze, 1)
    assert (robot.mode, mode in robot.engagement.takeover) == (mode, True)


def test_a_head_that_is_pushed_aside_is_a_failure():
    robot = OldStretch()
    robot.run(1).update("navigation", Gaze(30, 20), 1)
    assert "has moved" in robot.engagement.failure


@pytest.mark.parametrize(
    ("kind", "positions"),
    [
        ("stretch", {"joint_head_pan": 0.5, "joint_head_tilt": -1.0}),
        ("interbotix", {"pan": 0.5, "tilt": 1.0}),
    ],
)
def test_down_and_left_have_the_vendors_signs(kind, positions):
    gaze = Gaze(math.degrees(1.0), math.degrees(0.5))
    assert PAN_TILTS[kind].gaze(positions) == gaze
    assert PAN_TILTS[kind].positions(gaze) == pytest.approx(positions)
    assert PAN_TILTS[kind].gaze(dict.fromkeys(positions, math.nan)) is None


@pytest.mark.parametrize(
    ("robot", "positions", "named"),
    [
        ("stretch", {"wrist_extension": 0.0, "joint_wrist_yaw": 3.0}, ""),
        ("stretch", {"wrist_extension": 0.1, "joint_wrist_yaw": 3.4}, "/stow_the_robot"),
        ("stretch", {"wrist_extension": 0.0, "joint_wrist_yaw": 0.0}, "joint_wrist_yaw"),
        ("stretch", {"wrist_extension": math.nan, "joint_wrist_yaw": 3.4}, "wrist_extension"),
        ("stretch", {"joint_lift": 0.2}, "correct arm.stowed"),
        ("locobot", {"pan": 0, "tilt": 0}, ""),
        ("locobot", {"waist": 0, "shoulder": -1.0, "elbow": 1.55}, ""),
        ("locobot", {"waist": 0, "shoulder": 0, "elbow": 0}, "sleep pose"),
    ],
)
def test_an_arm_must_be_stowed(robot, positions, named):
    problem = arm_problem(load_profile(robot).arm, positions)
    assert named in problem
    assert bool(problem) == bool(named)


@pytest.mark.parametrize(("kind", "named"), [*enumerate(["", "bumper", "cliff", "stalled", "wheel", ""])])
def test_a_create_3_hazard_lasts_until_the_next_report(kind, named):
    state = ContactState()
    state.hear_create3(SimpleNamespace(detections=[SimpleNamespace(type=kind), SimpleNamespace(type=5)]))
    assert named in state.problem
    assert bool(state.problem) == bool(named)
    state.hear_create3(SimpleNamespace(detections=[]))
    assert state.problem == ""


def test_each_kobuki_bumper_is_released_by_itself():
    state = ContactState()
    for bumper, pressed in [(0, 1), (1, 1), (0, 0)]:
        state.hear_kobuki("bumper", SimpleNamespace(bumper=bumper, state=pressed))
        assert "bumper" in state.problem
    state.hear_kobuki("bumper", SimpleNamespace(bumper=1, state=0))
    assert state.problem == ""


@pytest.mark.parametrize(
    ("change", "now_s", "named"),
    [
        ({"is_homed": False}, 0, "/home_the_robot"),
        ({"is_runstopped": True}, 0, "/runstop"),
        ({"mode": "runstopped"}, 0, "/runstop"),
        ({"mode": "stowing"}, 0, "stowing"),
        ({}, 1, "silent"),
    ],
)
def test_stretch_says_why_it_may_not_drive(change, now_s, named):
    state = StretchState(0.35)
    for topic, value in {"mode": "position", "is_homed": True, "is_runstopped": False}.items():
        state.hear(topic, value, 0)
    assert not any(state.checks(0).values())
    for topic, value in change.items():
        state.hear(topic, value, 0)
    (problem,) = filter(None, state.checks(now_s).values())
    assert named in problem


def test_doctor_clears_stretch_driver_problem_after_late_discovery():
    state, vigil = StretchState(3), Vigil()
    vigil.hear(state.checks(0), 0)
    for topic, value in {"mode": "position", "is_homed": True, "is_runstopped": False}.items():
        state.hear(topic, value, 0.5)
    for now_s in (0.5, 2.5):
        vigil.hear(state.checks(now_s), now_s)
    assert vigil.is_clear and not any(vigil.problems.values())
