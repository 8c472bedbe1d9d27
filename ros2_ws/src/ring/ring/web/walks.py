"""The assistant's visitors: each has a walk, known only by an id that cannot be guessed."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ring.errors import RingError
from ring.mission.observation import GIVE_UP, SupervisorDecision
from ring.motion.actions import DONE
from ring.recording.walk import WalkWriter
from ring.web.guide import NO_SUCH_WALK
from ring.web.limits import Limits, Refusal
from ring.web.worker import WORKER_CRASHED, Worker, WorkerLost

WalkState = Literal["walking", "done", "gave_up"]
_MAX_END_REASONS = 1000


class Step(NamedTuple):
    decision: SupervisorDecision
    inference_s: float
    photo_id: str | None  # chosen by the client


@dataclass
class Walk:
    id: str
    address: str  # that started it
    turn: asyncio.Lock  # shared by that address's walks, so that they have one place in the worker's queue
    seed: int
    max_steps: int
    used_s: float
    goal: str = ""  # as encoded
    has_policy: bool = True
    preview: bytes | None = None  # of the last step's photo, if it shows the target
    steps: list[Step] = field(default_factory=list)
    writer: WalkWriter | None = None
    is_busy: bool = False

    @property
    def state(self) -> WalkState:
        last_action = self.steps[-1].decision.action if self.steps else None
        if last_action == DONE:
            return "done"
        return "gave_up" if last_action == GIVE_UP or len(self.steps) >= self.max_steps else "walking"


class Walks:
    """For the event loop alone. Only a start and a photo wait for the worker."""

    def __init__(
        self, worker: Worker, limits: Limits, folder: Path, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.worker, self.limits, self._folder, self._clock = worker, limits, folder, clock
        self.max_steps: int = min(limits.steps, worker.manifest.context_length)
        self._walks: dict[str, Walk] = {}
        self._end_reasons: dict[str, str] = {}  # by walk id, oldest first

    async def start(self, goal: str, seed: int, save: bool, address: str) -> Walk:
        self._make_room(address)
        turn = next((walk.turn for walk in self._walks.values() if walk.address == address), asyncio.Lock())
        walk = Walk(secrets.token_urlsafe(16), address, turn, seed, self.max_steps, self._clock())
        self._walks[walk.id] = walk  # its place is taken before the wait
        try:
            with self._busy(walk):
                walk.goal, walk.has_policy = await self._ask("start", walk.id, goal, seed)
        except BaseException:
            self._drop(walk, NO_SUCH_WALK)
            raise
        if save:
            walk.writer = WalkWriter(self._folder, walk.goal, seed, self.worker.bundle, self.worker.detector)
        return walk

    def get(self, walk_id: str) -> Walk:
        self.expire()
        if (walk := self._walks.get(walk_id)) is None:
            raise Refusal(404, self._end_reasons.get(walk_id, NO_SUCH_WALK))
        walk.used_s = self._clock()
        return walk

    async def step(
        self, walk: Walk, number: int, read_photo: Callable[[], Awaitable[bytes]], photo_id: str | None = None
    ) -> None:
        """The client numbers the step, so that a photo that is sent twice cannot count twice."""
        with self._busy(walk):
            if walk.state != "walking":
                raise Refusal(409, "This walk is over. Undo a step, or start a new one.")
            if number != len(walk.steps) + 1:
                raise Refusal(409, f"The next step of this walk is {len(walk.steps) + 1}, not {number}.")
            photo = await read_photo()
            try:
                async with walk.turn:
                    result = await self._ask("advise", walk.id, number, photo, walk.writer is not None)
            except Refusal as error:
                if error.status_code != 404:
                    raise
                # Unless the walk was evicted meanwhile, the worker crashed during a call that nobody awaited.
                self._drop(walk, WORKER_CRASHED)
                raise Refusal(404, self._end_reasons.get(walk.id, NO_SUCH_WALK)) from None
            if walk.writer:
                await _on_disk(walk.writer.add, result.saved_photo)
            walk.steps.append(Step(result.decision, result.inference_s, photo_id))
            walk.preview = result.preview

    async def undo(self, walk: Walk, number: int) -> None:
        with self._busy(walk):
            if not walk.steps or number != len(walk.steps):
                raise Refusal(409, f"Only the last step can be undone, and this walk has {len(walk.steps)}.")
            if walk.writer:
                await _on_disk(walk.writer.remove_last)
            walk.steps.pop()
            walk.preview = None

    def end(self, walk: Walk) -> None:
        with self._busy(walk):  # or ending walks would be a way to queue photos without limit
            self._drop(walk, "This walk was ended. Start a new one.")

    def expire(self) -> None:
        for walk in list(self._walks.values()):
            if not walk.is_busy and self._clock() - walk.used_s > self.limits.idle_s:
                idle_minutes = self.limits.idle_s / 60
                self._drop(walk, f"This walk expired after {idle_minutes:g} idle minutes. Start a new one.")

    def _make_room(self, address: str) -> None:
        """Places go from addresses with many to those with few, so that no one can keep the others out."""
        self.expire()
        if len(self._walks) < self.limits.walks:
            return
        held = Counter(walk.address for walk in self._walks.values())

        def gives_way(walk: Walk) -> bool:
            lead = held[walk.address] - held[address]
            return lead >= 2 or (lead >= 0 and walk.state != "walking" and not walk.is_busy)

        if not (spare := list(filter(gives_way, self._walks.values()))):
            raise Refusal(429, f"{self.limits.walks} walks are under way, which is the limit. Try later.")
        evicted = min(spare, key=lambda walk: (walk.state == "walking", -held[walk.address], walk.used_s))
        self._drop(evicted, f"This walk was ended for a new one: the limit is {self.limits.walks} walks.")

    def _drop(self, walk: Walk, reason: str) -> None:
        """Later requests for `walk` get `reason` as their error message."""
        if self._walks.pop(walk.id, None):
            self.worker.ask("forget", walk.id)
            self._end_reasons[walk.id] = reason
            if len(self._end_reasons) > _MAX_END_REASONS:
                del self._end_reasons[next(iter(self._end_reasons))]

    async def _ask(self, method: str, *arguments: object) -> Any:
        try:
            return await asyncio.wrap_future(self.worker.ask(method, *arguments))
        except WorkerLost as error:
            for walk in list(self._walks.values()):
                if walk.goal:  # the others are still queued, and will start in the next process
                    self._drop(walk, error.detail)
            raise
        except RingError as error:
            raise Refusal(503, f"The assistant cannot start again. {error}") from None

    @contextmanager
    def _busy(self, walk: Walk) -> Iterator[None]:
        if walk.is_busy:
            raise Refusal(409, "This walk's last photo is still being looked at.")
        walk.is_busy = True
        try:
            yield
        finally:
            walk.is_busy, walk.used_s = False, self._clock()


async def _on_disk(change: Callable[..., None], *arguments: object) -> None:
    try:
        await asyncio.to_thread(change, *arguments)
    except OSError as error:
        raise Refusal(
            507, f"The walk could not be saved, so nothing was changed: {error.strerror}."
        ) from None
