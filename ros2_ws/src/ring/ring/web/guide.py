"""The loaded models, and one supervisor for each walk. This runs in the worker's process."""

import io
import time
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from ring.errors import InputError
from ring.mission.agent import SearchAgent, load_detector, load_policy
from ring.mission.observation import Observation, RgbImage, SupervisorDecision
from ring.mission.supervisor import Supervisor
from ring.perception.detection import ObjectDetector
from ring.policy.manifest import Manifest
from ring.recording.photos import NotAPhoto, PhotoTooLarge, decode_photo
from ring.recording.walk import encode_saved_photo
from ring.web.limits import Refusal

NO_SUCH_WALK = "This walk has ended or expired. Start a new one."
MAX_WEBP_PIXELS = 25_000_000  # its decoder takes 16 bytes for each, twice what others do
_PREVIEW_SIZE_PX = (800, 800)

DetectorLoader = Callable[[str], ObjectDetector | None]


class StartResult(NamedTuple):
    goal: str  # as encoded
    has_policy: bool  # false if only the detector takes this goal


class StepResult(NamedTuple):
    decision: SupervisorDecision
    inference_s: float
    preview: bytes | None  # a JPEG, if the decision has a target
    saved_photo: bytes | None  # only if requested


class Guide:
    def __init__(
        self, bundle: str, detector: str = "none", detector_loader: DetectorLoader = load_detector
    ) -> None:
        loaded_detector = detector_loader(detector)
        self._policy = load_policy(bundle, loaded_detector)
        if self._policy.graphs.reads_body:
            raise InputError(
                f"the policy {bundle} must be told a robot's body, so it cannot guide a person: "
                "give another --policy, or --only dashboard"
            )
        self._agent = SearchAgent(self._policy, loaded_detector)
        self._supervisors: dict[str, Supervisor] = {}

    def manifest(self) -> Manifest:
        return self._policy.manifest

    def start(self, walk: str, goal: str, seed: int) -> StartResult:
        try:
            encoded_goal = self._agent.resolve_goal(goal)
            self._supervisors[walk] = supervisor = self._agent.start(encoded_goal, seed)
        except InputError as error:
            raise Refusal(422, str(error)) from None
        return StartResult(encoded_goal, supervisor.has_policy)

    def advise(self, walk: str, number: int, photo: bytes, save: bool = False) -> StepResult:
        """Decide step `number`, from 1. Any steps from `number` on are undone first."""
        if (supervisor := self._supervisors.get(walk)) is None:
            raise Refusal(404, NO_SUCH_WALK)
        try:
            rgb = decode_photo(io.BytesIO(photo), MAX_WEBP_PIXELS)
        except InputError as error:
            status = {PhotoTooLarge: 413, NotAPhoto: 415}.get(type(error), 422)
            raise Refusal(status, f"That file cannot be used: {error}.") from None
        while supervisor.step_count >= number:
            supervisor.undo()
        started_s = time.perf_counter()
        decision = supervisor.step(Observation([rgb]))
        inference_s = time.perf_counter() - started_s
        preview = _encode_preview(rgb) if decision.target else None
        return StepResult(decision, inference_s, preview, encode_saved_photo(rgb) if save else None)

    def forget(self, walk: str) -> None:
        self._supervisors.pop(walk, None)


def _encode_preview(rgb: RgbImage) -> bytes:
    """The page cannot use its own file: most browsers do not decode HEIC, and a reload discards it."""
    image = Image.fromarray(rgb)
    image.thumbnail(_PREVIEW_SIZE_PX)
    image.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return buffer.getvalue()
