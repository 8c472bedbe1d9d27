"""One search by the real nodes on a simulated robot, in a ROS graph of its own."""

import bisect
import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryFile

from ring.errors import RingError
from ring.mission.messages import Decided
from ring.mission.status import Status
from ring.motion.guard.overhead import Overhead
from ring.motion.pose import Pose
from ring.nodes import topics
from ring.nodes.client import EVERY_STATUS, SearchClient
from ring.nodes.runtime import ros_session
from ring.stack.isolation import private_graph
from ring.stack.launcher import Launcher
from ring.stack.settings import Settings
from ring.stack.signals import StopSignals
from ring_sim.robot.world import TRUTH, Truth

START_TIMEOUT_S = 240.0
_REST_S = 15.0


@dataclass
class Trial:
    """The robot's true track, and each status with the simulated time at which it came."""

    track: list[Truth] = field(default_factory=list)
    log: list[tuple[float, Status]] = field(default_factory=list)
    decided: dict[int, Decided] = field(default_factory=dict)  # by step, from 1
    maps: list[tuple[float, Overhead]] = field(default_factory=list)
    target_jpeg: bytes = b""

    @property
    def _time_s(self) -> float:
        return self.track[-1].time_s if self.track else 0.0

    def record_decision(self, decision: Decided) -> None:
        self.decided[decision.capture.step + 1] = decision

    def record_map(self, search_map: Overhead) -> None:
        self.maps.append((self._time_s, search_map))

    def note_truth(self, truth: Truth) -> None:
        if not self.log:
            self.track.clear()  # of the wait before the goal, keep only where it stood
        self.track.append(truth)

    def note_status(self, status: Status) -> None:
        if status.search:
            self.log.append((self._time_s, status))

    def decisions(self) -> Iterator[tuple[str, Pose]]:
        """Each step's action, and where the robot truly was when it was chosen."""
        times_s = [truth.time_s for truth in self.track]
        for _, statuses in itertools.groupby(self.log, lambda entry: entry[1].step):
            time_s, status = next(statuses)
            yield status.action, self.track[max(bisect.bisect(times_s, time_s) - 1, 0)].pose


def run_trial(settings: Settings, goal: str) -> tuple[Status, Trial]:
    with StopSignals() as signals, private_graph(), ros_session(), quietly_launched(settings) as launcher:
        return _watch(SearchClient(signals, launcher.check), goal)


@contextmanager
def quietly_launched(settings: Settings) -> Iterator[Launcher]:
    """The nodes' log shows only if something fails."""
    with TemporaryFile() as log:
        try:
            with Launcher(settings, log) as launcher:
                yield launcher
        except RingError:
            log.seek(0)
            print(*log.read().decode(errors="replace").splitlines()[-20:], sep="\n", file=sys.stderr)
            raise


def _watch(client: SearchClient, goal: str) -> tuple[Status, Trial]:
    trial = Trial()
    TRUTH.subscribe(client, trial.note_truth)
    topics.STATUS.subscribe(client, trial.note_status, EVERY_STATUS)
    topics.DECISION.subscribe(client, trial.record_decision, EVERY_STATUS)
    topics.MAP.subscribe(client, trial.record_map)
    status = client.search(goal, START_TIMEOUT_S)
    if status.is_verified:
        trial.target_jpeg = client.fetch_target_image(status)
    seen = len(trial.track)

    def is_at_rest() -> bool:
        return (
            bool(trial.log) and len(trial.track) >= seen + 2 and trial.track[-1].pose == trial.track[-2].pose
        )

    if not client.wait(is_at_rest, _REST_S, interruptible=False):
        raise RingError("the simulated robot did not come to rest")
    return status, trial
