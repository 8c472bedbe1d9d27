"""A detector's directory: its location, its files and its `manifest.json`. See docs/detector.md."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from ring.errors import InputError
from ring.perception.vocabulary import ObjectClass
from ring.policy.bundle import MAX_MANIFEST_BYTES, find_checksum_error
from ring.policy.manifest import MANIFEST_FILE
from ring.policy.precisions import graph_file, weights_file

FORMAT = "ring-detector"
FORMAT_VERSION = 1
DEFAULT_SOURCE = "default"

IMAGE_GRAPHS = ("proposal_image", "classifier_image")  # in fp32, and also in int8 where that is accurate
TEXT_GRAPHS = ("proposal_text", "classifier_text")  # stored in fp16 and computed in fp32
PROPOSAL_TOKENIZER_FILE = "proposal_tokenizer.json"
CLASSIFIER_TOKENIZER_FILE = "classifier_tokenizer.model"
EMBEDDINGS_FILE = "vocabulary.npz"


def get_graph_files(graph: str, number_format: str) -> list[str]:
    return [graph_file(graph, number_format), weights_file(graph, number_format)]


REQUIRED_FILES = frozenset({PROPOSAL_TOKENIZER_FILE, CLASSIFIER_TOKENIZER_FILE, EMBEDDINGS_FILE}).union(
    *(get_graph_files(graph, "fp32") for graph in IMAGE_GRAPHS),
    *(get_graph_files(graph, "fp16") for graph in TEXT_GRAPHS),
)
KNOWN_FILES = REQUIRED_FILES.union(*(get_graph_files(graph, "int8") for graph in IMAGE_GRAPHS))


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ProposalConfig(_Section):
    long_side_px: int = Field(gt=0, le=4096)
    patch_size_px: PositiveInt
    min_score: float  # a box below this is not classified
    max_iou: float = Field(ge=0, le=1)
    max_candidates: PositiveInt  # for each phrase


class ClassifierConfig(_Section):
    crop_size_px: int = Field(gt=0, le=4096)
    second_crop_min_log_odds: float  # a box below this after its first crop gets no second one
    text_length: int = Field(gt=1, le=4096)
    synonym_cosine: float  # a class whose text embedding is this close to a phrase's is not its rival


class Calibration(_Section):
    """A logistic regression from a candidate's features to its confidence."""

    weights: tuple[float, float]  # of the proposal logit, and of the log odds against the rivals
    bias: float
    threshold: float = Field(gt=0, lt=1)


class DetectorManifest(_Section):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    prompt_prefix: str  # precedes the phrase and its article
    proposal: ProposalConfig
    classifier: ClassifierConfig
    calibration: Calibration
    classes: tuple[ObjectClass, ...] = Field(min_length=1)
    fidelity: dict[str, dict[str, float]]  # of each int8 graph against fp32
    provenance: dict[str, Any]
    sha256: dict[str, str]

    def has_int8_graph(self, graph: str) -> bool:
        return self.sha256.keys() >= set(get_graph_files(graph, "int8"))

    @model_validator(mode="after")
    def _validate_files(self) -> "DetectorManifest":
        if not REQUIRED_FILES <= self.sha256.keys() <= KNOWN_FILES:
            raise ValueError(
                f"sha256 must list {', '.join(sorted(REQUIRED_FILES))}, and only a detector's files"
            )
        return self


def get_detector_directory(source: str | Path = DEFAULT_SOURCE) -> Path:
    """The directory that `default` or a path stands for, whether or not it exists."""
    if source == DEFAULT_SOURCE:
        return platformdirs.user_data_path("ring") / "detector"
    return Path(source).expanduser()


def locate_detector(source: str | Path = DEFAULT_SOURCE) -> Path:
    """The directory of an existing detector, or InputError. Reads only the manifest."""
    directory = get_detector_directory(source)
    for name in read_manifest(directory).sha256:
        if not (directory / name).is_file():
            raise build_corruption_error(directory, f"{name} is missing")
    return directory


def read_manifest(directory: Path) -> DetectorManifest:
    fields = read_manifest_fields(directory)
    if (version := fields.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"The detector {directory} has format version {version}, and this ring reads version "
            f"{FORMAT_VERSION}. Upgrade ring, or run: {_get_export_command(directory)}"
        )
    try:
        return DetectorManifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([MANIFEST_FILE, *map(str, first["loc"]), first["msg"]])
        raise build_corruption_error(directory, cause) from error


def read_manifest_fields(directory: Path) -> dict[str, object]:
    """The raw manifest of a detector of any format version. Raises InputError for any other directory."""
    advice = f"Create one with: {_get_export_command(directory)}"
    try:
        with (directory / MANIFEST_FILE).open("rb") as file:
            fields = json.loads(file.read(MAX_MANIFEST_BYTES))
    except OSError as error:
        raise InputError(
            f"There is no detector in {directory} ({MANIFEST_FILE}: {error.strerror}). {advice}"
        ) from error
    except (ValueError, RecursionError) as error:
        cause = f"{MANIFEST_FILE} is not JSON of at most {MAX_MANIFEST_BYTES} bytes"
        raise build_corruption_error(directory, cause) from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(f"There is no detector in {directory}: its format is not {FORMAT!r}. {advice}")
    return fields


def verify_files(directory: Path, manifest: DetectorManifest, names: Iterable[str]) -> None:
    if cause := find_checksum_error(directory, manifest.sha256, names):
        raise build_corruption_error(directory, cause)


def build_corruption_error(directory: Path, cause: str) -> InputError:
    return InputError(
        f"The detector {directory} is corrupt ({cause}). To replace it: {_get_export_command(directory)}"
    )


def _get_export_command(directory: Path) -> str:
    return "ring export detector" + ("" if directory == get_detector_directory() else " --out DIR")
