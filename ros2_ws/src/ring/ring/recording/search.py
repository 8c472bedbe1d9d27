"""One of ring's own recordings, read back."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ring.errors import InputError
from ring.mission.range_exchange import RangeResponse, decode_response
from ring.mission.status import State
from ring.motion.controller import Outcome
from ring.motion.guard.overhead import Overhead
from ring.motion.pose import Pose
from ring.motion.readings import base_state, decode_grid, seconds
from ring.recording import layout, messages
from ring.recording.bag import Bag, Place, bags_in, open_bag
from ring.recording.layout import DecisionNote, Header, Note, OutcomeNote, StatusNote
from ring.sensing.images import Rgb, upright_rgb

_GAP_S = 0.5  # in the odometry, beyond which a pose is not known
_UNFINISHED = (State.STARTING.value, State.RUNNING.value)


@dataclass(frozen=True)
class RecordedStep:
    number: int  # from 1
    action: str
    probabilities: dict[str, float]
    inference_s: float
    time_s: float | None  # of its frame, from the first one
    pose: Pose | None  # where its frame was taken, from the starting pose
    outcome: str  # empty for a step that moves nothing, and for one whose end was not recorded
    reason: str
    decision: DecisionNote


class _Version(Note):
    format_version: int


class RecordedSearch:
    """Reads all but the pixels, which `frames` fetches while the bag is open."""

    def __init__(self, bag: Bag) -> None:
        self._bag, self.header = bag, read_header(bag)
        self._cameras = [layout.frames_topic(index) for index in range(self.header.cameras)]
        self._frames: dict[tuple[str, str], tuple[float, Place]] = {}
        self._range_addresses: dict[int, Place] = {}
        self.search_map: Overhead | None = None  # at the search's end, in the odometry frame
        self._decisions: dict[int, DecisionNote] = {}
        self._outcomes: dict[int, OutcomeNote] = {}
        self._status = StatusNote(state=State.RUNNING.value, step=0, reason="")
        self._odometry: list[tuple[float, Pose]] = []
        self._ended_early, self._unreadable = "", 0
        self._read()

        self._odometry.sort()
        self._stamps_s = [stamp_s for stamp_s, _ in self._odometry]
        self.start_pose = self._odometry[0][1] if self._odometry else Pose()  # in the odometry frame
        self.track = [pose.relative_to(self.start_pose) for _, pose in self._odometry]
        self._start_s = min((stamp_s for stamp_s, _ in self._frames.values()), default=0.0)
        self.steps = [self._step(self._decisions[number]) for number in sorted(self._decisions)]
        self.state, self.reason = self._status.state, self._status.reason
        self.step_count = max([self._status.step, *self._decisions])

    @property
    def warnings(self) -> list[str]:
        warnings = self._bag.losses
        if self._ended_early:
            warnings.append(f"the recording ended after step {self.step_count}: {self._ended_early}")
        elif self.state in _UNFINISHED:
            warnings.append(
                f"the recording ends after step {self.step_count}: the rest of the search is lost"
            )
        if self._unreadable:
            warnings.append(f"messages that make no sense were left out: {self._unreadable}")
        known = [0, *sorted(self._decisions), self.step_count + 1]
        if lost := [(before + 1, after - 1) for before, after in pairwise(known) if after > before + 1]:
            warnings.append(f"the decisions of these steps are lost: {_ranges(lost)}")
        if blind := [step.number for step in self.steps if not self._places(step.number)]:
            warnings.append(f"the frames of these steps are lost: {spans(blind)}")
        if self.header.supervisor and (missing := sorted(self._decisions.keys() - self._range_addresses)):
            warnings.append(f"the range data of these steps is lost: {spans(missing)}")
        if unplaced := [
            step.number for step in self.steps if step.pose is None and self._places(step.number)
        ]:
            warnings.append(f"the odometry of these steps is lost: {spans(unplaced)}")
        return warnings

    def frames(self, number: int) -> list[Rgb]:
        """What the policy saw at that step, even if its decision is lost. Empty if any of it is lost."""
        try:
            return [upright_rgb(self._bag.message_at(place)) for place in self._places(number)]
        except InputError:
            del self._frames[self._cameras[0], layout.frame_id(number)]
            return []

    def read_ranges(self, number: int) -> RangeResponse | None:
        """What the controller gave the supervisor at that step. None if it is lost."""
        if address := self._range_addresses.get(number):
            with suppress(InputError):
                return decode_response(bytes(self._bag.message_at(address).data))
            del self._range_addresses[number]
        return None

    def was_blocked(self, number: int) -> bool:
        return number in self._outcomes and self._outcomes[number].outcome == Outcome.BLOCKED

    def _places(self, number: int) -> list[Place]:
        keys = [(topic, layout.frame_id(number)) for topic in self._cameras]
        return [self._frames[key][1] for key in keys] if all(key in self._frames for key in keys) else []

    def _read(self) -> None:
        notes = [layout.HEADER, layout.STATUS, layout.DECISION, layout.OUTCOME, layout.LOSS]
        topics = {*notes, layout.ODOMETRY, layout.RANGES, layout.MAP, *self._cameras}
        for topic, _, message, place in self._bag.records(topics):
            try:
                self._take(topic, message, place)
            except (ValueError, TypeError, AttributeError):
                self._unreadable += 1

    def _take(self, topic: str, message: Any, place: Place) -> None:
        if topic == layout.ODOMETRY:
            state = base_state(message)
            if np.isfinite(state.pose).all():
                self._odometry.append((state.stamp_s, state.pose))
        elif topic in self._cameras:
            self._frames[topic, message.header.frame_id] = seconds(message.header.stamp), place
        elif topic == layout.RANGES:
            with suppress(InputError):  # `warnings` lists its step
                self._range_addresses[decode_response(bytes(message.data)).capture.step + 1] = place
        elif topic == layout.MAP:
            self.search_map = decode_grid(message)
        elif topic == layout.DECISION:
            decision = DecisionNote.model_validate_json(message.data)
            self._decisions[decision.step] = decision
        elif topic == layout.OUTCOME:
            outcome = OutcomeNote.model_validate_json(message.data)
            self._outcomes[outcome.step] = outcome
        elif topic == layout.STATUS:
            status = StatusNote.model_validate_json(message.data)
            if self._status.state in _UNFINISHED:
                self._status = status
        elif topic == layout.LOSS:
            self._ended_early = message.data
        elif Header.model_validate_json(message.data) != self.header:
            raise InputError(f"{self._bag.path} holds several searches: give one file of it")

    def _step(self, decision: DecisionNote) -> RecordedStep:
        frame = self._frames.get((self._cameras[0], layout.frame_id(decision.step)))
        outcome = self._outcomes.get(decision.step)
        return RecordedStep(
            decision.step,
            decision.action,
            decision.probabilities,
            decision.inference_s,
            frame[0] - self._start_s if frame else None,
            self._pose_at(frame[0]) if frame else None,
            outcome.outcome if outcome else "",
            outcome.reason if outcome else "",
            decision,
        )

    def _pose_at(self, stamp_s: float) -> Pose | None:
        after = bisect_left(self._stamps_s, stamp_s)
        around = range(max(after - 1, 0), min(after + 1, len(self.track)))
        nearest = min(around, key=lambda index: abs(self._stamps_s[index] - stamp_s), default=None)
        return (
            None
            if nearest is None or abs(self._stamps_s[nearest] - stamp_s) > _GAP_S
            else self.track[nearest]
        )


class NewRecordings:
    """Those that appear in a folder from now on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._before = self._present()

    def find(self, launcher_pid: int) -> tuple[str | None, str]:
        """The one that this launcher's nodes made, and lines that tell its user so."""
        for path in sorted(self._present() - self._before):
            with suppress(InputError), open_bag(path) as bag:
                if read_header(bag).launcher_pid == launcher_pid:
                    warnings = "".join(f"\nwarning: {warning}" for warning in RecordedSearch(bag).warnings)
                    return str(path), f"\nRecording: {path}{warnings}"
        return None, f"\nwarning: nothing could be recorded in {self._folder}"

    def _present(self) -> set[Path]:
        return set(bags_in(self._folder)) if self._folder.is_dir() else set()


@contextmanager
def open_search(path: Path) -> Iterator[RecordedSearch]:
    with open_bag(path) as bag:
        yield RecordedSearch(bag)


def is_ours(bag: Bag) -> bool:
    return layout.HEADER in bag.topics_of(messages.STRING)


def read_header(bag: Bag) -> Header:
    for record in bag.records({layout.HEADER}) if is_ours(bag) else ():
        with suppress(ValidationError):
            version = _Version.model_validate_json(record.message.data).format_version
            if version > layout.FORMAT_VERSION:
                raise InputError(
                    f"{bag.path} has format version {version}, and this ring reads up to "
                    f"{layout.FORMAT_VERSION}: upgrade ring"
                )
            return Header.model_validate_json(record.message.data)
    raise bag.lacks(f"readable {layout.HEADER}, which `record:=true` writes")


def spans(numbers: Sequence[int]) -> str:
    """[1, 2, 3, 7] gives '1 to 3, 7'."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return _ranges([(run[0], run[-1]) for run in runs])


def _ranges(ranges: Sequence[tuple[int, int]]) -> str:
    return ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in ranges)
