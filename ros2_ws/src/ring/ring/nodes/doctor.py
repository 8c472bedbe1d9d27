"""Checks the live graph against a profile with the code that start-up runs. It commands nothing."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module

from rclpy.executors import SingleThreadedExecutor

from ring.calibration.checks import FLOOR_MISMATCH, list_checked_fields
from ring.mission.messages import Beat
from ring.nodes import topics
from ring.nodes.graph import LiveGraph
from ring.nodes.runtime import TICK_S, Process, ros_session, safe_transport
from ring.nodes.vendors import Driver
from ring.robots import Profile
from ring.robots.findings import Finding, Vigil
from ring.robots.wiring import sensor_wires
from ring.stack.registry import node_module
from ring.stack.settings import Settings

_DISCOVERY_S, _WATCH_S, _MEASUREMENT_TIMEOUT_S = 2.5, 8.0, 2.0
_SENSING_NODES = {"camera": "cameras", "odometry": "odometry", "controller": "guard"}  # and their checks


def examine(settings: Settings, profile: Profile) -> list[Finding]:
    """Where ring is running, its nodes say how the sensors are. Otherwise we run those nodes here.

    Ours talk on topics of their own, so that they can neither take a running ring's orders nor give it any.
    """
    name = f"ring_doctor_{os.getpid()}"
    shared = [topic.name for topic in vars(topics).values() if isinstance(topic, topics.Topic)]
    rules = [f"ring_{node}:{topic}:={name}/{topic}" for node in _SENSING_NODES for topic in shared]
    with safe_transport(settings), ros_session(settings.namespace, rules), ExitStack() as cleanup:
        doctor = _Doctor(name, profile)
        cleanup.callback(doctor.destroy_node)
        doctor.spin(_DISCOVERY_S, lambda: False)
        for absentee in doctor.absentees():
            node = import_module(node_module(absentee)).create(settings)
            cleanup.callback(node.destroy_node)
            cleanup.callback(node.leave, "")
            doctor.spinner.add_node(node)
        doctor.spin(_WATCH_S, lambda: doctor.vigil.is_clear)
        doctor.spin(_MEASUREMENT_TIMEOUT_S, lambda: doctor.checked_fields.keys() <= doctor.metrics.keys())
        return list(doctor.findings())


class _Doctor(Process):
    def __init__(self, name: str, profile: Profile) -> None:
        super().__init__(name)
        publish_gaze = replace(topics.GAZE, name=f"{name}/{topics.GAZE.name}").publisher(self)
        self._driver, self._wires = Driver(self, profile, on_gaze=publish_gaze), list(sensor_wires(profile))
        self.checked_fields = list_checked_fields(profile)
        self._beats: dict[str, Beat] = {}
        self.vigil = Vigil()
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        for topic in (topics.HEALTH, replace(topics.HEALTH, name=f"{name}/{topics.HEALTH.name}")):
            topic.subscribe(self, self._on_beat)
        topics.VERDICT.subscribe(self, lambda beat: self.vigil.hear({"ring": beat.problem}, time.monotonic()))
        self.every(2 * TICK_S, self._listen)

    @property
    def metrics(self) -> dict[str, float]:
        return {name: value for beat in self._beats.values() for name, value in beat.figures.items()}

    def absentees(self) -> list[str]:
        return [node for node in _SENSING_NODES if node not in self._beats]

    def spin(self, longest_s: float, is_over: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + longest_s
        while time.monotonic() < deadline_s and not is_over():
            self.spinner.spin_once(timeout_sec=TICK_S)

    def findings(self) -> Iterator[Finding]:
        """Each problem once, under the first name that it has."""
        problems = {wire.field: wire.problem(LiveGraph(self)) for wire in self._wires} | self.vigil.problems
        told = set()
        for name in sorted(problems, key=lambda name: name == "ring"):
            if not problems[name] or problems[name] not in told:
                told.add(problems[name])
                yield Finding.of(name, problems[name])
        for node, beat in self._beats.items():
            for warning in beat.warnings:
                # Furniture may explain it, so a search goes on to find out. Here the user can turn the robot.
                level = "problem" if warning.startswith(FLOOR_MISMATCH) else "warning"
                yield Finding(_SENSING_NODES[node], level, warning)
        for field, required_input in self.checked_fields.items():
            if field in self.metrics:
                yield Finding(field, "note", f"measured as {self.metrics[field]:.3g}")
            else:
                yield Finding(field, "warning", f"not checked: that needs {required_input}")

    def _listen(self, now_s: float) -> None:
        unheard = {_SENSING_NODES[node]: f"the {node} node does not answer" for node in self.absentees()}
        self.vigil.hear(self._driver.checks(now_s) | unheard, now_s)

    def _on_beat(self, beat: Beat) -> None:
        if beat.node in _SENSING_NODES:
            self._beats[beat.node] = beat
            self.vigil.hear({_SENSING_NODES[beat.node]: beat.problem}, time.monotonic())
