"""What a replay found, and its JSON."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ring.errors import InputError
from ring.recording.bag import METADATA_FILE
from ring.recording.footage import Footage
from ring.recording.layout import BundleIdentity, DetectorIdentity
from ring.recording.replay import Choice, OwnFootage, Passenger


class Results:
    """Raises InputError if no step could be replayed."""

    def __init__(
        self, path: Path, footage: Footage, passengers: Sequence[Passenger], notes: Sequence[str]
    ) -> None:
        self.footage, self.passengers = footage, passengers
        self.name = (path.parent if path.name == METADATA_FILE else path).resolve().name
        self.search = footage.search if isinstance(footage, OwnFootage) else None
        if not passengers[0].choices:
            ending = (
                [f"its search ended with none ({self.search.reason})"]
                if self.search and self.search.reason
                else []
            )
            raise InputError(
                f"{path} gives no step to replay: {'; '.join(footage.warnings or ending) or 'it is empty'}"
            )
        self.warnings = [
            *notes,
            *footage.warnings,
            *(text for rider in passengers for text in rider.warnings),
        ]
        self.warnings += self._changes_since_recording()
        strays = [step for rider in passengers if (step := self._step_that_strays(rider))]
        self.fails_to_repeat = bool(strays)
        if strays:
            self.warnings.append(
                f"the recording's own bundle, goal and seed give another action at step {strays[0]}: "
                "this computer's arithmetic or version of ring differs from the robot's, "
                "or the recording has been altered"
            )

    def is_same_bundle(self, passenger: Passenger) -> bool | None:
        return (
            _get_digest(self.search.header.policy) == _get_digest(passenger.identity) if self.search else None
        )

    def is_same_search(self, passenger: Passenger) -> bool:
        """Whether its probabilities should be the recording's: they do not depend on the seed."""
        return bool(
            self.search and self.is_same_bundle(passenger) and passenger.goal == self.search.header.goal
        )

    @property
    def fields(self) -> dict[str, Any]:
        first, *others = self.passengers
        recording = self.search and self.search.header.model_dump(mode="json") | {
            "state": self.search.state,
            "reason": self.search.reason,
            "steps": self.search.step_count,
        }
        return self._fields_of(first) | {
            "second": self._fields_of(others[0]) if others else None,
            "kind": self.footage.KIND,
            "topics": self.footage.topics,
            "recording": recording,
            "warnings": self.warnings,
        }

    def _fields_of(self, passenger: Passenger) -> dict[str, Any]:
        return {
            "policy": passenger.identity and passenger.identity.model_dump(mode="json"),
            "detector": passenger.detector and passenger.detector.model_dump(mode="json"),
            "same_bundle": self.is_same_bundle(passenger),
            "goal": passenger.goal,
            "seed": passenger.seed,
            **passenger.agreement._asdict(),
            "steps": [_step_fields(choice) for choice in passenger.choices],
        }

    def _changes_since_recording(self) -> list[str]:
        """Those that would otherwise pass for a policy that does not repeat itself."""
        if not self.search:
            return []
        header, goal = self.search.header, self.passengers[0].goal
        changes = (
            [f"the recorded search was for {header.goal!r}, not {goal!r}"] if goal != header.goal else []
        )
        if not self._has_same_supervisor(self.passengers[0]):
            changes.append("the supervisor or its detector is not the one that was recorded")
        if (then := header.policy) is None:
            return changes
        now = next((p.identity for p in self.passengers if p.identity and p.identity.name == then.name), then)
        if now.precision != then.precision:
            changes.append(f"the bundle {then.name} was recorded in {then.precision}, not {now.precision}")
        elif now.digest != then.digest:
            changes.append(f"the bundle {then.name} is not the one of that name that was recorded")
        return changes

    def _has_same_supervisor(self, passenger: Passenger) -> bool:
        assert self.search
        header = self.search.header
        has_same_detector = _get_digest(header.detector) == _get_digest(passenger.detector)
        return has_same_detector and (passenger.profile is not None or not header.supervisor)

    def _step_that_strays(self, passenger: Passenger) -> int | None:
        """The first that should have been repeated exactly, and was not."""
        if not (isinstance(self.footage, OwnFootage) and self.is_same_search(passenger)):
            return None
        if not self._has_same_supervisor(passenger):
            return None
        step, last = passenger.agreement.first_difference, self.footage.first_step_out_of_context or math.inf
        return step if passenger.seed == self.footage.search.header.seed and step and step < last else None


def _get_digest(identity: BundleIdentity | DetectorIdentity | None) -> str | None:
    return identity.digest if identity else None


def _step_fields(choice: Choice) -> dict[str, Any]:
    moment, pose = choice.moment, choice.moment.pose
    detections, target = choice.decision.detections, choice.decision.target
    return {
        "step": moment.number,
        "action": choice.action,
        "probabilities": choice.probabilities,
        "explanation": choice.decision.explanation,
        "detections": None if detections is None else [asdict(detection) for detection in detections],
        "target": target and asdict(target),
        "inference_s": choice.inference_s,
        "taken": moment.taken,
        "agrees": choice.agrees,
        "recorded_probabilities": dict(moment.probabilities) or None,
        "outcome": moment.outcome,
        "reason": moment.reason,
        "time_s": moment.time_s,
        "pose": pose and {"x": pose.x, "y": pose.y, "yaw_deg": math.degrees(pose.yaw)},
        "file": moment.file,
    }
