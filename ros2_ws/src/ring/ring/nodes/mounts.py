"""Subscribes a `MountMonitor` to the head's pose and to the robot's URDF."""

import posixpath

from std_msgs.msg import String

from ring.calibration.monitor import MountMonitor
from ring.nodes import topics
from ring.nodes.runtime import RingNode


def create_mount_monitor(node: RingNode) -> MountMonitor:
    """`robot_description` is looked for in the node's namespace, and beside each laser's topic."""
    monitor = MountMonitor(node.profile)
    if node.profile.head:
        topics.GAZE.subscribe(node, monitor.set_gaze)
    scan_topics = [name for laser in node.profile.guard.lasers for name in ("", *laser.topic)]
    names = (posixpath.join(posixpath.dirname(name), "robot_description") for name in scan_topics)
    for name in set(map(node.resolve_topic_name, names)):
        node.create_subscription(String, name, lambda message: monitor.set_urdf(message.data), topics.LATCHED)
    return monitor
