import io
import math
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recording import bags

from ring.motion.actions import MOTIONS
from ring.recording import cameras
from ring.recording.bag import open_bag
from ring.recording.cameras import CameraChoice
from ring.recording.cutting import cut_into_steps
from ring.recording.drive import Drive, MotionChoice
from ring.recording.odometry import Readings
from ring.robots import load_profile

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason=f"the public recordings are not in {DATA}")
CAMERA, MESSAGES = "/camera/image_raw", list(bags.drive())
GOAL = ("--goal", "mug", "--policy", "sim")
STEP_TICKS = [12 * number for number in range(1, len(bags.ROUTE) + 1)]  # at which each step starts


def watch(folder, messages, camera=CameraChoice(), motion=MotionChoice()):  # noqa: B008
    """The driver's actions, each one's frame, and the warnings."""
    with open_bag(bags.write_bag(folder / "drive", messages)) as bag:
        drive = Drive(bag, camera, motion, every_s=1)
        seen = [(moment.taken, images[0]) for moment, images in drive.moments() if moment.taken]
        return tuple(taken for taken, _ in seen), [rgb for _, rgb in seen], " | ".join(drive.warnings)


def ticks(frames):
    return [bags.number_of(rgb) for rgb in frames]


def without(topics, from_s, to_s):
    return [m for m in MESSAGES if not (m[0] in topics and from_s < m[1] - bags.START_S < to_s)]


def restamped(topics, change):
    messages = deepcopy(MESSAGES)
    for topic, _, message in messages:
        if topic in topics:
            message.header.stamp.sec = change(message.header.stamp.sec)
    return messages


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_the_policy_is_asked_at_each_of_the_drivers_steps(tmp_path, replayed, storage):
    bag = bags.write_bag(tmp_path / "drive", MESSAGES, storage)
    result = replayed(bag, *GOAL, "--report", tmp_path / "drive.html")
    *steps, last = result["steps"]
    assert ([step["taken"] for step in steps], last["taken"]) == ([*bags.ROUTE], None)
    assert result["agreement"] == np.mean([step["action"] == step["taken"] for step in steps])
    assert result["warnings"] == []
    episode, previous = bags.shipped_policy().start("mug"), None
    for step, rgb in zip(steps, watch(tmp_path / "again", MESSAGES)[1], strict=True):
        expected, previous = episode.step(rgb, previous), step["taken"]
        assert step["probabilities"] == pytest.approx(expected.probabilities, abs=1e-6)


def test_only_the_frames_that_are_used_are_decoded(tmp_path, monkeypatch):
    decoded, decode = [], cameras.upright_rgb
    monkeypatch.setattr(cameras, "upright_rgb", lambda *arguments: decoded.append(1) or decode(*arguments))
    watch(tmp_path, MESSAGES)
    assert len(decoded) == len(bags.ROUTE) + 1


@pytest.mark.parametrize(
    ("messages", "warning"),
    [
        (sorted(MESSAGES, key=lambda message: message[0]), ""),
        (without({"/imu"}, 1, 99), "/imu gave nothing for"),
        (restamped({CAMERA}, lambda sec: sec - 3600), "not stamped by the odometry's clock"),
        (restamped({CAMERA, "/odom", "/imu"}, lambda sec: sec - int(bags.START_S)), "clock is off"),
        ([(topic, 2.5 * arrival_s, m) for topic, arrival_s, m in MESSAGES], "another pace"),
        (
            [(t, s + (0.25 if t == CAMERA and n % 2 else 0), m) for n, (t, s, m) in enumerate(MESSAGES)],
            "out of order",
        ),
    ],
    ids=["topic by topic", "silent gyro", "camera clock", "time since boot", "slow simulator", "overtaken"],
)
def test_odd_clocks_and_a_silent_gyro_lose_no_step(tmp_path, messages, warning):
    actions, frames, warnings = watch(tmp_path, messages)
    assert actions == bags.ROUTE
    assert ticks(frames) == pytest.approx(STEP_TICKS, abs=2)
    assert warning in warnings
    assert bool(warnings) == bool(warning)


def test_odometry_out_of_order_is_counted(tmp_path):
    messages = [
        (t, s + (0.06 if t == "/odom" and n % 20 == 1 else 0), m) for n, (t, s, m) in enumerate(MESSAGES)
    ]
    actions, _, warnings = watch(tmp_path, messages)
    assert actions == bags.ROUTE
    assert "/odom: its stamps are out of order" in warnings


def test_a_gap_in_the_camera_loses_only_its_steps(tmp_path):
    actions, frames, warnings = watch(tmp_path, without({CAMERA}, 0.7, 2.3))
    assert (actions, ticks(frames)[:2]) == (bags.ROUTE[:1] + bags.ROUTE[3:], pytest.approx([12, 48], abs=2))
    assert warnings.endswith("for want of a frame from there: 2 to 3")


def test_a_gap_in_everything_is_measured(tmp_path):
    actions, _, warnings = watch(tmp_path, without({CAMERA, "/odom", "/imu"}, 1.22, 2.39))
    assert actions == bags.ROUTE[:1] + bags.ROUTE[3:]
    assert "the longest of 1.2 s | 0.4 m and 0° were covered in the odometry's gaps" in warnings.replace(
        " | /imu gave nothing for 1.2 s of motion; the wheels stood in", ""
    )


