"""The real node, in this process, over DDS."""

import time
from array import array
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensing.pictures import compressed, room
from sensing.plugged import SERIAL
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ring.mission.messages import Capture
from ring.motion.pose import Pose
from ring.motion.state import BaseState, Velocity
from ring.nodes import convert, topics
from ring.nodes.camera import CameraNode, subscribe_to_images
from ring.nodes.runtime import ros_session
from ring.sensing.images import upright_rgb
from ring.sensing.ranges import depth_image
from ring.stack.settings import Settings


@pytest.fixture
def start(tmp_path):
    with ros_session():
        probe, spinner, started = Node("probe"), SingleThreadedExecutor(), []

        def until(is_met):
            deadline_s = time.monotonic() + 60
            while not is_met():
                assert time.monotonic() < deadline_s, started[0].problem(time.monotonic())
                spinner.spin_once(timeout_sec=0.02)

        def start_node(**fields):
            camera = {"height_m": 0.3, "pitch_down_deg": 0, "vertical_fov_deg": 42} | fields
            config = tmp_path / "robot.yaml"
            config.write_text(yaml.safe_dump({"cameras": [camera], "limits": {"silence_s": 1}}))
            started.append(node := CameraNode(Settings("go1", str(config))))
            spinner.add_node(node)
            spinner.add_node(probe)
            frames, capture = [], topics.CAPTURE.publisher(probe)
            topics.frames(0).subscribe(probe, frames.append)

            def frame():
                until(lambda: not node.problem(time.monotonic()))
                capture(Capture(1, 2))
                until(lambda: frames)
                assert frames[0].header.frame_id == Capture(1, 2).label
                return upright_rgb(frames[0])

            return SimpleNamespace(node=node, probe=probe, until=until, frame=frame)

        yield start_node
        for node in started:
            node.leave("")
            node.destroy_node()
        probe.destroy_node()


def test_a_best_effort_jpeg_topic_feeds_the_policy_until_it_freezes_on_a_moving_base(start):
    rig = start(topic=["absent", "lens/image_raw/compressed"], turn_clockwise_deg=90)
    assert "/lens/image_raw/compressed" in rig.node.problem(0)
    images = rig.probe.create_publisher(CompressedImage, "lens/image_raw/compressed", topics.SENSOR)
    jpeg, odometry = compressed(room()[..., ::-1]), topics.ODOMETRY.publisher(rig.probe)

    def send():
        message = CompressedImage(format=jpeg.format, data=array("B", jpeg.data))
        message.header.stamp = convert.stamp(time.time())
        images.publish(message)

    rig.probe.create_timer(0.03, send)
    assert np.abs(rig.frame().astype(int) - np.rot90(room(), -1)).mean() < 2
    rig.probe.create_timer(
        0.03, lambda: odometry(convert.odometry(BaseState(time.time(), Pose(), Velocity(0.1)), "", ""))
    )
    rig.until(lambda: "frozen" in rig.node.problem(time.monotonic()))


def test_a_realsense_that_ring_opens_feeds_the_policy_and_gives_the_guard_its_depth(
    plug_in, made_up_camera, start
):
    plug_in(made_up_camera)
    rig, depths, infos = start(topic="colour/image", serial=SERIAL, vertical_fov_deg=59), [], []
    rig.probe.create_subscription(Image, "camera/camera/depth/image_rect_raw", depths.append, topics.NEWEST)
    rig.probe.create_subscription(CameraInfo, "camera/camera/depth/camera_info", infos.append, topics.SENSOR)
    assert np.abs(rig.frame().astype(int) - room()).max() <= 2
    rig.until(lambda: depths and infos)
    np.testing.assert_allclose(depth_image(depths[-1], infos[-1], 0.0).depth_m, 0.15, rtol=1e-6)
    assert "USB 2.1" in " ".join(rig.node.warnings(0))


def test_a_realsense_that_is_not_there_is_named(plug_in, start):
    rig = start(topic="colour/image", serial="123")
    rig.until(lambda: "RealSense 123 failed (it is not plugged in" in rig.node.problem(time.monotonic()))


def test_compressed_depth_is_decoded_from_a_live_topic(start):
    harness, topic, messages = start(topic="absent"), "depth/image/compressedDepth", []
    publisher = harness.probe.create_publisher(CompressedImage, topic, topics.SENSOR)
    data = array("B", bytes(12) + compressed(np.full((20, 30), 1500, np.uint16), "png").data)
    message = CompressedImage(format="16UC1; compressedDepth png", data=data)
    harness.probe.create_timer(0.03, lambda: publisher.publish(message))
    harness.until(lambda: subscribe_to_images(harness.node, [topic], messages.append))
    harness.until(lambda: messages)
    info = CameraInfo(width=60, height=40, binning_x=2, binning_y=2, k=[40.0, 0, 30, 0, 40, 20, 0, 0, 1])
    image = depth_image(messages[0], info, 0.0)
    assert (image.fx, image.depth_m.min(), image.depth_m.max()) == pytest.approx((20, 1.5, 1.5))
