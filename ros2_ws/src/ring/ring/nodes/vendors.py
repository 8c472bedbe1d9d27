"""A driver's modes, head, arm and bumpers. Only `switch` and `aim` ask anything of it."""

import math
import posixpath
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from ring.motion.guard.head import Gaze
from ring.nodes import convert, topics
from ring.nodes.graph import LiveGraph
from ring.nodes.vendor_messages import HEADS, VendorListener
from ring.robots import Profile
from ring.robots.contacts import (
    CREATE_3_TYPE,
    KOBUKI_EVENTS,
    KOBUKI_STATE_TYPE,
    ContactState,
    list_create3_topics,
)
from ring.robots.joints import PAN_TILTS, arm_problem
from ring.robots.stretch import RUNSTOPPED, StretchState
from ring.robots.wiring import joints_wire, velocity_wire
from ring.sensing.stream import Stream

_SURVEY_S = 0.25  # between looks at the graph
_GAZE_S = 0.025  # Interbotix sends joint states at 100 Hz
_STILL_GAZE_S, _SAME_GAZE_DEG = 0.15, 0.2  # a head that stays put is told of less often


class Driver:
    """`on_change` is called as soon as a bumper, the runstop or the mode changes."""

    def __init__(
        self,
        node: Node,
        profile: Profile,
        on_change: Callable[[], None] = lambda: None,
        on_gaze: Callable[[Gaze], None] = lambda gaze: None,
    ) -> None:
        self._node, self._profile, self._on_change, self._on_gaze = node, profile, on_change, on_gaze
        self.mode = ""  # for as long as the driver names none
        self.gaze: Gaze | None = None
        self._told_gaze: Gaze | None = None
        self._gaze_stamp_s, self._arm_problem = -math.inf, ""
        self._contacts = ContactState()
        self._joints: dict[str, Stream] = {}
        self._surveys: dict[str, Callable[[], str]] = {
            "base.velocity_topic": partial(velocity_wire(profile).problem, LiveGraph(node))
        }
        self._surveyed: dict[str, str] = {}
        self._surveyed_s = -math.inf
        self._connect_optional: Callable[[], str] = lambda: ""  # a topic whose absence is no fault
        self._stretch = self._listen_to_stretch() if profile.base.vendor == "stretch" else None
        self._listen_to_contacts()
        self._listen_to_joints()
        if profile.head:
            self._pan_tilt = PAN_TILTS[profile.head.kind]
            self._head = HEADS[profile.head.kind](node, profile.head.command_topic)
            self._surveys["head.command_topic"] = self._head.connect

    def checks(self, now_s: float) -> dict[str, str]:
        """Each check's name, and its problem or nothing. Any problem forbids a search."""
        if now_s - self._surveyed_s >= _SURVEY_S:
            self._surveyed_s, self._surveyed = now_s, {name: ask() for name, ask in self._surveys.items()}
            self._connect_optional()
        checks = self._surveyed | (self._stretch.checks(now_s) if self._stretch else {})
        if self._profile.base.contacts:
            checks["contacts"] = self._contacts.problem
        for part, stream in self._joints.items():
            if not checks[f"{part}.joint_states_topic"]:
                checks[part] = stream.problem(now_s) or (self._arm_problem if part == "arm" else "")
        return checks

    def figures(self, now_s: float) -> dict[str, float]:
        return {
            key: value for stream in self._joints.values() for key, value in stream.figures(now_s).items()
        }

    def switch(self, mode: str) -> None:
        self._switches[mode].call_async(Trigger.Request())  # the answer that counts comes on /mode

    def aim(self, gaze: Gaze) -> None:
        self._head.move(self._pan_tilt.positions(gaze))

    def _listen_to_stretch(self) -> StretchState:
        node, state = self._node, StretchState(self._profile.limits.silence_s)
        self._switches = {
            mode: node.create_client(Trigger, f"switch_to_{mode}_mode") for mode in ("position", "navigation")
        }
        last: dict[str, str | bool] = {}

        def hear(topic: str, message: String | Bool) -> None:
            state.hear(topic, message.data, time.monotonic())
            if topic == "mode" and message.data != RUNSTOPPED:  # a fault, and nobody's choice of mode
                self.mode = message.data
            if last.get(topic) != message.data:
                last[topic] = message.data
                self._on_change()

        for topic, message_type in (("mode", String), ("is_homed", Bool), ("is_runstopped", Bool)):
            node.create_subscription(message_type, topic, partial(hear, topic), topics.SENSOR)
        return state

    def _listen_to_contacts(self) -> None:
        def listen(names: tuple[str, ...], kind: str, hear: Callable[[Any], None]) -> Callable[[], str]:
            def tell(message: Any) -> None:
                previous_problem = self._contacts.problem
                hear(message)
                if self._contacts.problem != previous_problem:
                    self._on_change()  # at once: a bumper may spring back between two ticks

            return VendorListener(self._node, "base.contacts.topic", names, kind, tell).connect

        contacts = self._profile.base.contacts
        if contacts and contacts.kind == "create3":
            names = list_create3_topics(contacts.topic)
            self._surveys["base.contacts.topic"] = listen(names, CREATE_3_TYPE, self._contacts.hear_create3)
        elif contacts:
            for event, (kind, _, _) in KOBUKI_EVENTS.items():
                hear = partial(self._contacts.hear_kobuki, event)
                self._surveys[f"base.contacts.topic/{event}"] = listen(
                    (f"{contacts.topic}/{event}",), kind, hear
                )
            state_topic = posixpath.join(posixpath.dirname(contacts.topic), "sensors/core")
            self._connect_optional = listen(
                (state_topic,), KOBUKI_STATE_TYPE, self._contacts.update_kobuki_state
            )

    def _listen_to_joints(self) -> None:
        parts_by_topic: dict[str, list[str]] = {}
        for part, section in (("head", self._profile.head), ("arm", self._profile.arm)):
            if section:
                topic = self._node.resolve_topic_name(section.joint_states_topic)
                parts_by_topic.setdefault(topic, []).append(part)
                self._joints[part] = Stream(
                    f"the {part}'s joint states {topic}", self._profile.limits.silence_s
                )
                wire = joints_wire(part, topic)
                self._surveys[wire.field] = partial(wire.problem, LiveGraph(self._node))
        for topic, parts in parts_by_topic.items():
            self._node.create_subscription(JointState, topic, partial(self._on_joints, parts), topics.SENSOR)

    def _on_joints(self, parts: list[str], message: JointState) -> None:
        positions, now_s = dict(zip(message.name, message.position, strict=False)), time.monotonic()
        if "arm" in parts and self._profile.arm:
            self._joints["arm"].accept(now_s)
            self._arm_problem = arm_problem(self._profile.arm, positions)
        if "head" in parts:
            self._on_head(self._pan_tilt.gaze(positions), convert.seconds(message.header.stamp), now_s)

    def _on_head(self, gaze: Gaze | None, stamp_s: float, now_s: float) -> None:
        if gaze is None:
            joints = f"{self._pan_tilt.pan} and {self._pan_tilt.tilt}"
            self._joints["head"].reject(
                f"it gives no angles for {joints}; with a fixed camera, set head to null"
            )
            return
        self._joints["head"].accept(now_s)
        self.gaze = gaze
        is_still = self._told_gaze and gaze.away_deg(self._told_gaze) < _SAME_GAZE_DEG
        if not 0 < stamp_s - self._gaze_stamp_s < (_STILL_GAZE_S if is_still else _GAZE_S):
            self._gaze_stamp_s, self._told_gaze = stamp_s, gaze
            self._on_gaze(gaze)
