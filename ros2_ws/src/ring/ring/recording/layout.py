"""What one of ring's own recordings holds. docs/recording.md describes each topic.

No node listens to these topics, so playing a recording cannot move a robot or mislead it.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from ring.mission.observation import Source, Target
from ring.model_names import DEFAULT_DETECTOR, FRONTIER_POLICY, NO_DETECTOR
from ring.perception.detection import Detection
from ring.perception.manifest import get_detector_directory, read_manifest
from ring.policy.bundle import locate
from ring.policy.manifest import Manifest

FORMAT_VERSION = 2  # 1 has no supervisor
_MOST_STEPS = 100_000  # far beyond any policy's memory, so only damage gives more

_PREFIX = "/ring/record"
HEADER, STATUS, DECISION = f"{_PREFIX}/header", f"{_PREFIX}/status", f"{_PREFIX}/decision"
OUTCOME, GUARD, LOSS = f"{_PREFIX}/outcome", f"{_PREFIX}/guard", f"{_PREFIX}/loss"
PROBABILITIES, ODOMETRY = f"{_PREFIX}/probabilities", f"{_PREFIX}/odom"
RANGES, MAP = f"{_PREFIX}/ranges", f"{_PREFIX}/map"


def frames_topic(camera_index: int) -> str:
    return f"{_PREFIX}/camera_{camera_index}/image"


def frame_id(step: int) -> str:
    return f"step_{step}"


class Note(BaseModel):
    """Stored as JSON in a std_msgs/String. Readers pass over fields that they do not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class BundleIdentity(Note):
    name: str  # sim, official or a folder
    digest: str
    actions: tuple[str, ...]
    precision: str
    provider: str

    @classmethod
    def of(cls, name: str, manifest: Manifest, provider: str) -> "BundleIdentity":
        """The digest covers all that decides a bundle's output, and not its name or history.

        Defaults are left out, so that a field added to the manifest does not change older bundles' digests.
        """
        fields = manifest.model_dump(exclude={"provenance", "fidelity", "tuned_on"}, exclude_defaults=True)
        return cls(
            name=name if name in ("sim", "official") else str(Path(locate(name)).resolve()),
            digest=hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest(),
            actions=manifest.actions,
            precision=manifest.precision,
            provider=provider,
        )

    @property
    def label(self) -> str:
        """Tells apart two bundles that were kept under one name."""
        return f"{Path(self.name).name} ({self.digest[:8]})"


class DetectorIdentity(Note):
    name: str  # default or a directory
    digest: str


def identify_detector(source: str) -> DetectorIdentity | None:
    if source == NO_DETECTOR:
        return None
    directory = get_detector_directory(source)
    fields = read_manifest(directory).model_dump_json(
        exclude={"provenance", "fidelity"}, exclude_defaults=True
    )
    return DetectorIdentity(
        name=source if source == DEFAULT_DETECTOR else str(directory.resolve()),
        digest=hashlib.sha256(fields.encode()).hexdigest(),
    )


def get_policy_label(policy: BundleIdentity | None) -> str:
    return policy.label if policy else FRONTIER_POLICY


class Header(Note):
    format_version: int = FORMAT_VERSION
    ring_version: str
    launcher_pid: int
    robot: str
    profile: dict[str, Any]
    cameras: int = Field(ge=1, le=2)
    policy: BundleIdentity | None  # None for `frontier`
    supervisor: bool = False
    detector: DetectorIdentity | None = None
    sim: bool
    dry_run: bool
    # Of each search:
    max_steps: int = 0
    goal: str = ""  # as encoded
    seed: NonNegativeInt = 0
    started: str = ""  # ISO 8601

    @property
    def policy_name(self) -> str:
        return self.policy.name if self.policy else FRONTIER_POLICY


class StatusNote(Note):
    state: str
    step: int = Field(ge=0, le=_MOST_STEPS)
    reason: str


class DecisionNote(Note):
    step: int = Field(ge=1, le=_MOST_STEPS)  # counted from 1, as in /ring/status
    action: str
    probabilities: dict[str, float]
    inference_s: float
    # As in `SupervisorDecision`:
    source: Source = "policy"
    reason: str = ""
    proposed_action: str | None = None
    detections: tuple[Detection, ...] | None = None
    target: Target | None = None
    searched_area_m2: float | None = None


class OutcomeNote(Note):
    step: NonNegativeInt  # 0 is coming to rest before the first
    outcome: str
    reason: str


class GuardNote(Note):
    step: NonNegativeInt
    event: Literal["blocked", "glance"]
    detail: str
