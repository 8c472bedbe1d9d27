import pytest

from ring.motion.pose import Pose
from ring.motion.state import STOP, Velocity
from ring_sim.robot.drivers import DRIVERS
from ring_sim.robot.pacing import Lockstep
from ring_sim.robot.physics import SimulatedBase


def drive(base, velocity, seconds):
    for _ in range(round(seconds * 50)):
        if velocity is not None:
            base.command(velocity)
        base.advance(0.02)
    return base


def test_stretch_obeys_late_and_needs_17_cm_to_stop_from_20_cm_s():
    base = SimulatedBase(DRIVERS["stretch"], Pose())
    assert drive(base, Velocity(0.2), 0.06).pose == Pose()
    braking_from = drive(base, Velocity(0.2), 2).pose.x
    assert drive(base, STOP, 2).pose.x - braking_from == pytest.approx(0.167 + 0.07 * 0.2, abs=0.005)


@pytest.mark.parametrize(("robot", "metres"), [("locobot", 0.1), ("locobot_kobuki", 0.4)])
def test_a_silent_topic_leaves_it_rolling_until_the_drivers_timeout(robot, metres):
    base = drive(SimulatedBase(DRIVERS[robot], Pose()), Velocity(0.2), 1)
    silent_from = base.pose.x
    assert metres < drive(base, None, 4).pose.x - silent_from < metres + 0.06


def test_a_go1_sometimes_walks_on_through_silence():
    bases = [drive(SimulatedBase(DRIVERS["go1"], Pose(), seed=seed), Velocity(0.2), 0.1) for seed in range(8)]
    assert {drive(base, None, 1).is_at_rest for base in bases} == {True, False}


def test_stretchs_wheels_ramp_each_on_its_own_so_an_arc_starts_straight():
    base = SimulatedBase(DRIVERS["stretch"], Pose())
    assert drive(base, Velocity(0.15, 0.3), 0.5).velocity.turn_rad_s == 0
    assert drive(base, Velocity(0.15, 0.3), 2).velocity == pytest.approx(Velocity(0.15, 0.3))


def test_a_go1_ignores_a_slow_walk():
    assert drive(SimulatedBase(DRIVERS["go1"], Pose()), Velocity(0.1), 1).pose == Pose()


@pytest.mark.parametrize(("robot", "rate"), [("stretch", -0.5), ("locobot", 0.5)])
def test_only_stretchs_gyro_is_upside_down(robot, rate):
    base = drive(SimulatedBase(DRIVERS[robot], Pose()), Velocity(0, 0.5), 2)
    assert base.pose.yaw > 0
    assert base.gyro_z_rad_s == pytest.approx(rate, abs=0.05)


def test_a_wall_stops_it_and_each_push_counts_once():
    base = SimulatedBase(DRIVERS["locobot"], Pose(), collides=lambda pose: pose.x > 0.1)
    for _ in range(2):
        drive(drive(base, Velocity(0.2), 2), STOP, 0.2)
    assert base.collisions == 2
    assert 0.09 < base.pose.x <= 0.1


def test_time_waits_for_an_answer_but_not_for_ever():
    lockstep = Lockstep(0.05)
    lockstep.answer()
    assert lockstep.take_tick(False, 0.001)
    assert [lockstep.take_tick(False, now_s) for now_s in (0.5, 1.1, 1.11, 1.15)] == [
        False,
        True,
        False,
        True,
    ]


def count_ticks(lockstep, start_s, is_at_rest=True):
    """Over 4 s of a timer with the lockstep's period, every tick answered."""
    tick_count = 0
    for index in range(80):
        lockstep.answer()
        tick_count += lockstep.take_tick(is_at_rest, start_s + 0.05 * index)
    return tick_count


def test_lockstep_slows_time_only_while_resting_robot_awaits_decision():
    lockstep = Lockstep(0.05)
    assert count_ticks(lockstep, 10) == 80
    lockstep.on_capture_request()
    assert count_ticks(lockstep, 20, is_at_rest=False) == 80
    assert 15 <= count_ticks(lockstep, 30) <= 20  # 0.3 s at the full rate, then a tick about every 0.3 s
    lockstep.on_order()
    assert count_ticks(lockstep, 40) == 80
