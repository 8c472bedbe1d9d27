"""Carries out the policy's steps under the guard: one velocity for each odometry message in a search."""

import time

from nav_msgs.msg import Odometry

from ring.mission.messages import Order
from ring.mission.range_exchange import RangeResponder
from ring.mission.stepper import Stepper
from ring.motion.guard import Pilot
from ring.motion.guard.head import Gaze, Glance
from ring.nodes import convert, topics
from ring.nodes.ranges import RangeInputs
from ring.nodes.runtime import RingNode
from ring.nodes.surroundings import SurroundingsPublisher
from ring.stack.settings import Settings


class ControllerNode(RingNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("controller", settings)
        self._pilot, self._glance = Pilot(self.profile), Glance()
        self._ranges = RangeInputs(self, self._pilot)
        self._stepper = Stepper(
            self._pilot, topics.VELOCITY.publisher(self), topics.STEP_RESULT.publisher(self)
        )
        self._publish_glance = topics.GLANCE.publisher(self)
        self._surroundings = SurroundingsPublisher(self, self.profile)
        is_guarded = not self.profile.guard.drive_unguarded
        self._responder = RangeResponder(self._pilot, is_guarded, topics.RANGES.publisher(self))
        topics.RANGE_REQUEST.subscribe(self, self._responder.on_request)
        topics.ORDER.subscribe(self, self._on_order)
        topics.ENGAGED.subscribe(self, self._stepper.on_engaged)
        topics.ODOMETRY.subscribe(self, self._on_odometry, topics.SENSOR)
        topics.GAZE.subscribe(self, self._on_gaze)

    def tick(self, now_s: float) -> None:
        self._ranges.connect()
        self._surroundings.tick(self._pilot.guard, now_s)
        self._tell_glance()

    def problem(self, now_s: float) -> str:
        return self._ranges.problem(now_s) or self._ranges.mounts.fault

    def warnings(self, now_s: float) -> list[str]:
        return self._ranges.mounts.warnings

    def figures(self, now_s: float) -> dict[str, float]:
        return self._ranges.figures(now_s) | self._ranges.mounts.measured

    def _on_order(self, order: Order) -> None:
        self._ranges.is_searching = bool(order.search)
        self._stepper.on_order(order, time.monotonic())
        self._tell_glance()

    def _on_gaze(self, gaze: Gaze) -> None:
        if self._ranges.state:
            self._pilot.add_gaze(gaze, self._ranges.state.stamp_s)

    def _on_odometry(self, message: Odometry) -> None:
        self._ranges.state = state = convert.base_state(message)
        self._stepper.on_state(state, time.monotonic())
        self._tell_glance()
        self._responder.on_state(state)

    def _tell_glance(self) -> None:
        if self._pilot.glance != self._glance:
            self._glance = self._pilot.glance
            self._publish_glance(self._glance)


create = ControllerNode
