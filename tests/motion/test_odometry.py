"""One known journey, damaged in each way that a sensor can fail."""

import math
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ring.motion.ekf import advance
from ring.motion.odometry import OdometryFilter
from ring.motion.pose import Pose
from ring.motion.readings import rates_and_acceleration, yaw
from ring.motion.state import STOP, BaseState, Velocity

DT_S, BIAS_RAD_S = 1 / 30, math.radians(0.5)
PLAN = [STOP] * 60 + [Velocity(0, 0.25)] * 120 + [Velocity(0.2)] * 60 + [STOP] * 10
END = Pose(0.4 * math.cos(1), 0.4 * math.sin(1), 1.0)


def journey(wheels=lambda tick, reading: reading, gyro=lambda tick, rates: rates):
    """The wheels overstate turns by a tenth. Returns the filter, and every state."""
    odometry, rng, pose, states = OdometryFilter(), Random(0), Pose(7, -3, 2.5), []
    for tick, velocity in enumerate(PLAN):
        pose = pose.compose(Pose(velocity.forward_m_s * DT_S, 0, 1.1 * velocity.turn_rad_s * DT_S))
        rates = np.array([rng.gauss(BIAS_RAD_S, 0.001) + rate for rate in (0, 0, velocity.turn_rad_s)])
        if (rates := gyro(tick, rates)) is not None:
            odometry.add_gyro(rates)
        time_s = 1000 + tick * DT_S
        if reading := wheels(tick, BaseState(time_s, pose, velocity)):
            states.append(odometry.add_wheels(reading, time_s))
    return odometry, list(filter(None, states))


@given(st.lists(st.floats(-3, 3), min_size=7, max_size=7), st.floats(0.001, 0.3))
def test_jacobian_matches_finite_differences(state, dt_s):
    state = np.array(state)
    columns = [(advance(state + h, dt_s)[0] - advance(state - h, dt_s)[0]) / 2e-6 for h in 1e-6 * np.eye(7)]
    np.testing.assert_allclose(advance(state, dt_s)[1], np.transpose(columns), atol=1e-7)


def test_learns_the_bias_at_rest_then_trusts_the_gyro_over_slipping_wheels():
    odometry, states = journey()
    assert odometry.gyro_bias_rad_s == pytest.approx(BIAS_RAD_S, rel=0.05)
    assert states[-1].pose == pytest.approx(END, abs=0.003)
    assert not (odometry.warnings or odometry.wheels.flaws or odometry.gyro.flaws)


@pytest.mark.parametrize("rate", [math.nan, math.inf, 40.0, 5.0, -0.8])
@pytest.mark.parametrize("ticks", [{30}, {100}, {200, 201}])
def test_bad_gyro_samples_leave_no_trace(rate, ticks):
    odometry, states = journey(gyro=lambda tick, rates: (0, 0, rate) if tick in ticks else rates)
    assert states[-1].pose == pytest.approx(END, abs=0.004)
    assert odometry.gyro.flaws


@pytest.mark.parametrize(
    "damage",
    [
        lambda tick, pose: Pose(math.nan) if tick in (100, 200) else pose,
        lambda tick, pose: pose._replace(x=pose.x + 0.08 * (tick == 200)),
        lambda tick, pose: pose._replace(y=pose.y + 0.08 * (tick > 200)),
        lambda tick, pose: pose.relative_to(Pose(7, -3, 1.0)) if tick > 200 else pose,
    ],
    ids=["nan", "glitch", "jump", "reset"],
)
def test_bad_poses_leave_no_trace(damage):
    odometry, states = journey(lambda tick, reading: reading._replace(pose=damage(tick, reading.pose)))
    assert states[-1].pose == pytest.approx(END, abs=0.004)
    assert odometry.wheels.flaws


def test_lost_messages_lose_no_distance():
    _, states = journey(lambda tick, reading: reading if tick % 7 in (0, 1, 4) else None)
    assert states[-1].pose == pytest.approx(END, abs=0.004)


@pytest.mark.parametrize(
    ("up", "how"),
    [((0, 0, -1), "upside down"), ((0, -1, 0), "on its side"), ((0.6, 0, 0.8), "at a tilt")],
)
def test_a_gyro_mounted_otherwise_is_noticed_and_still_used(up, how):
    odometry, states = journey(gyro=lambda tick, rates: (rates[2] - BIAS_RAD_S) * np.array(up) + BIAS_RAD_S)
    assert states[-1].pose == pytest.approx(END, abs=0.025)  # the wheels alone are 0.1 out
    assert min(state.pose.yaw for state in states) > -0.02
    assert how in odometry.warnings[0]


