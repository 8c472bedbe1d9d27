"""What a bundle says about itself. The runtime knows nothing else about a model."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from ring.policy.precisions import EXACT, PRECISIONS, Processor

FORMAT = "ring-bundle"
PLAIN_VERSION = 1  # float32 alone
FORMAT_VERSION = 2  # also other precisions, and the probe that checks them

MANIFEST_FILE = "manifest.json"
TOKENIZER_FILE = "tokenizer.model"
PROBE_FILE = "probe.npz"
DETECTOR_FILE = "detector.onnx"  # only in older box-conditioned bundles
DATA_FILES = frozenset({TOKENIZER_FILE, *PRECISIONS[EXACT].files})  # in every bundle
KNOWN_FILES = DATA_FILES.union(
    {PROBE_FILE, DETECTOR_FILE}, *(precision.files for precision in PRECISIONS.values())
)


class Manifest(BaseModel):
    """The contents of `manifest.json`. docs/policies.md describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: str = FORMAT
    format_version: int = PLAIN_VERSION
    actions: tuple[str, ...] = Field(min_length=1)
    action_indices: tuple[NonNegativeInt, ...]  # each action's place among the logits and embeddings
    start_action: NonNegativeInt
    context_length: PositiveInt
    image_size: PositiveInt
    resize: Literal["stretch", "pad"]
    missing_camera: Literal["black", "repeat"]
    tokenizer: Literal["siglip", "words"]
    text_length: PositiveInt
    goals: tuple[str, ...]
    goal_kinds: tuple[str, ...] = Field(default=("object",), min_length=1)
    any_text: bool
    precision: str
    tuned_on: Processor = "cpu"  # where `precision` was measured
    fidelity: dict[str, float]
    provenance: dict[str, Any]
    sha256: dict[str, str]

    @property
    def precisions(self) -> list[str]:
        """Those whose graphs the bundle holds."""
        return [name for name, kind in PRECISIONS.items() if self.sha256.keys() >= set(kind.files)]

    @model_validator(mode="after")
    def _check_consistent(self) -> "Manifest":
        counts = {len(kind(names)) for names in (self.actions, self.action_indices) for kind in (list, set)}
        if len(counts) > 1:
            raise ValueError("actions and action_indices must pair up, without repeats")
        needed = DATA_FILES if self.precisions == [EXACT] else DATA_FILES | {PROBE_FILE}
        if not needed <= self.sha256.keys() <= KNOWN_FILES:
            raise ValueError(f"sha256 must list {', '.join(sorted(needed))}, and only a bundle's files")
        if self.precision not in self.precisions:
            raise ValueError(f"precision must be one of {', '.join(self.precisions)}")
        return self
