import time

import numpy as np
from nav_msgs.msg import Odometry
from recording import bags
from sensor_msgs.msg import Image, Imu

from ring.mission.status import State
from ring.nodes import topics
from ring.recording.bag import bags_in
from ring.recording.search import open_search


def test_a_dry_run_decides_on_a_played_bag_and_records_it(rig, tmp_path):
    """Plays as `ros2 bag play --loop --topics` does: the stored bytes, with their old stamps."""
    wiring = {
        "cameras": [
            {"topic": "camera/image_raw", "height_m": 1, "pitch_down_deg": 0, "vertical_fov_deg": 42}
        ],
        "base": {"odometry_topic": "odom", "gyro": {"topic": "imu"}},
    }
    kinds = {"/camera/image_raw": Image, "/odom": Odometry, "/imu": Imu}
    publishers = {topic: rig.probe.create_publisher(kind, topic, 10) for topic, kind in kinds.items()}
    messages, started_s, played = list(bags.drive()), time.monotonic(), 0
    length_s = messages[-1][1] - bags.START_S + bags.TICK_S

    def play():
        nonlocal played
        while True:
            loops, index = divmod(played, len(messages))
            topic, arrival_s, message = messages[index]
            if started_s + loops * length_s + arrival_s - bags.START_S > time.monotonic():
                return
            publishers[topic].publish(bytes(bags.ROS2.serialize_cdr(message, message.__msgtype__)))
            played += 1

    rig.probe.create_timer(0.02, play)
    send = topics.GOAL.publisher(rig.probe)
    topics.STATUS.subscribe(rig.probe, rig.statuses.append)
    flags = ("--dry-run", "--max-steps", "4", "--record-dir", str(tmp_path / "bags"))
    rig.launch("locobot", "move_ahead", *flags, **wiring)
    rig.until_state(State.IDLE)
    rig.until(lambda: rig.probe.count_subscribers(topics.GOAL.name))
    send("mug")
    status = rig.until_ended()
    assert (status.state, status.step) == (State.GAVE_UP, 4)

    rig.launcher.terminate()
    rig.until(lambda: rig.launcher.poll() is not None)
    with open_search(*bags_in(tmp_path / "bags")) as search:
        assert (search.header.dry_run, search.state, len(search.steps)) == (True, "gave_up", 4)
        assert search.header.max_steps == 4
        for step in search.steps:
            (rgb,) = search.frames(step.number)
            np.testing.assert_array_equal(rgb, bags.picture(bags.number_of(rgb)))