@pytest.mark.parametrize(
    "clock",
    [
        lambda time_s: time_s + 1e6,
        lambda time_s: 0.0,
        lambda time_s: time_s + 3600 * (time_s > 1003),
        lambda time_s: time_s - 50 * (time_s > 1003),
        lambda time_s: 1000 * time_s,
        lambda time_s: 1000 + 2 * (time_s - 1000),
    ],
    ids=["offset", "unset", "set forward", "set back", "milliseconds", "fast"],
)
def test_a_wrong_clock_is_noticed_and_does_no_harm(clock):
    odometry, states = journey(lambda tick, reading: reading._replace(stamp_s=clock(reading.stamp_s)))
    assert states[-1].pose == pytest.approx(END, abs=0.01)
    assert states[-1].stamp_s == pytest.approx(1000 + len(PLAN) * DT_S, abs=0.2)
    assert "clock" in odometry.warnings[0]


def test_time_catches_up_after_our_own_process_was_suspended():
    odometry = OdometryFilter()
    for stamp_s, arrival_s in [(1.0, 1.0), (1.03, 1.03), (1.06, 3.0), (3.0, 3.01), (3.03, 3.04)]:
        state = odometry.add_wheels(BaseState(stamp_s, Pose(), STOP), arrival_s)
    assert (state.stamp_s, odometry.warnings) == (pytest.approx(3.03), [])


def test_a_heading_that_is_itself_a_gyros_loses_its_bias():
    odometry = OdometryFilter()
    for tick in range(300):
        state = odometry.add_wheels(BaseState(tick * DT_S, Pose(yaw=BIAS_RAD_S * tick * DT_S), STOP))
    assert abs(math.degrees(state.pose.yaw)) < 0.1


def test_odometry_frozen_in_motion_is_refused_from_the_first_repeat():
    odometry = OdometryFilter()
    for tick in range(20):
        state = odometry.add_wheels(BaseState(tick * DT_S, Pose(0.005 * min(tick, 10)), Velocity(0.15)))
        assert ("frozen" in odometry.wheels.flaw) == (tick > 10)
    assert state is None


def test_odometry_that_froze_at_rest_is_given_away_by_the_gyro():
    odometry = OdometryFilter()
    for tick in range(40):
        odometry.add_gyro((0.0, 1e-6 * tick, 0.2 * (tick >= 30)))
        odometry.add_wheels(BaseState(tick * DT_S, Pose(), STOP))
        assert ("frozen" in odometry.wheels.flaw) == (tick >= 30)


def test_report_07_an_all_zero_or_frozen_state_is_refused_before_moving():
    odometry = OdometryFilter()
    for tick in range(3):
        pose = Pose(yaw=yaw(SimpleNamespace(x=0.0, y=0.0, z=0.0, w=0.0)))
        assert odometry.add_wheels(BaseState(tick * DT_S, pose, STOP)) is None
        odometry.add_gyro((0.001, 0.0, 0.002), (0.1, 0.0, 9.8))
    assert "all zeros" in odometry.wheels.flaw
    assert "frozen" in odometry.gyro.flaw


def get_route_pose(time_s):
    """2 m ahead, 90° left and 1 m ahead, at up to 0.8 m/s."""
    phases = [(1 - math.cos(math.pi * min(max((time_s - start_s) / 4, 0), 1))) / 2 for start_s in (1, 5, 9)]
    return Pose(2 * phases[0], phases[2], math.pi / 2 * phases[1])


def run_delayed_route(sample_times_s, arrivals_s, is_stamped_on_arrival, has_gyro):
    """The twist is left at zero. The gyro arrives on time, at 100 Hz."""
    odometry, rng, states = OdometryFilter(), Random(0), []
    gyro_times_s = list(np.arange(0, 14, 0.01)[::-1]) if has_gyro else []
    for time_s, arrival_s in zip(sample_times_s, arrivals_s, strict=True):
        while gyro_times_s and gyro_times_s[-1] < arrival_s:
            gyro_s = gyro_times_s.pop()
            rate_rad_s = (get_route_pose(gyro_s).yaw - get_route_pose(gyro_s - 0.01).yaw) / 0.01
            odometry.add_gyro([rng.gauss(mean, 0.001) for mean in (0, 0, rate_rad_s)])
        stamp_s = 1000 + (arrival_s if is_stamped_on_arrival else time_s)
        states.append(odometry.add_wheels(BaseState(stamp_s, get_route_pose(time_s), STOP), 1000 + arrival_s))
    return odometry, states


@pytest.mark.parametrize("has_gyro", [False, True])
@pytest.mark.parametrize("is_stamped_on_arrival", [False, True])
@pytest.mark.parametrize(
    ("rate_hz", "max_burst_size", "spacing_s"), [(17, 4, 0.001), (20, 3, 0.005), (50, 12, 1e-4)]
)
def test_bursts_lose_no_motion(rate_hz, max_burst_size, spacing_s, is_stamped_on_arrival, has_gyro):
    rng, times_s, arrivals_s, last_indices = Random(rate_hz), [], [], []
    while len(times_s) < 14 * rate_hz:
        size = rng.randint(1, max_burst_size)
        times_s += [(len(times_s) + index) / rate_hz for index in range(size)]
        arrivals_s += [times_s[-1] + index * spacing_s for index in range(size)]
        last_indices.append(len(times_s) - 1)
    odometry, states = run_delayed_route(times_s, arrivals_s, is_stamped_on_arrival, has_gyro)
    assert states[-1].pose == pytest.approx((2, 1, math.pi / 2), abs=0.02)
    assert not (odometry.wheels.flaws or odometry.warnings)
    for index in last_indices[2:]:  # the state that stands until the next burst
        start, end = get_route_pose(times_s[index] - 0.1), get_route_pose(times_s[index])
        assert states[index].velocity.forward_m_s == pytest.approx(
            math.dist(start[:2], end[:2]) / 0.1, abs=0.2
        )


