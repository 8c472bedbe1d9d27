"""Forward steps that run into each other, judged by the simulated base's true pose."""

import math
from dataclasses import replace
from random import Random

import pytest

from ring.mission.messages import Order
from ring.mission.stepper import Stepper
from ring.motion.actions import MOTIONS
from ring.motion.chaining import AHEAD, FRAME_M, FRAME_RAD, OVERSHOOT_M
from ring.motion.controller import Outcome
from ring.motion.guard import Pilot
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState, Velocity
from ring_sim.mission.referee import Referee
from ring_sim.profiles import load_benchmark_profile
from ring_sim.robot.drivers import DRIVERS
from ring_sim.robot.physics import Faults, SimulatedBase
from ring_sim.robot.rig import Rig


def unguarded(robot, **drive):
    profile = load_benchmark_profile(robot)
    guard = profile.guard.model_copy(update={"drive_unguarded": True})
    return profile.model_copy(update={"guard": guard, "drive": profile.drive.model_copy(update=drive)})


class Drive:
    def __init__(self, robot, delay_s=0.1, collides=lambda pose: False, profile=None, **chassis):
        profile = profile or unguarded(robot)
        driver = replace(DRIVERS[robot], chassis=replace(DRIVERS[robot].chassis, **chassis))
        self.base = SimulatedBase(driver, Pose(), collides, faults=Faults(delay_s))
        self.base.limits_reverse = False
        self.rig, self.pilot, self.referee = Rig(profile, driver, self.base), Pilot(profile), Referee()
        self.commands = []

    def tick(self):
        self.commands.append(self.pilot.update(self.rig.state))
        self.referee.watch(self.base.pose, self.rig.state.pose, self.pilot.goal)
        self.rig.tick(self.commands[-1])

    def step(self, motion, think_s=0.0):
        self.pilot.begin_step(motion, may_chain=True)
        while not self.pilot.outcome:
            self.tick()
        if motion == AHEAD:
            self.referee.note_frame(self.base.pose)
        for _ in range(round(think_s / self.rig.period_s)):
            self.tick()
        return self.pilot.outcome


@pytest.mark.parametrize("delay_s", [0.05, 0.15])
@pytest.mark.parametrize("robot", ["stretch", "locobot", "locobot_kobuki", "go1"])
def test_the_rules_hold_whatever_the_policy_chooses_and_however_late(robot, delay_s):
    drive = Drive(robot, delay_s, **({"slip_sd": 0.0} if robot == "go1" else {}))
    rng = Random(f"{robot}/{delay_s}")
    for _ in range(14):
        motion = rng.choice([AHEAD] * 4 + [MOTIONS["rotate_left_small"]])
        assert drive.step(motion, rng.choice((0.05, 0.2, 0.5, 1.5))) is Outcome.ARRIVED
    steps = drive.referee.steps
    assert max(steps.frame_m) <= FRAME_M
    assert max(steps.frame_rad) <= FRAME_RAD
    assert max(steps.overshoot_m) <= OVERSHOOT_M
    assert max(steps.reversed_m) < 1e-4
    assert all(
        0 <= command.forward_m_s <= drive.rig.profile.drive.max_speed_m_s for command in drive.commands
    )


@pytest.mark.parametrize("robot", ["stretch", "locobot"])
def test_speed_is_carried_and_the_steps_keep_their_length(robot):
    drive = Drive(robot, slip_sd=0.0)
    drive.step(AHEAD, 0.15)
    drive.commands.clear()
    for _ in range(4):
        drive.step(AHEAD, 0.15)
    assert min(command.forward_m_s for command in drive.commands) > 0.05
    assert drive.pilot.goal.x == pytest.approx(1.0, abs=0.002)


def test_an_overshoot_shortens_the_next_step_ahead_and_lengthens_no_step_back():
    drive = Drive("locobot", slip_sd=0.0)
    drive.step(AHEAD, 1.5)
    drive.step(AHEAD, 1.5)
    rest_m = drive.base.pose.x
    assert 0.42 < rest_m < 0.45
    drive.step(MOTIONS["move_back"])
    assert drive.base.pose.x == pytest.approx(rest_m - 0.2, abs=0.005)


def test_a_turn_waits_for_rest():
    drive = Drive("stretch")
    drive.step(AHEAD)
    assert drive.base.velocity.forward_m_s > 0.08
    drive.pilot.begin_step(MOTIONS["rotate_left"], may_chain=True)
    while drive.pilot.goal is None:
        drive.tick()
    assert drive.base.velocity.forward_m_s == pytest.approx(0, abs=0.002)


def test_a_profile_can_have_every_frame_taken_at_rest():
    drive = Drive("locobot", profile=unguarded("locobot", chain_steps=False))
    drive.step(AHEAD)
    assert drive.base.is_at_rest
    assert drive.base.pose.x == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("think_s", [0.1, 1.5])
def test_something_unseen_just_past_the_end_blocks_the_next_step_and_is_not_pushed_for_long(think_s):
    drive = Drive("locobot", collides=lambda pose: pose.x > 0.19, slip_sd=0.0)
    assert drive.step(AHEAD, think_s) is Outcome.ARRIVED
    if think_s < 1:
        pushed = len(drive.commands)
        assert drive.step(AHEAD) is Outcome.BLOCKED
        assert sum(command.forward_m_s > 0 for command in drive.commands[pushed:]) * drive.rig.period_s < 0.4
    assert drive.base.is_at_rest
    assert drive.base.pose.x > 0.17


def test_a_base_that_never_rests_after_an_early_arrival_fails_the_next_step():
    pilot = Pilot(unguarded("locobot"))
    pilot.begin_step(AHEAD, may_chain=True)
    for tick in range(200):
        pilot.update(BaseState(0.05 * tick, Pose(0.01 * tick), Velocity(0.2)))
    assert pilot.outcome is Outcome.ARRIVED
    pilot.begin_step(AHEAD, may_chain=True)
    assert pilot.update(BaseState(10.0, Pose(2.0), Velocity(0.2))) == STOP
    assert pilot.outcome is Outcome.TIMED_OUT


def test_the_end_of_a_search_ends_the_rolling():
    drive = Drive("stretch")
    drive.step(AHEAD)
    drive.pilot.halt()
    drive.tick()
    assert drive.commands[-2] != STOP == drive.commands[-1]


@pytest.mark.parametrize(("age_s", "commands"), [(0.03, 1), (0.2, 0)])
def test_an_order_is_acted_on_at_once_only_while_the_odometry_is_fresh(age_s, commands):
    sent = []
    stepper = Stepper(Pilot(unguarded("go1")), sent.append, lambda result: None)
    stepper.on_engaged(Order(1))
    stepper.on_order(Order(1), 0.0)
    stepper.on_state(BaseState(0.0, Pose(), STOP), 0.0)
    stepper.on_order(Order(1, 1, "rotate_left"), age_s)
    assert [math.copysign(1, velocity.turn_rad_s) for velocity in sent if velocity != STOP] == [1] * commands
