import time

import pytest
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from ring.nodes.runtime import ros_session
from ring.stack.isolation import private_graph
from ring.stack.settings import Settings
from ring_sim.robot.drivers import DRIVERS
from ring_sim.robot.node import SimulatorNode


@pytest.mark.parametrize(("detector", "expected_size"), [("none", (256, 144)), ("default", (640, 360))])
def test_simulated_camera_resolution_depends_on_detector(detector, expected_size):
    with private_graph(), ros_session():
        node, images = SimulatorNode(Settings("go1", sim=True, detector=detector)), []
        node.create_subscription(Image, DRIVERS["go1"].camera_topics[0], images.append, 1)
        executor, deadline_s = SingleThreadedExecutor(), time.monotonic() + 60
        executor.add_node(node)
        while not images and time.monotonic() < deadline_s:
            executor.spin_once(timeout_sec=0.1)
        node.destroy_node()
    assert (images[0].width, images[0].height) == expected_size
