"""`ring demo --serve`: the demo's robot and house, driven from the dashboard until Ctrl-C."""

import sys
import time
from collections.abc import Callable

from ring.cli.command import Report
from ring.errors import RingError
from ring.mission.status import State
from ring.nodes.dashboard import connected_remote
from ring.stack.isolation import private_graph
from ring.stack.settings import Settings
from ring.stack.signals import StopSignals
from ring.web.hosting import Site
from ring.web.watch import RobotWatch
from ring_sim.robot.trial import START_TIMEOUT_S, quietly_launched


def serve_demo(settings: Settings, goal: str, scene_description: str, lan: str | None, port: int) -> Report:
    site = Site(lan, port)
    with (
        StopSignals() as signals,
        private_graph(),
        connected_remote(settings.namespace) as remote,
        quietly_launched(settings) as launcher,
    ):

        def is_over() -> bool:
            launcher.check()
            return signals.received

        print("Starting the nodes.", file=sys.stderr, flush=True)
        remote.watch.scene_description = scene_description
        if _wait_until_ready(remote.watch, is_over):
            print(f"Open the dashboard and press Go, to ask {settings.robot} to {goal}.")
            site.run(None, remote, is_over, goal)
    return Report({}, "the demo has stopped")


def _wait_until_ready(watch: RobotWatch, is_interrupted: Callable[[], bool]) -> bool:
    """Return False if interrupted. Until the simulator is up, the nodes' faults ask for a real driver."""
    deadline_s = time.monotonic() + START_TIMEOUT_S
    while not is_interrupted():
        status, now_s = watch.status, time.monotonic()
        is_healthy = watch.link(now_s) == "live" and all(node.level != "problem" for node in watch.health)
        if is_healthy and status and status.state is not State.STARTING:
            return True
        if now_s > deadline_s:
            reason = status.reason if status else "no status has been received"
            raise RingError(f"ring is not ready after {START_TIMEOUT_S:g} s: {reason}")
        time.sleep(0.05)
    return False
