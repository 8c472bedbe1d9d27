"""A `Guide` in a process of its own, so that no photo can stall or crash the one that stops the robot."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from ring.errors import RingError
from ring.mission.agent import load_detector
from ring.web.guide import DetectorLoader, Guide
from ring.web.limits import Refusal

_LOAD_S = 300.0
_NICENESS = 5  # a robot's nodes may share this computer, and they come first
WORKER_CRASHED = "The assistant's process crashed, and its walks were lost. Start a new one."


class WorkerLost(Refusal):
    """With every episode that it held. The next request starts another."""

    def __init__(self, message: str) -> None:
        super().__init__(503, message)


class Worker:
    """Does one thing at a time, in the order asked. Raises InputError if a model cannot be loaded."""

    def __init__(
        self,
        bundle: str,
        timeout_s: float,
        detector: str = "none",
        detector_loader: DetectorLoader = load_detector,
    ) -> None:
        self.bundle, self.detector, self._timeout_s = bundle, detector, timeout_s
        self._create_guide = partial(Guide, bundle, detector, detector_loader)
        self._queue = ThreadPoolExecutor(1, "ring-worker")
        self._process: BaseProcess | None = None
        try:
            self.manifest = self._call("manifest")
        except WorkerLost:
            raise RingError(f"the assistant's process died while loading {bundle}") from None

    def ask(self, method: str, *arguments: object) -> "Future[Any]":
        """Calls that method of the `Guide`."""
        return self._queue.submit(self._call, method, *arguments)

    def close(self) -> None:
        self._queue.shutdown(wait=False, cancel_futures=True)
        self._end()

    def _call(self, method: str, *arguments: object) -> Any:
        deadline_s = math.inf
        try:
            process = self._process or self._begin()
            deadline_s = time.monotonic() + self._timeout_s
            with _killed_after(self._timeout_s, process):
                self._pipe.send((method, arguments))
                return self._answer()
        except (OSError, EOFError):
            has_timed_out = time.monotonic() >= deadline_s
            self._end()
            if has_timed_out:
                raise WorkerLost(
                    f"The assistant's process timed out after {self._timeout_s:g} s, "
                    "and its walks were lost. Start a new one."
                ) from None
            raise WorkerLost(WORKER_CRASHED) from None

    def _begin(self) -> BaseProcess:
        context = multiprocessing.get_context("spawn")  # a fork would copy ROS's threads' locks
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_work, args=(self._create_guide, theirs), daemon=True)
        process.start()
        self._process = process  # after `start`, since `close` may kill it from another thread
        theirs.close()
        try:
            with _killed_after(_LOAD_S, process):
                self._answer()
        except RingError:
            self._end()
            raise
        return process

    def _answer(self) -> Any:
        if isinstance(answer := self._pipe.recv(), Exception):
            raise answer
        return answer

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join(5.0)


@contextmanager
def _killed_after(timeout_s: float, process: BaseProcess) -> Iterator[None]:
    """That ends any wait on its pipe, even to send a photo that it will never read."""
    timer = threading.Timer(timeout_s, process.kill)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _work(create_guide: Callable[[], Guide], pipe: Connection) -> None:
    """Until the server's end of the pipe closes, as it does however the server ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(_NICENESS)
    with suppress(OSError):  # Linux alone has it. If a photo exhausts the memory, we are the one to be killed
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(EOFError, ConnectionError):
        try:
            guide = create_guide()
        except RingError as error:
            pipe.send(error)
            return
        pipe.send(None)
        while True:
            pipe.send(_outcome(guide, *pipe.recv()))


def _outcome(guide: Guide, method: str, arguments: tuple[object, ...]) -> object:
    try:
        return getattr(guide, method)(*arguments)
    except Refusal as refusal:
        return refusal.with_traceback(None)
    except RingError as error:
        return Refusal(500, str(error))
