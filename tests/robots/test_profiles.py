from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ring.errors import InputError
from ring.robots import load_profile
from ring_sim.embodiment import ROBOTS
from ring_sim.profiles import load_benchmark_profile


@pytest.mark.parametrize("robot", ROBOTS)
def test_profile_describes_the_benchmarks_body(robot):
    profile, body = load_benchmark_profile(robot), ROBOTS[robot]
    assert [*profile.body.model_dump().values()] == [
        body.width_m,
        body.length_m,
        body.height_m,
        body.pivot_m[0],
        "round" if body.is_round else "box",
    ]
    for ours, theirs in zip(profile.cameras, body.cameras, strict=True):
        for field in ("height_m", "pitch_down_deg", "vertical_fov_deg", "yaw_deg"):
            assert getattr(ours, field) == getattr(theirs, field)


@pytest.mark.parametrize(
    ("robot", "camera_heights_m", "top_lidar_height_m"),
    [("locobot", (0.522, 0.582), 0.657), ("locobot_kobuki", (0.502, 0.562), 0.637)],
)
def test_locobot_profile_matches_both_stock_towers(robot, camera_heights_m, top_lidar_height_m):
    """The heights are sums of the joint origins in interbotix_xslocobot_descriptions."""
    profile = load_profile(robot)
    assert camera_heights_m == pytest.approx((profile.cameras[0].height_m,) * 2, abs=0.045)
    assert profile.body.height_m > top_lidar_height_m


def test_file_extending_locobot_gets_mast_only_in_simulation(tmp_path):
    (tmp_path / "p.yaml").write_text("extends: locobot\ndrive: {max_speed_m_s: 0.1}")
    real, simulated = (load_profile("locobot", str(tmp_path / "p.yaml"), flag) for flag in (False, True))
    assert (real.cameras[0].height_m, simulated.cameras[0].height_m) == (0.54, 0.87)
    assert real.drive.max_speed_m_s == simulated.drive.max_speed_m_s == 0.1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_changes_only_what_it_names(tmp_path, encoding):
    file = tmp_path / "my robot.yaml"
    file.write_bytes("# 30° down\r\ndrive:\r\n  max_speed_m_s: 1e-1\r\nlimits:\r\n".encode(encoding))
    profile = load_profile("stretch", str(file))
    assert (profile.drive.max_speed_m_s, profile.drive.acceleration_m_s2) == (0.1, 0.12)


def test_a_file_may_name_its_own_robot(tmp_path):
    (tmp_path / "p.yaml").write_text("extends: locobot\nbase: {gyro: null}")
    base = load_profile(config=str(tmp_path / "p.yaml")).base
    assert (base.velocity_topic, base.gyro) == ("locobot/mobile_base/cmd_vel", None)


def test_a_leading_zero_is_not_octal_and_only_null_removes_a_part(tmp_path):
    (tmp_path / "p.yaml").write_text("limits: {search_s: 0600}\nhead: null\narm:\nbase:\n  gyro:\n")
    profile, stock = load_profile("stretch", str(tmp_path / "p.yaml")), load_profile("stretch")
    assert (profile.limits.search_s, profile.head) == (600, None)
    assert (profile.arm, profile.base) == (stock.arm, stock.base)


def test_the_documented_turtlebot_is_a_whole_profile():
    profile = load_profile(config=str(Path(__file__).parents[2] / "docs/robots/turtlebot4.yaml"))
    assert (profile.base.velocity_type, profile.guard.refusal) == ("TwistStamped", "")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("drive: {max_sped_m_s: 0.1}", r"drive.max_sped_m_s .* did you mean max_speed_m_s\?"),
        ("drive: {max_speed_m_s: 2}", "drive.max_speed_m_s is 2: make it at most 0.5"),
        ("drive: {max_speed_m_s: .nan}", "drive.max_speed_m_s .* plain number"),
        ("drive: {max_speed_m_s: 0.1 m/s}", "drive.max_speed_m_s .* no unit"),
        ("drive: {max_speed_m_s:0.1 }", "space after the colon"),
        ("drive:\nmax_speed_m_s: 0.1", "indent it under drive"),
        ("drive: {min_speed_m_s: 0.4}", "above max_speed_m_s"),
        ("drive: {max_speed_m_s: 0.05}\ndrive: {rest_speed_m_s: 0.01}", "'drive' twice: merge line 2"),
        ("drive:\n\u00a0 max_speed_m_s: 0.1", "no-break space on line 2"),
        ("body: {height_m: 1,4}", "not a comma"),
        ("body: {height_m: yes}", "body.height_m is 'yes'"),
        ("body: {width_m: 34}", "body.width_m is 34: make it at most 2.5"),
        ("body: {pivot_ahead_m: 11}", "outside the body"),
        ("base: {velocity_topic: cmd vel}", "base.velocity_topic .* ROS name"),
        ("base: {velocity_type: stamped}", "choose 'Twist' or 'TwistStamped'"),
        ("cameras: []", "cameras .* at least 1"),
        ("cameras: [{topic: image}]", "cameras.0.height_m is missing"),
        ("arm: {stowed: {joint_lift: [1, 0]}}", "swap them"),
        pytest.param("#" * 70_000, "too large", id="large"),
        pytest.param("a: " + "[" * 1000, "32 levels deep", id="deep"),
        ("extends: roomba", "choose from"),
        ("drive:\n\tmax_speed_m_s: 0.1", "not tabs.*line 2"),
        ("", "must hold sections"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, named):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=named):
        load_profile("stretch", str(tmp_path / "p.yaml"))


@given(
    st.lists(st.sampled_from(["drive:", "extends:", "go1", "\n", " ", "- ", "{", "}", "1", "&a", "*a", "? "]))
)
def test_any_file_gives_a_capped_profile_or_a_clear_error(tmp_path_factory, pieces):
    file = tmp_path_factory.getbasetemp() / "any.yaml"
    file.write_text("".join(pieces))
    try:
        assert load_profile("stretch", str(file)).drive.max_speed_m_s <= 0.25
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("guard: {lasers: [{topic: scan, height_m: 0.2, ahead_m: 27}]}", "ahead_m"),
        ("guard: {lasers: [{topic: scan, height_m: 17}]}", "height_m"),
        ("drive: {acceleration_m_s2: 12}", "acceleration_m_s2"),
        ("extends: stretch", "extends stretch, but the robot is go1"),
    ],
)
def test_slips_that_would_blind_the_guard_are_refused(tmp_path, text, named):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(InputError, match=named):
        load_profile("go1", str(tmp_path / "robot.yaml"))


@pytest.mark.parametrize(
    ("body", "expected_shape"),
    [
        ("{height_m: 0.9}", "round"),
        ("{width_m: 0.45}", "box"),
        ("{width_m: 0.5, length_m: 0.5}", "box"),
        ("{width_m: 0.5, length_m: 0.5, shape: round}", "round"),
    ],
)
def test_resized_body_is_box_unless_it_states_its_shape(tmp_path, body, expected_shape):
    (path := tmp_path / "robot.yaml").write_text(f"extends: locobot\nbody: {body}\n")
    assert load_profile(config=str(path)).body.shape == expected_shape
