import json
import math
from pathlib import Path

import pytest
from recording import bags
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from ring.cli import main
from ring.motion.pose import Pose

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
JACKAL = DATA / "odometry" / "jackal.bag"
needs_data = pytest.mark.skipif(not DATA.exists(), reason=f"the public recordings are not in {DATA}")


def result(capsys, *arguments):
    assert main(["odometry", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def complaint(capsys, *arguments):
    assert main(["odometry", *map(str, arguments)]) == 2
    return capsys.readouterr().err


@needs_data
def test_the_jackal_ends_where_the_reference_does(capsys):
    end = result(capsys, JACKAL)
    assert math.dist((end["x"], end["y"]), (2.17, 2.85)) < 0.5


@needs_data
@pytest.mark.parametrize("bag", ["mcap/talker", "sqlite3/talker/talker.db3"])
def test_a_bag_without_odometry_lists_what_it_has(capsys, bag):
    assert "/topic (std_msgs/msg/String" in complaint(capsys, DATA / "rosbag2" / bag)


@needs_data
def test_two_odometries_in_an_unfinished_ros_2_bag_need_a_choice(capsys, tmp_path):
    store, kind = get_typestore(Stores.ROS2_HUMBLE), "nav_msgs/msg/Odometry"
    with AnyReader([JACKAL]) as reader, Writer(tmp_path / "bag", version=9) as writer:
        copies = [writer.add_connection(topic, kind, typestore=store) for topic in ("/a", "/b")]
        wheels = [connection for connection in reader.connections if connection.msgtype == kind]
        for _, time_ns, raw in reader.messages(wheels, stop=reader.start_time + 3 * 10**9):
            for copy in copies:
                writer.write(copy, time_ns, store.ros1_to_cdr(raw, kind))
    (tmp_path / "bag" / "metadata.yaml").unlink()
    assert "--odometry: /a, /b" in complaint(capsys, tmp_path / "bag")
    end = result(capsys, tmp_path / "bag", "--odometry", "b")
    assert end["x"] > 1
    assert "no gyro" in end["warnings"][0]


@pytest.mark.parametrize("name", ["absent.bag", "text.bag", "text.mcap", "text.db3", "text.txt", "."])
def test_what_is_no_bag_is_named(capsys, tmp_path, name):
    if name.startswith("text"):
        (tmp_path / name).write_text("not a bag")
    assert str(tmp_path / name) in complaint(capsys, tmp_path / name)


def write_straight_drive(path, get_pose):
    """10 s of odometry whose twist says 0.2 m/s. `get_pose` takes the true distance."""
    with Writer(path, version=9) as writer:
        connection = writer.add_connection("/odom", "nav_msgs/msg/Odometry", typestore=bags.ROS2)
        for tick in range(201):
            stamp_s = bags.START_S + tick * bags.TICK_S
            message = bags.odometry(stamp_s, get_pose(0.2 * tick * bags.TICK_S), 0.2)
            writer.write(
                connection, round(stamp_s * 1e9), bags.ROS2.serialize_cdr(message, connection.msgtype)
            )
    return path


@pytest.mark.parametrize(
    ("get_pose", "expected_message"),
    [
        (lambda distance_m: Pose(), "only a twist"),
        (lambda distance_m: Pose(1000 * distance_m), "unusable for 10 s"),
    ],
    ids=["constant pose", "millimetres"],
)
def test_unusable_pose_is_an_input_error(capsys, tmp_path, get_pose, expected_message):
    assert expected_message in complaint(capsys, write_straight_drive(tmp_path / "bag", get_pose))


@pytest.mark.parametrize("scale", [1, 3.28])
def test_pose_that_disagrees_with_twist_gives_a_warning(capsys, tmp_path, scale):
    bag = write_straight_drive(tmp_path / "bag", lambda distance_m: Pose(scale * distance_m))
    assert ("its twist 2.0 m" in " ".join(result(capsys, bag)["warnings"])) == (scale != 1)
