"""What has been heard of a running ring. One thread writes and another reads, so values are replaced."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ring.mission.messages import Decided
from ring.mission.status import State, Status
from ring.motion.guard.overhead import Overhead
from ring.motion.state import BaseState
from ring.sensing.images import Rgb

STALE_S = 3.0  # /diagnostics comes every second
_WATCHED_S = 5.0  # after a page's last request
_PATH_STEP_M = 0.05
_PATH_POINTS = 1000

Link = Literal["absent", "live", "stale"]
Level = Literal["ok", "warning", "problem"]


class NodeHealth(NamedTuple):
    node: str
    level: Level
    message: str
    figures: dict[str, float]


class View(NamedTuple):
    """The frames behind one decision. Each is decoded only if a page asks for it."""

    revision: int
    decision: Decided
    frames: tuple[Callable[[], Rgb], ...]


class RobotWatch:
    """Times are on the monotonic clock."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self.health: Sequence[NodeHealth] = ()
        self.decision: Decided | None = None
        self.view: View | None = None
        self.base: BaseState | None = None
        self.path: tuple[tuple[float, float], ...] = ()
        self.overhead: Overhead | None = None
        self.search_map: Overhead | None = None
        self.search_map_revision = 0
        self.footprint: Sequence[tuple[float, float]] = ()
        self.health_s = self.base_s = self.overhead_s = self.watched_s = -math.inf
        self.can_stop = False  # the stop service is in the graph
        self.scene_description = ""  # which objects a simulated house has
        self.overhead_revision = self._view_revision = 0
        self._frames: dict[int, tuple[str, Callable[[], Rgb]]] = {}

    def link(self, now_s: float) -> Link:
        """The status is latched and seldom changes, so only the watchdog's reports show that ring lives."""
        if self.status is None or not self.health:
            return "absent"
        is_current = self.can_stop and now_s - self.health_s < STALE_S
        return "live" if is_current and not self.get_policy_fault(now_s) else "stale"

    def get_policy_fault(self, now_s: float) -> str:
        """Why the policy node, which owns the status and the stop service, cannot answer.

        The watchdog reports it within a second. The graph lists a suspended node for 20 s more.
        """
        faults = (node.message for node in self.health if (node.node, node.level) == ("policy", "problem"))
        return next(faults, "") if now_s - self.health_s < STALE_S else ""

    def is_watched(self, now_s: float) -> bool:
        return now_s - self.watched_s < _WATCHED_S

    @property
    def is_running(self) -> bool:
        return self.status is not None and self.status.state is State.RUNNING

    def hear_status(self, status: Status) -> None:
        before, self.status = self.status, status
        if before and status.search != before.search:
            self.path, self.search_map = (), None
        has_restarted = before and (status.search < before.search or _is_booting(status, before))
        if has_restarted:  # its odometry begins anew, and its searches count from 1 again
            self.decision = self.view = self.base = self.overhead = self.search_map = None
            self.path, self._frames = (), {}

    def hear_health(self, health: Sequence[NodeHealth], now_s: float) -> None:
        self.health, self.health_s = health, now_s

    def hear_base(self, base: BaseState, now_s: float) -> None:
        self.base, self.base_s = base, now_s
        spot, path = (round(base.pose.x, 3), round(base.pose.y, 3)), self.path
        if self.is_running and (not path or math.dist(spot, path[-1]) >= _PATH_STEP_M):
            self.path = (*(path[::2] if len(path) >= _PATH_POINTS else path), spot)

    def hear_overhead(self, overhead: Overhead, now_s: float) -> None:
        self.overhead, self.overhead_s = overhead, now_s
        self.overhead_revision += 1

    def on_search_map(self, search_map: Overhead) -> None:
        self.search_map = search_map
        self.search_map_revision += 1

    def hear_footprint(self, corners: Sequence[tuple[float, float]]) -> None:
        self.footprint = corners

    def hear_decision(self, decision: Decided) -> None:
        self.decision = decision
        self._pair()

    def hear_frame(self, camera: int, label: str, decode: Callable[[], Rgb]) -> None:
        self._frames[camera] = label, decode
        self._pair()

    def _pair(self) -> None:
        """A frame and its decision may come in either order."""
        frames = [frame for _, frame in sorted(self._frames.items())]
        if self.decision and frames and all(label == self.decision.capture.label for label, _ in frames):
            self._view_revision += 1
            self.view = View(self._view_revision, self.decision, tuple(decode for _, decode in frames))


def _is_booting(status: Status, before: Status) -> bool:
    return status.state is State.STARTING and not status.search and before.state is not State.STARTING
