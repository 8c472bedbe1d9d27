from random import Random

import numpy as np
import pytest

from ring.robots.embodiment import NAMES, embodiment_values, normalised, outside_training, training_ranges
from ring_sim.embodiment import ROBOTS, Camera, Embodiment, random_embodiment
from ring_sim.profiles import load_benchmark_profile


@pytest.fixture(scope="module")
def drawn():
    rng = Random(0)
    return np.array([embodiment_values(random_embodiment(rng)) for _ in range(4000)])


def test_the_values_are_in_the_papers_order_and_axes():
    cameras = (Camera(1.0, 10, 50, 0.5, 0.01, 0.02), Camera(0.9, 20, 60, 0.5, 0.03, -0.04, yaw_deg=90))
    values = embodiment_values(Embodiment(0.3, 0.4, 1.2, cameras, pivot_m=(0.05, 0.06)))
    first, second = [-0.02, 1.0, 0.01, 10, 0, 50], [0.04, 0.9, 0.03, 20, 270, 60]
    assert values.tolist() == [*first, *second, 224, 448, -0.06, 0.05, 0.3, 1.2, 0.4]


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_profile_and_its_simulated_body_give_the_same_values(robot):
    np.testing.assert_allclose(
        embodiment_values(load_benchmark_profile(robot)), embodiment_values(ROBOTS[robot])
    )


def test_the_stated_ranges_are_those_that_the_simulator_draws_from(drawn):
    """No body is outside them, and bodies come close to both ends of each."""
    assert not any(map(outside_training, drawn))
    shares = {name: [] for name in NAMES}
    for values in drawn:
        for name, _, low, high in training_ranges(values).values():
            if high > low:
                shares[name].append((values[NAMES.index(name)] - low) / (high - low))
    assert not shares.pop("camera_1_yaw_clockwise_deg")
    for name, each in shares.items():
        assert (min(each), max(each)) == pytest.approx((0, 1), abs=0.03), name


def test_normalised_values_span_minus_one_to_one(drawn):
    two_cameras = normalised(drawn[drawn[:, NAMES.index("camera_2_height_m")] > 0])
    varying = np.delete(two_cameras, NAMES.index("camera_1_yaw_clockwise_deg"), axis=1)
    assert np.abs(two_cameras).max() <= 1
    assert (varying.min(axis=0) < -0.8).all()
    assert (varying.max(axis=0) > 0.8).all()


def test_of_the_supported_robots_only_the_go1_is_outside():
    outside = {robot: outside_training(embodiment_values(load_benchmark_profile(robot))) for robot in ROBOTS}
    assert outside.pop("go1") == [
        "camera_1_height_m is 0.28 m, and RING was trained on 0.3 to 0.4 m",
        "camera_1_ahead_m is 0.27 m, and RING was trained on -0.2 to 0.2 m",
        "body_length_m is 0.645 m, and RING was trained on 0.2 to 0.5 m",
    ]
    assert not any(outside.values())
