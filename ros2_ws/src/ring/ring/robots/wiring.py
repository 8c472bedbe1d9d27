"""Whether the ROS graph has the topics that a profile names. `ring doctor` and start-up both ask this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Protocol

from ring.robots.profile import Profile

STAND_IN = "std_msgs/msg/String"  # in which the simulated robots send and take a vendor's message
_VELOCITIES = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


class Graph(Protocol):
    def resolve(self, topic: str) -> str:
        """The full name, under the namespace."""

    def driver_types(self, topic: str, listens: bool) -> Sequence[str]:
        """The types in which drivers listen on a topic, or else publish it."""

    def topics(self) -> Mapping[str, Sequence[str]]:
        """Every topic, with its types."""


@dataclass(frozen=True)
class Wire:
    """A topic that one of ring's nodes needs from a driver."""

    node: str
    field: str  # in the profile
    topics: tuple[str, ...]  # any one will do
    types: tuple[str, ...]
    is_command: bool = False

    def problem(self, graph: Graph) -> str:
        names = [graph.resolve(topic) for topic in self.topics]
        found = [(name, kind) for name in names for kind in graph.driver_types(name, self.is_command)]
        if any(kind in self.types for _, kind in found):
            return ""
        if found:
            return self._mismatch(*found[0])
        lack = "no driver listens on" if self.is_command else "nothing publishes"
        likely = self._likely(names[0], graph)
        fix = f"set {self.field} to {' or '.join(likely)}" if likely else f"correct {self.field}"
        return f"{lack} {' or '.join(names)}: start its driver, or {fix}"

    def _mismatch(self, name: str, kind: str) -> str:
        fix = f"correct {self.field}"
        if self.is_command and kind in _VELOCITIES:
            fix = f"set base.velocity_type to {kind.rpartition('/')[2]}"
        verb = "takes" if self.is_command else "sends"
        return f"the driver {verb} {kind} on {name}, not {self.types[0]}: {fix}"

    def _likely(self, name: str, graph: Graph) -> list[str]:
        fitting = set(_VELOCITIES if self.types[0] in _VELOCITIES else self.types) - {STAND_IN}
        others = [
            topic
            for topic, kinds in graph.topics().items()
            if fitting & set(kinds) and fitting & set(graph.driver_types(topic, self.is_command))
        ]
        return get_close_matches(name, others, n=3, cutoff=0)


def velocity_wire(profile: Profile) -> Wire:
    base = profile.base
    kind = f"geometry_msgs/msg/{base.velocity_type}"
    return Wire("base", "base.velocity_topic", (base.velocity_topic,), (kind,), is_command=True)


def sensor_wires(profile: Profile, is_simulated: bool = False) -> Iterator[Wire]:
    """A camera that ring opens itself has no driver, for its colour or its depth."""
    for index, camera in enumerate(profile.cameras):
        if is_simulated or not camera.serial:
            yield Wire("camera", f"cameras.{index}.topic", camera.topic, _IMAGES)
    base, guard = profile.base, profile.guard
    yield Wire("odometry", "base.odometry_topic", (base.odometry_topic,), ("nav_msgs/msg/Odometry",))
    if base.gyro:
        yield Wire("odometry", "base.gyro.topic", (base.gyro.topic,), ("sensor_msgs/msg/Imu",))
    if guard.drive_unguarded:
        return
    for index, depth in enumerate(guard.depth):
        if is_simulated or not profile.cameras[depth.camera].serial:
            yield Wire("controller", f"guard.depth.{index}.topic", depth.topic, _IMAGES)
    for index, laser in enumerate(guard.lasers):
        yield Wire("controller", f"guard.lasers.{index}.topic", laser.topic, ("sensor_msgs/msg/LaserScan",))


def joints_wire(section: str, topic: str) -> Wire:
    return Wire("base", f"{section}.joint_states_topic", (topic,), ("sensor_msgs/msg/JointState",))
