"""Writes one bag for each search. Every call returns at once."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ring.mission.decider import StepOutput
from ring.mission.messages import Capture, StepResult
from ring.mission.range_exchange import RangeResponse, encode_response
from ring.mission.status import Status
from ring.motion.controller import Outcome
from ring.motion.guard.overhead import Overhead
from ring.recording import layout, messages
from ring.recording.folders import folder_name
from ring.recording.folders import recordings_folder as recordings_folder
from ring.recording.layout import DecisionNote, GuardNote, Header, Note, OutcomeNote, StatusNote
from ring.recording.tape import Tape

_BRAKING_S = 2.0  # recorded after a search's end, to show where the robot came to rest
_CLOSING_S = 3.0  # less than the launcher gives a node to exit
_RANGES_BYTES = 1 << 17  # an estimate for one step, toward the backlog's limit


class Recorder:
    def __init__(self, folder: Path, header: Header, step_budget: Callable[[str], int]) -> None:
        self._step_budget = step_budget
        self._folder, self._shared_header, self._header = folder, header, header
        self._tapes: list[Tape] = []
        self._status = Status()
        self._search_map: Overhead | None = None
        # Each serialiser is compiled on its first use, which must not fall in a search.
        messages.string(""), messages.named_numbers({}), messages.image(np.zeros((1, 1, 3), np.uint8), 0, "")
        (
            messages.serialize_bytes(b""),
            messages.serialize_grid(Overhead((0.0, 0.0), 1.0, np.zeros((1, 1), np.int8))),
        )

    @property
    def warnings(self) -> list[str]:
        problem = self._tapes[-1].problem if self._tapes else ""
        return [f"the recording in {self._folder} has ended early: {problem}"] if problem else []

    def note_status(self, status: Status, seed: int) -> None:
        """A new search starts a new bag. A refused goal is no search."""
        if not status.goal:
            return
        if status.search != self._status.search:
            self._begin(status.goal, seed)
        self._status = status
        self._note(
            layout.STATUS, StatusNote(state=status.state.value, step=status.step, reason=status.reason)
        )
        if status.is_final:
            search_map, self._search_map = self._search_map, None
            if search_map:
                serialize = partial(messages.serialize_grid, search_map)
                self._tapes[-1].add(layout.MAP, messages.GRID, serialize, search_map.cells.nbytes)
            self._note(layout.HEADER, self._header)  # again, so that damage at one end does not lose it
            self._tapes[-1].end(_BRAKING_S)

    def note_frames(
        self, capture: Capture, images: Sequence[NDArray[np.uint8]], stamps_s: Sequence[float]
    ) -> None:
        """The images must not be changed afterwards."""
        if self._is_running(capture.search):
            for index, (rgb, stamp_s) in enumerate(zip(images, stamps_s, strict=True)):
                serialise = partial(messages.image, rgb, stamp_s, layout.frame_id(capture.step + 1))
                self._tapes[-1].add(layout.frames_topic(index), messages.IMAGE, serialise, rgb.nbytes)

    def record_ranges(self, response: RangeResponse) -> None:
        if self._is_running(response.capture.search) and self._header.supervisor:
            self._tapes[-1].add(
                layout.RANGES,
                messages.BYTES,
                lambda: messages.serialize_bytes(encode_response(response)),
                _RANGES_BYTES,
            )

    def note_decision(self, capture: Capture, output: StepOutput) -> None:
        if self._is_running(capture.search):
            self._search_map, decision = output.search_map, output.decision
            self._note(
                layout.DECISION,
                DecisionNote(step=capture.step + 1, inference_s=output.inference_s, **vars(decision)),
            )
            self._tapes[-1].add(
                layout.PROBABILITIES,
                messages.NUMBERS,
                partial(messages.named_numbers, decision.probabilities),
            )

    def note_result(self, result: StepResult) -> None:
        if self._tapes and result.order.search == self._status.search:
            step = result.order.step
            self._note(
                layout.OUTCOME, OutcomeNote(step=step, outcome=result.outcome.value, reason=result.reason)
            )
            if result.outcome is Outcome.BLOCKED:
                self._note(layout.GUARD, GuardNote(step=step, event="blocked", detail=result.reason))

    def note_glance(self, detail: str) -> None:
        if self._tapes:
            self._note(layout.GUARD, GuardNote(step=self._status.step, event="glance", detail=detail))

    def note_odometry(self, cdr: bytes) -> None:
        """A serialised nav_msgs/Odometry."""
        if self._tapes:
            self._tapes[-1].add(layout.ODOMETRY, messages.ODOMETRY, lambda: cdr)

    def close(self, timeout_s: float = _CLOSING_S) -> None:
        """Waits for the disk, so it is for when the robot has been stopped."""
        deadline_s = time.monotonic() + timeout_s
        for tape in self._tapes:
            tape.end()
            tape.join(max(0.0, deadline_s - time.monotonic()))

    def _is_running(self, search: int) -> bool:
        return bool(self._tapes) and search == self._status.search and not self._status.is_final

    def _begin(self, goal: str, seed: int) -> None:
        for tape in self._tapes:
            tape.end()
        now = datetime.now().astimezone()
        own = {
            "goal": goal,
            "seed": seed,
            "max_steps": self._step_budget(goal),
            "started": now.isoformat(timespec="seconds"),
        }
        self._header = self._shared_header.model_copy(update=own)
        name = folder_name(now, self._header.robot, goal)
        busy = [tape for tape in self._tapes if not tape.join(0)]
        self._tapes = [*busy, Tape(self._folder / name, sum(tape.unwritten_bytes for tape in busy))]
        self._note(layout.HEADER, self._header)

    def _note(self, topic: str, note: Note) -> None:
        self._tapes[-1].add(topic, messages.STRING, lambda: messages.string(note.model_dump_json()))