@pytest.mark.parametrize("has_gyro", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_random_delays_lose_no_motion(seed, has_gyro):
    times_s = np.arange(0, 14, 1 / 30)
    delayed_s = times_s + np.random.default_rng(seed).exponential(0.04, len(times_s))
    arrivals_s = np.maximum.accumulate(delayed_s) + 1e-4 * np.arange(len(times_s)) / 30
    _, states = run_delayed_route(times_s, arrivals_s, True, has_gyro)
    assert states[-1].pose == pytest.approx((2, 1, math.pi / 2), abs=0.03)


def test_imu_rates_with_covariance_minus_one_are_absent():
    vector = SimpleNamespace(x=0.0, y=0.0, z=0.5)
    for first, expected in ((-1.0, None), (0.0, (0, 0, 0.5))):
        imu = SimpleNamespace(
            angular_velocity=vector, linear_acceleration=vector, angular_velocity_covariance=[first] + [0] * 8
        )
        assert rates_and_acceleration(imu)[0] == expected


@pytest.mark.parametrize("is_interleaved", [False, True])
@pytest.mark.parametrize(
    ("rates", "expected_message"),
    [(None, "absent"), ((0.0, 0.0, 0.0), "exactly zero")],
    ids=["absent", "zero"],
)
def test_imu_messages_without_rates_do_not_change_the_heading(rates, expected_message, is_interleaved):
    odometry, rng, pose = OdometryFilter(), Random(0), Pose()
    for tick, velocity in enumerate(PLAN):
        pose = pose.compose(Pose(velocity.forward_m_s * DT_S, 0, velocity.turn_rad_s * DT_S))
        if is_interleaved:
            odometry.add_gyro([rng.gauss(BIAS_RAD_S, 0.001) + rate for rate in (0, 0, velocity.turn_rad_s)])
        odometry.add_gyro(rates, (0, 0, rng.gauss(9.8, 0.01)))
        assert expected_message in odometry.gyro.flaw or not 60 < tick < 180
        state = odometry.add_wheels(BaseState(tick * DT_S, pose, velocity))
    assert state.pose == pytest.approx(END, abs=0.004)


def test_stuck_gyro_beside_live_accelerometer_is_rejected_in_a_turn():
    odometry = OdometryFilter()
    for tick in range(90):
        odometry.add_gyro((0.001, 0.0, 0.002), (0, 0, 9.8 + 1e-4 * tick))
        state = odometry.add_wheels(BaseState(tick * DT_S, Pose(yaw=0.3 * max(tick - 30, 0) * DT_S), STOP))
    assert "frozen" in odometry.gyro.flaw
    assert state.pose.yaw == pytest.approx(0.59, abs=0.05)


def test_twist_without_pose_is_named():
    odometry = OdometryFilter()
    assert odometry.add_wheels(BaseState(0.0, Pose(yaw=math.nan), Velocity(0.2))) is None
    assert "twist but no pose" in odometry.wheels.flaw


@pytest.mark.parametrize(
    "get_reading",
    [
        lambda tick: (Pose(200 * tick * DT_S), Velocity(200)),
        lambda tick: (Pose(yaw=20 * tick * DT_S), Velocity(0, 20)),
        lambda tick: (Pose(0.2 * tick * DT_S + 3 * (tick % 6 == 0)), Velocity(0.2)),
    ],
    ids=["millimetres", "degrees", "second publisher"],
)
def test_impossible_motion_is_rejected_even_when_twist_agrees(get_reading):
    odometry = OdometryFilter()
    for tick in range(120):
        state = odometry.add_wheels(BaseState(tick * DT_S, *get_reading(tick)))
        assert tick < 90 or "faster than a base can move" in odometry.wheels.flaw
    assert max(map(abs, state.velocity)) < 0.21


def test_jump_is_bridged_when_twist_spikes_with_it():
    def add_encoder_glitch(tick, reading):
        velocity = Velocity(2.6) if tick == 200 else reading.velocity
        return reading._replace(pose=reading.pose.compose(Pose(0.08 * (tick >= 200))), velocity=velocity)

    odometry, states = journey(add_encoder_glitch)
    assert states[-1].pose == pytest.approx(END, abs=0.004)
    assert odometry.wheels.flaws
