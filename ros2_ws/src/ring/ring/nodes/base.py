"""The only node that moves the robot: it passes velocities on while nothing is wrong, and aims the head."""

import time

from ring.mission.health import Peer
from ring.mission.messages import Beat, Order, Takeover
from ring.motion.gate import VelocityGate
from ring.motion.guard.head import Gaze, Glance
from ring.motion.state import STOP, Velocity
from ring.nodes import topics
from ring.nodes.graph import SIMULATOR_NODE
from ring.nodes.mux import MuxMonitor
from ring.nodes.runtime import RingNode
from ring.nodes.velocity import VelocityTopic
from ring.nodes.vendors import Driver
from ring.robots.engagement import Engagement
from ring.stack.settings import Settings

_ENGAGE_S = 6.0  # for the head or the mode to follow a request
_MUX_POLL_PERIOD_S = 1.0


class BaseNode(RingNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("base", settings)
        self._wheels = VelocityTopic(self, self.profile.base)
        self._publish_engaged = topics.ENGAGED.publisher(self)
        self._publish_takeover = topics.TAKEOVER.publisher(self)
        self._gate = VelocityGate(self.profile)
        self._watchdog = Peer("watchdog", self.silence_s)
        self._order, self._has_engaged = Order(), False
        self._engagement: Engagement | None = None
        self._driver_problem = "not started"
        topics.ORDER.subscribe(self, self._on_order)
        topics.VERDICT.subscribe(self, self._on_verdict)
        self._wheels.on_other_command(
            lambda: self._yield(f"someone else sent a velocity command on {self._wheels.name}")
        )
        mux_monitor = MuxMonitor(self, self._wheels.name, self._yield)
        self.every(_MUX_POLL_PERIOD_S, lambda now_s: mux_monitor.poll_graph())
        self._driver = Driver(self, self.profile, self._on_driver_change, topics.GAZE.publisher(self))
        topics.GLANCE.subscribe(self, self._on_glance)
        topics.VELOCITY.subscribe(self, self._on_velocity)

    def tick(self, now_s: float) -> None:
        problems = (self._company_problem(), *self._driver.checks(now_s).values())
        self._driver_problem = next(filter(None, problems), "")
        if problem := self.stall or self._driver_problem or self._watchdog.problem(now_s):
            self._gate.trip(problem, now_s)
        self._keep_engaged(now_s)
        self._send(self._gate.tick(now_s))

    def problem(self, now_s: float) -> str:
        return self._gate.tripped or self._driver_problem

    def figures(self, now_s: float) -> dict[str, float]:
        return self._driver.figures(now_s)

    def leave(self, reason: str) -> None:
        self._gate.trip(reason, time.monotonic())
        super().leave(reason)
        if self._gate.tick(time.monotonic()) is not None:
            self._wheels.stop_before_exit()

    def _company_problem(self) -> str:
        """Another ring's commands look like our own, and a real robot must not obey a simulation."""
        topic = self._wheels.name
        if sum(end.node_name == self.get_name() for end in self.get_publishers_info_by_topic(topic)) > 1:
            return f"another ring commands {topic}: stop it, or give each robot its own namespace and topics"
        listeners = self.get_subscriptions_info_by_topic(topic) if self.settings.sim else ()
        if self.settings.sim and all(listener.node_name != SIMULATOR_NODE for listener in listeners):
            return f"the simulated robot is not listening on {topic}"
        return ""

    def _keep_engaged(self, now_s: float) -> None:
        if not (self._gate.is_open and self._engagement):
            return
        self._engagement.update(self._driver.mode, self._driver.gaze, now_s)
        if self._engagement.takeover:
            self._yield(self._engagement.takeover)
        elif self._engagement.failure:
            self._gate.trip(self._engagement.failure, now_s)
        elif self._engagement.may_move and not self._has_engaged:
            self._has_engaged = True
            self._publish_engaged(self._order)

    def _yield(self, reason: str) -> None:
        """To someone else. That is no fault, so the search is cancelled."""
        if self._gate.is_open:
            self._gate.trip("", time.monotonic())
            self._send(STOP)
            self._publish_takeover(Takeover(self._order.search, reason))

    def _on_driver_change(self) -> None:
        if self._gate.is_open:
            self._keep_engaged(time.monotonic())  # first, or a driver set homing would pass for a fault
            self.review(time.monotonic())

    def _on_order(self, order: Order) -> None:
        now_s = time.monotonic()
        if not order.search:
            self._gate.close(now_s)
        elif order.search != self._order.search:
            home = Gaze(self.profile.cameras[0].pitch_down_deg) if self.profile.head else None
            patience_s = _ENGAGE_S + self.silence_s
            self._engagement = Engagement(self._driver, home, self._driver.mode, patience_s, now_s)
            self._has_engaged = False
            self._gate.open(order.search, now_s)
        self._order = order
        self._send(self._gate.tick(now_s))

    def _on_glance(self, glance: Glance) -> None:
        if self._engagement and self._has_engaged:
            self._engagement.glance(glance.gaze, time.monotonic(), glance.tilt_deg)

    def _on_verdict(self, verdict: Beat) -> None:
        now_s = time.monotonic()
        self._watchdog.hear(verdict, now_s)
        if verdict.problem:
            self._gate.trip(verdict.problem, now_s)
            self._send(self._gate.tick(now_s))

    def _on_velocity(self, velocity: Velocity) -> None:
        engagement = self._engagement
        may_move = engagement and self._has_engaged and engagement.may_move
        command = self._gate.command(velocity if may_move else STOP, time.monotonic())
        # Outside navigation mode, Stretch's driver logs an error for every command.
        if not self._gate.is_open or (engagement and engagement.takes_velocities):
            self._send(command)

    def _send(self, velocity: Velocity | None) -> None:
        if velocity is not None:
            self._wheels.send(velocity)


create = BaseNode
