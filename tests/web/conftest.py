import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
from web.clients import Client, sim_bundle_choosing
from web.fake_detector import load_fake_detector

from ring.mission.admission import GoalAdmission, MessageTimes
from ring.mission.search import Searcher
from ring.policy import goals
from ring.robots import profile
from ring.web.access import Tokens
from ring.web.app import create_app
from ring.web.limits import Limits
from ring.web.remote import Remote
from ring.web.server import LOOPBACK, listen, serving
from ring.web.walks import Walks
from ring.web.watch import NodeHealth, RobotWatch
from ring.web.worker import Worker


@pytest.fixture(scope="session")
def endless_bundle(tmp_path_factory):
    return sim_bundle_choosing(tmp_path_factory.mktemp("web") / "endless")


@pytest.fixture(scope="session")
def worker(endless_bundle):
    worker = Worker(endless_bundle, Limits.photo_s)
    yield worker
    worker.close()


@pytest.fixture(scope="session")
def detector_worker(endless_bundle):
    worker = Worker(endless_bundle, Limits.photo_s, "default", load_fake_detector)
    yield worker
    worker.close()


class FakeRing:
    """A `Radio` connected to the real mission logic. With `is_deaf`, every message is lost."""

    def __init__(self):
        self.watch, self.heard, self.is_deaf = RobotWatch(), [], False
        self.watch.hear_health([NodeHealth("policy", "ok", "ok", {"inference_s": float("nan")})], 1e12)
        self.watch.can_stop = True
        self.report = self.watch.hear_status
        self.order = self.capture = lambda message: None
        self._lock = threading.Lock()
        self._searcher = Searcher(self, profile.Limits(), lambda goal: 10, 10.0)
        self._admission = GoalAdmission(self._searcher, self._resolve_goal, float("inf"), -10.0)
        self._admission.max_age_s = 2.0
        self.tick()

    def tick(self):
        with self._lock:
            self._admission.tick("", time.monotonic())

    def send_request(self, request, sent_s):
        self.heard.append(request.text)
        reply, now_s = Future(), time.monotonic()
        if not self.is_deaf:
            with self._lock:
                request = replace(request, delay_s=now_s - sent_s)
                reply.set_result(self._admission.on_request(request, MessageTimes(now_s, now_s), now_s))
        return reply

    def renew_lease(self, lease_id):
        self._admission.renew_lease(lease_id, time.monotonic())

    def send_empty_goal(self):
        self.heard.append("")

    def request_stop(self):
        self.heard.append("STOP")
        answer = Future()
        if not self.is_deaf:
            self.stop_search()
            answer.set_result(True)
        return answer

    def stop_search(self):
        with self._lock:
            self._admission.stop("a stop was requested", time.monotonic(), time.monotonic())

    def _resolve_goal(self, request):
        return goals.resolve(request.text, goals.CATEGORIES)


@pytest.fixture
def site(worker, tmp_path):
    """Starts the real server on loopback, with these limits and a clock for its walks that stands still."""

    def start(worker=worker, **changes):
        limits, tokens, ring = Limits(**{"burst": 10_000} | changes), Tokens(), FakeRing()
        clock, remote = SimpleNamespace(now_s=0.0), Remote(ring.watch, ring)
        walks = Walks(worker, limits, tmp_path / "saved", lambda: clock.now_s)
        listener = running.enter_context(listen(LOOPBACK, 0))
        running.enter_context(serving(create_app(tokens, limits, walks, remote), listener, remote))
        guest, owner = (
            Client(listener.getsockname()[1], token) for token in (tokens.assistant, tokens.robot)
        )
        return SimpleNamespace(
            guest=guest, owner=owner, ring=ring, remote=remote, clock=clock, close=running.close
        )

    with ExitStack() as running:
        yield start
