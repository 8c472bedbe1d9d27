"""What the nodes cost a robot's computer, beside a simulated robot that keeps real time, as hardware does."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.synchronize import Event
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import psutil
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

from ring.errors import RingError
from ring.mission.status import State, Status
from ring.motion.state import STOP
from ring.nodes import convert, topics
from ring.nodes.client import EVERY_STATUS, SearchClient
from ring.nodes.runtime import ros_session
from ring.policy import Policy
from ring.robots.profile import Limits
from ring.stack.isolation import private_graph
from ring.stack.launcher import end_processes, start_process, start_ring
from ring.stack.settings import SIMULATOR, Settings
from ring.stack.signals import StopSignals
from ring_sim.robot.enlarged import COLOUR_PIXELS
from ring_sim.robot.timings import Timings
from ring_sim.robot.world import driver_of

Result = dict[str, Any]

_GOALS = ("find a mug", "find a bed", "find a sofa", "find a vase", "find a bowl")  # a repeat is ignored
_START_S, _ANSWER_S = 240.0, 15.0
_TARGETS = {"ready": 10.0, "memory": 1200.0, "idle_cpu": 25.0, "frame_to_command": 20.0}
_RATE_SHARE = 0.95  # of the odometry's messages, that the control loop must answer


class _Probe:
    def __init__(self, signals: StopSignals, robot: str) -> None:
        self._signals, self.client, self.timings = signals, SearchClient(signals), Timings()
        self.status, self.faults = Status(), list[str]()
        self.processes: list[psutil.Process] = []
        self.sizes_mb, self.resident_mb = dict[str, int](), 0
        client, timings, driver = self.client, self.timings, driver_of(robot)
        self._send_goal = topics.GOAL.publisher(client)
        topics.STATUS.subscribe(client, self._on_status, EVERY_STATUS)
        topics.DECISION.subscribe(client, timings.decisions.append, topics.QUEUED)
        topics.GLANCE.subscribe(client, lambda glance: timings.glances_s.append(time.time()))
        client.create_subscription(Twist, driver.velocity_topic, self._on_velocity, topics.SENSOR_QUEUE)
        client.create_subscription(
            Odometry,
            driver.odometry_topic,
            lambda _: timings.odometry_s.append(time.time()),
            topics.SENSOR_QUEUE,
        )

    def until(self, is_met: Callable[[], object], timeout_s: float, what: str) -> None:
        if not self._wait(is_met, timeout_s):
            raise RingError(f"waited {timeout_s:g} s for {what}: {self.status.reason or 'no reason given'}")

    def idle_cpu_share(self, seconds: float) -> dict[str, float]:
        """Of one core, by process."""
        before, started_s = [sum(one.cpu_times()[:2]) for one in self.processes], time.monotonic()
        self._wait(lambda: False, seconds)
        return {
            _name(one): (sum(one.cpu_times()[:2]) - used_s) / (time.monotonic() - started_s)
            for one, used_s in zip(self.processes, before, strict=True)
        }

    def search_for(self, seconds: float) -> None:
        """One search after another. Each is cancelled when the time is up."""
        ends_s = time.monotonic() + seconds
        while time.monotonic() < ends_s:
            self._search_until(ends_s)
            self._weigh()
            self._send_goal("")
            self.until(lambda: self.status.is_final, _ANSWER_S, "the search to end")
            self._wait(lambda: False, 1.0)  # for the base to rest

    def _weigh(self) -> None:
        """Each process counts its share of the libraries that it has in common with others."""
        memories = {_name(one): one.memory_full_info() for one in self.processes}
        sizes_mb = {name: round(memory.pss / 1e6) for name, memory in memories.items()}
        self.sizes_mb = max(self.sizes_mb, sizes_mb, key=lambda sizes: sum(sizes.values()))
        self.resident_mb = max(self.resident_mb, round(sum(memory.rss for memory in memories.values()) / 1e6))

    def _search_until(self, ends_s: float) -> None:
        search = self.status.search
        self.timings.goals_s.append(time.time())
        self._send_goal(_GOALS[search % len(_GOALS)])
        self.until(lambda: self.status.search > search, _ANSWER_S, "an answer to the goal")
        self._wait(lambda: self.status.is_final, ends_s - time.monotonic())

    def _wait(self, is_met: Callable[[], object], timeout_s: float) -> bool:
        has_happened = self.client.wait(is_met, timeout_s)
        if self._signals.received:
            raise KeyboardInterrupt
        return has_happened

    def _on_status(self, status: Status) -> None:
        if (
            status.is_final
            and status.search
            and not (self.status.is_final and status.search == self.status.search)
        ):
            self.timings.ends_s.append(time.time())
            self.faults += [status.reason] * (status.state is State.FAULT)
        self.status = status

    def _on_velocity(self, twist: Twist) -> None:
        self.timings.commands.append((time.time(), convert.velocity(twist) != STOP))


def measure_stack(robot: str, policy: str, seconds: float) -> list[Result]:
    """Idle for a third of `seconds`, searching for all of it, then as long beside endless inference."""
    with StopSignals() as signals, private_graph(), ros_session(), ExitStack() as running:
        probe, log = _Probe(signals, robot), running.enter_context(TemporaryFile())
        print("Starting the simulated robot")
        running.callback(
            end_processes, [start_process(SIMULATOR, Settings(robot, sim_full_frames=True), log)]
        )
        probe.until(lambda: probe.timings.odometry_s, _START_S, "the simulated robot")

        print("Starting ring")
        started_s, launcher = (
            time.monotonic(),
            start_ring(["up", robot, "--policy", policy, "--no-supervisor"], log),
        )
        running.callback(end_processes, [launcher])
        probe.until(lambda: probe.status.state is State.IDLE or launcher.poll(), _START_S, "ring to be ready")
        if launcher.poll():
            log.seek(0)
            raise RingError(f"ring did not start:\n{log.read().decode(errors='replace')[-2000:]}")
        ready_s = time.monotonic() - started_s
        probe.processes = [psutil.Process(launcher.pid), *psutil.Process(launcher.pid).children()]
        shares = probe.idle_cpu_share(seconds / 3)

        print("Searching")
        probe.search_for(seconds)
        first_s, delays_s = probe.timings.first_decision_s(), probe.timings.frame_to_command_s()
        inference_s = [decision.inference_s for decision in probe.timings.decisions]
        sizes_mb, resident_mb = probe.sizes_mb, probe.resident_mb  # before a second policy shares its files

        print("Searching beside endless inference")
        with _endless_inference(policy) as is_busy:
            probe.until(is_busy.is_set, _START_S, "the second policy to load")
            loaded_s = time.time()
            probe.search_for(seconds)
        rate_hz, odometry_hz, gap_s = probe.timings.control_rates(loaded_s)

    by_process = {name: round(100 * share, 1) for name, share in shares.items()}
    return [
        _result("ready", ready_s, "s"),
        _result("first_decision", first_s, "s"),
        _result("memory", sum(sizes_mb.values()), "MB", by_process=sizes_mb, summed_rss_mb=resident_mb),
        _result("idle_cpu", 100 * sum(shares.values()), "% of a core", by_process=by_process),
        _spread("inference", inference_s),
        _spread("frame_to_command", delays_s),
        _result("control_rate", rate_hz, "Hz", longest_gap_ms=round(1e3 * gap_s), faults=probe.faults)
        | {
            "baseline": round(odometry_hz, 1),
            "met": rate_hz >= _RATE_SHARE * odometry_hz and gap_s < Limits().silence_s,
        },
    ]


def _result(name: str, ours: float, unit: str, **more: Any) -> Result:
    judged = {"target": _TARGETS[name], "met": ours < _TARGETS[name]} if name in _TARGETS else {}
    return {"name": name, "ours": round(ours, 1), "baseline": None, "unit": unit, **judged, **more}


def _spread(name: str, samples_s: list[float]) -> Result:
    if not samples_s:
        raise RingError(f"the searches gave nothing to time for {name}: raise --seconds")
    median_ms, high_ms = (1e3 * np.percentile(samples_s, (50, 95))).tolist()
    return _result(name, median_ms, "ms", p95=round(high_ms, 1), samples=len(samples_s))


def _name(process: psutil.Process) -> str:
    return "launcher" if process.ppid() == os.getpid() else process.cmdline()[-2]


@contextmanager
def _endless_inference(policy: str) -> Iterator[Event]:
    """On one core. The event is set once it has begun."""
    context = multiprocessing.get_context("spawn")
    is_busy = context.Event()
    process = context.Process(target=_infer, args=(policy, is_busy, os.getpid()), daemon=True)
    process.start()
    try:
        yield is_busy
    finally:
        process.kill()
        process.join()


def _infer(name: str, is_busy: Event, parent_pid: int) -> None:
    os.setsid()  # as a node is started, so that the kernel shares time with it as with one
    policy, image = Policy.load(name, threads=1), np.zeros((*COLOUR_PIXELS[::-1], 3), np.uint8)
    is_busy.set()
    while os.getppid() == parent_pid:
        policy.encode_cameras(image)