def test_a_broken_frame_gives_way_to_its_neighbour(tmp_path):
    def compressed(tick):
        data = io.BytesIO()
        Image.fromarray(bags.picture(tick)).save(data, "PNG")
        return bags.compressed_image(
            bags.START_S + tick * bags.TICK_S, data.getvalue()[: 50 if tick == 24 else None]
        )

    messages = [
        (t, s, compressed(bags.number_of(m.data.reshape(24, 32, 3))) if t == CAMERA else m)
        for t, s, m in MESSAGES
    ]
    actions, frames, warnings = watch(tmp_path, messages)
    assert (actions, abs(ticks(frames)[1] - 24)) == (bags.ROUTE, 2)
    assert "frames that cannot be decoded: 1" in warnings


def test_depth_and_infrared_are_no_candidates_but_two_colour_cameras_are(tmp_path, replayed, refusal):
    def extra(topic, dtype, encoding):
        return topic, bags.START_S, bags.image(bags.START_S, np.zeros((4, 4), dtype), encoding)

    others = [extra("/depth", np.uint16, "16UC1"), extra("/infrared", np.uint8, "mono8")]
    assert watch(tmp_path, others + MESSAGES)[0] == bags.ROUTE
    twins = [("/rear/image", arrival_s, m) for topic, arrival_s, m in MESSAGES if topic == CAMERA]
    bag = bags.write_bag(tmp_path / "two", others + twins + MESSAGES)
    assert f"pick with --camera: {CAMERA}, /rear/image" in refusal(bag, *GOAL)
    assert "/depth (sensor_msgs/msg/Image" in refusal(bag, *GOAL, "--camera", "/absent")
    assert "'16UC1' holds 16-bit depth" in refusal(bag, *GOAL, "--camera", "/depth")
    assert "--goal" in refusal(bag, "--camera", CAMERA)
    both = replayed(bag, *GOAL, "--camera", "rear/image", "--camera", CAMERA)
    assert (both["topics"]["camera_1"], len(both["steps"])) == (CAMERA, len(bags.ROUTE) + 1)


def test_a_profile_names_the_topics_and_turns_the_camera(tmp_path):
    names = {CAMERA: "/r1/camera/color/image_raw", "/odom": "/r1/odom", "/imu": "/r1/camera/imu"}
    messages = [(names[topic], s, m) for topic, s, m in MESSAGES] + [
        ("/wheel_odom", *MESSAGES[1][1:]),
        MESSAGES[2],
    ]
    stretch = load_profile("stretch")
    actions, frames, _ = watch(
        tmp_path, messages, CameraChoice(profile=stretch.cameras), MotionChoice(profile=stretch.base)
    )
    assert actions == bags.ROUTE
    np.testing.assert_array_equal(frames[0], np.rot90(bags.picture(12), -1))


def test_without_odometry_a_step_is_a_stretch_of_time(tmp_path, replayed):
    bag = bags.write_bag(tmp_path / "drive", without({"/odom"}, -1, 99))
    result = replayed(bag, *GOAL, "--every", "2")
    assert [step["time_s"] for step in result["steps"]] == pytest.approx([0, 2, 4, 6, 8], abs=1e-3)
    assert result["agreement"] is None
    assert "no nav_msgs/msg/Odometry" in result["warnings"][0]


@needs_data
def test_the_steps_of_a_real_drive_add_up_to_its_length_and_heading():
    with open_bag(DATA / "odometry" / "jackal.bag") as bag:
        readings = Readings.choose(bag, None, None)
        for record in bag.records(readings.topics):
            readings.add(record)
    journey = readings.retrace()
    motions = np.array(
        [MOTIONS[step.action] for step in cut_into_steps(journey.times_s, journey.poses).steps]
    )
    assert np.abs(motions[:, 0]).sum() == pytest.approx(journey.distance_m, rel=0.01)
    assert motions[:, 1].sum() == pytest.approx(np.unwrap(journey.poses[:, 2])[-1], abs=math.radians(6))


@needs_data
@pytest.mark.parametrize(
    ("bag", "topic"),
    [
        ("odometry/jackal.bag", "/imu/data (sensor_msgs/msg/Imu, 3061 messages)"),
        *(
            (f"rosbag2/{kind}/talker", "/topic (std_msgs/msg/String, 10 messages)")
            for kind in ("mcap", "sqlite3")
        ),
        *(
            (f"rosbag2/{kind}/wbag", "HHH (std_msgs/msg/String, 726 messages)")
            for kind in ("mcap", "sqlite3")
        ),
    ],
)
def test_a_real_bag_without_a_camera_lists_what_it_has(refusal, bag, topic):
    message = refusal(DATA / bag)
    assert "has no colour camera" in message
    assert topic in message


@needs_data
def test_a_realsense_recording_gives_its_colour_frame(replayed):
    result = replayed(DATA / "realsense" / "single_depth_color_640x480.bag", *GOAL)
    assert (len(result["steps"]), "Color" in result["topics"]["camera_0"]) == (1, True)
