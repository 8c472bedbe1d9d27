"""What every node shares: a tick and a heartbeat on the monotonic clock, and a safe way out."""

import gc
import math
import os
import posixpath
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Empty

from ring.mission.health import Pulse
from ring.mission.messages import Beat
from ring.nodes import topics
from ring.nodes.graph import LiveGraph
from ring.robots import Profile, load_profile
from ring.robots.wiring import sensor_wires
from ring.stack.settings import Settings
from ring.stack.signals import StopSignals
from ring.stack.transport import check_super_client_support, get_fast_dds_version, udp_only

TICK_S = 0.05
_BEAT_S, _SIMULATED_BEAT_S = 0.09, 0.5  # the first is every second tick
_SURVEY_S = 1.0  # between looks at the graph, while there is a problem
_SIMULATED_SILENCE_S = 5.0  # the simulator waits for the nodes, so a busy computer is no hazard
_SIMULATED_DECISION_TIMEOUT_S = 120.0
_SUSPENSION_S = (
    10.0  # half of Fast DDS's lease, after which other processes remove this one from their graphs
)
_REDISCOVERY_S = 10.0
_DELIVERY_S = 0.15  # for last messages to leave


class Process(Node):
    """A node with a process to itself."""

    signals: StopSignals  # the process's, from the moment that it spins

    def __init__(self, name: str, use_sim_time: bool = False) -> None:
        # No parameter can be set, and each service would be waited on anew for every message.
        overrides = [Parameter("use_sim_time", value=use_sim_time)]
        super().__init__(name, parameter_overrides=overrides, start_parameter_services=False)
        self._last_awake_s, self._resumed_s = math.inf, -math.inf
        self.every(1.0, self._announce_after_suspension)

    def _announce_after_suspension(self, now_s: float) -> None:
        """A rediscovered process has no node name in others' graphs until its endpoints next change."""
        if now_s - self._last_awake_s > _SUSPENSION_S:
            self._resumed_s = now_s
        self._last_awake_s = now_s
        if now_s - self._resumed_s < _REDISCOVERY_S:
            self.destroy_publisher(self.create_publisher(Empty, "ring/_announcement", 1))

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        return self._without_events(super().create_publisher(*arguments, **options))

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        return self._without_events(super().create_subscription(*arguments, **options))

    def _without_events(self, endpoint: Any) -> Any:
        """rclpy's default handlers only log a mismatch, and they triple the cost of every spin."""
        while endpoint.event_handlers:
            handler = endpoint.event_handlers.pop()
            self.remove_waitable(handler)
            handler.destroy()
        return endpoint

    def every(self, period_s: float, callback: Callable[[float], None]) -> None:
        self.create_timer(
            period_s, lambda: callback(time.monotonic()), clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def leave(self, reason: str) -> None:
        """Called on every exit, a crash included, while publishing still works."""


class RingNode(Process):
    """One of the nodes that drive the robot. Whatever `problem` returns stops a search."""

    beat_topic = topics.HEALTH

    def __init__(self, name: str, settings: Settings, reads_clock: bool = False) -> None:
        super().__init__(f"ring_{name}", use_sim_time=settings.sim and reads_clock)
        self.settings, self.profile = settings, _profile(settings)
        self.silence_s = self.profile.limits.silence_s
        self._beat, self._beat_s = Beat(name, os.getpid()), 0.0
        self._pulse = Pulse(name, TICK_S, self.silence_s)
        self._wires = [wire for wire in sensor_wires(self.profile, settings.sim) if wire.node == name]
        self._wiring_problem, self._surveyed_s = "", -math.inf
        self._logged: set[str] = set()
        self._publish_beat = self.beat_topic.publisher(self)
        self.every(TICK_S, self._on_tick)

    @property
    def stall(self) -> str:
        return self._pulse.stall

    def tick(self, now_s: float) -> None:
        pass

    def problem(self, now_s: float) -> str:
        return ""

    def warnings(self, now_s: float) -> list[str]:
        """What the owner should know, though a search may go on."""
        return []

    def figures(self, now_s: float) -> dict[str, float]:
        """Rates, ages and latencies for /diagnostics."""
        return {}

    def leave(self, reason: str) -> None:
        self._publish_beat(Beat(self._beat.node, self._beat.pid, reason))

    def review(self, now_s: float) -> None:
        """A tick, for news that cannot wait for the next."""
        self.tick(now_s)
        self._beat_if_due(self.stall or self._explained(self.problem(now_s), now_s), now_s)

    def _on_tick(self, now_s: float) -> None:
        if self._pulse.may_judge(now_s):
            self.review(now_s)
        else:
            self._beat_if_due(self._beat.problem, now_s)

    def _explained(self, problem: str, now_s: float) -> str:
        """A topic that is missing, or of the wrong type, is the cause of whatever a node has noticed."""
        if not problem:
            self._wiring_problem = ""
        elif self._beat.problem and now_s - self._surveyed_s > _SURVEY_S:  # the first alarm does not wait
            problems = (wire.problem(LiveGraph(self)) for wire in self._wires)
            self._wiring_problem, self._surveyed_s = next(filter(None, problems), ""), now_s
        return self._wiring_problem or problem

    def _beat_if_due(self, problem: str, now_s: float) -> None:
        period_s = _SIMULATED_BEAT_S if self.settings.sim else _BEAT_S
        if problem == self._beat.problem and now_s - self._beat_s < period_s:
            return
        warnings = tuple(self.warnings(now_s))
        self._beat = Beat(self._beat.node, self._beat.pid, problem, self.figures(now_s), warnings)
        self._beat_s = now_s
        self._publish_beat(self._beat)
        for warning in set(warnings) - self._logged:
            self._logged.add(warning)
            self.get_logger().warning(warning)


def _profile(settings: Settings) -> Profile:
    profile = load_profile(settings.robot, settings.config, is_simulated=settings.sim)
    if not settings.sim:
        return profile
    limits = profile.limits.model_copy(
        update={
            "silence_s": max(profile.limits.silence_s, _SIMULATED_SILENCE_S),
            "decision_s": max(profile.limits.decision_s, _SIMULATED_DECISION_TIMEOUT_S),
        }
    )
    return profile.model_copy(update={"limits": limits})


@contextmanager
def ros_session(namespace: str = "", rules: Sequence[str] = ()) -> Iterator[None]:
    """rclpy's own signal handlers would close the context before a last zero could be published."""
    # LoCoBots and TurtleBots use a discovery server, which shows a plain client only its own topics.
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        rclpy.get_rmw_implementation_identifier()  # loads the middleware
        check_super_client_support(get_fast_dds_version())
        os.environ["ROS_SUPER_CLIENT"] = "TRUE"
    if namespace:
        rules = [f"__ns:={namespace}", f"/clock:={namespace}/clock", *rules]
    remaps = [word for rule in rules for word in ("-r", rule)]
    rclpy.init(args=["ring", "--ros-args", *remaps], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


@contextmanager
def safe_transport(settings: Settings) -> Iterator[None]:
    """For a process's one ROS session and its first node. Only Fast DDS shares memory unasked."""
    profile = load_profile(settings.robot, settings.config)
    names = [
        *(name for camera in profile.cameras for name in camera.topic),
        *(name for sensor in profile.guard.depth for name in sensor.topic),
        *(topics.frames(index).name for index in range(len(profile.cameras))),
        topics.RANGES.name,
    ]
    is_fast_dds = "fastrtps" in rclpy.get_rmw_implementation_identifier()
    image_topics = [posixpath.join(f"{settings.namespace}/", name) for name in names]
    with udp_only(image_topics) if is_fast_dds else nullcontext():
        yield


def run(create: Callable[[Settings], Process], settings: Settings, signals: StopSignals) -> None:
    """Spins a node until a signal comes or the launcher dies."""
    with ExitStack() as session:
        with safe_transport(settings):
            session.enter_context(ros_session(settings.namespace))
            node = create(settings)
        node.signals = signals
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        gc.freeze()  # or each full collection walks every module, and the node falls silent meanwhile
        reason = f"{node.get_name()} has crashed"
        try:
            while not signals.received and os.getppid() == settings.launcher_pid:
                executor.spin_once()  # returns with the next tick at the latest
            reason = f"{node.get_name()} was shut down" if signals.received else "the launcher has died"
        finally:
            node.leave(reason)
            time.sleep(_DELIVERY_S)
            executor.shutdown()
            node.destroy_node()
