"""A loaded policy, and one search with it."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ring.devices import Device
from ring.errors import InputError, RingError
from ring.perception.detection import ObjectDetector
from ring.policy import bundle, goals, preprocess
from ring.policy.detector import BOXES_SHAPE, BestBoxDetector, EmbeddedDetector
from ring.policy.graphs import Graphs, Memory
from ring.policy.loading import load_graphs
from ring.policy.manifest import TOKENIZER_FILE, Manifest
from ring.policy.tokenizer import TOKENIZERS, Tokenizer

Images = NDArray[np.uint8] | Sequence[NDArray[np.uint8]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decision:
    """The sampled action, and the distribution over the bundle's actions that it was drawn from."""

    action: str
    probabilities: dict[str, float]


class Policy:
    """A bundle, checked and ready to run. Its episodes are independent of each other."""

    def __init__(
        self, manifest: Manifest, tokenizer: Tokenizer, graphs: Graphs, warnings: Sequence[str] = ()
    ) -> None:
        self.warnings = list(warnings)  # why it runs more slowly than its bundle could
        self.manifest = manifest
        self.tokenizer = tokenizer
        self.graphs = graphs
        self.box_detector: BestBoxDetector | EmbeddedDetector | None = graphs.embedded_detector

    @classmethod
    def load(
        cls,
        path_or_name: str | Path,
        threads: int | None = None,
        device: Device = "auto",
        precision: str | None = None,
        detector: ObjectDetector | str | Path | None = "default",
    ) -> "Policy":
        """Load `"sim"`, `"official"` or a bundle's folder. `threads` defaults to one for each core.

        `precision` defaults to the bundle's choice, or a slower one if that fails its check on this computer.
        `detector` gives a box-conditioned bundle its boxes. With None, every step must be given them.
        """
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1; got {threads}.")
        folder, manifest = bundle.locate(path_or_name), bundle.read_manifest(path_or_name)
        bundle.verify_files(folder, manifest, [TOKENIZER_FILE])
        warnings: list[str] = []
        graphs = load_graphs(folder, manifest, device, threads, precision, warnings.append)
        for warning in warnings:
            log.warning("%s", warning)
        manifest = manifest.model_copy(update={"precision": graphs.precision})
        tokenizer_model = (folder / TOKENIZER_FILE).read_bytes()
        try:
            tokenizer = TOKENIZERS[manifest.tokenizer](tokenizer_model, manifest.text_length)
        except (RuntimeError, ValueError) as error:
            raise bundle.damaged(
                folder, f"{TOKENIZER_FILE} is not a {manifest.tokenizer} tokenizer"
            ) from error
        log.info("Policy %s (%s) runs on %s", path_or_name, manifest.precision, graphs.provider)
        policy = cls(manifest, tokenizer, graphs, warnings)
        if graphs.reads_boxes and not policy.box_detector and detector is not None:
            from ring.perception.detector import Detector  # imports this package

            if isinstance(detector, str | Path):
                detector = Detector.load(detector, device=device, threads=threads)
            policy.box_detector = BestBoxDetector(detector)
        return policy

    @property
    def provider(self) -> str:
        """The ONNX Runtime provider that really runs the image encoder, which is most of the work."""
        return self.graphs.provider

    def resolve_goal(self, text: str) -> str:
        """The goal as it will be encoded. Raises InputError for one that this policy cannot know."""
        manifest = self.manifest
        known = None if manifest.any_text else manifest.goals
        return self._encodable(goals.resolve(text, known, manifest.goal_kinds))

    def _encodable(self, goal: str) -> str:
        if not self.tokenizer.fits(goal):
            raise InputError(f"The goal is longer than this policy's {self.manifest.text_length} tokens.")
        self.tokenizer.encode(goal)  # refuses a word that it does not know
        return goal

    def start(
        self, goal: str, seed: int | None = None, body: ArrayLike | None = None, *, verbatim: bool = False
    ) -> "Episode":
        """Begin a search. The same seed and images give the same actions.

        `body` is the robot's `ring.robots.embodiment.embodiment_values`. Only some policies read it.
        `verbatim` is for testing how the policy copes with words: it keeps them, and checks only their kind.
        """
        if verbatim:
            goals.require_kind(goal, self.manifest.goal_kinds)
        goal = self._encodable(goals.clean(goal)) if verbatim else self.resolve_goal(goal)
        return Episode(self, goal, seed, _normalised(body) if self.graphs.reads_body else None)

    def encode_cameras(self, images: Images) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Tokens for both camera slots. The manifest says what fills the second, given only one image."""
        frames = _frames(images)
        if len(frames) == 2 and self.graphs.has_every_core:
            # Side by side, each fills the gaps in which the other has work for one core only.
            with ThreadPoolExecutor(1) as helper:
                second = helper.submit(self._encode, frames[1])
                return self._encode(frames[0]), second.result()
        first = self._encode(frames[0])
        if len(frames) == 2:
            return first, self._encode(frames[1])
        return first, self.graphs.black_tokens if self.manifest.missing_camera == "black" else first

    def _encode(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        square = preprocess.resize(image, self.manifest.image_size, self.manifest.resize)
        return self.graphs.encode_image(preprocess.to_pixels(square))


class Episode:
    """One search: its goal, encoded once, and the memory of every step so far. Made by `Policy.start`."""

    def __init__(
        self, policy: Policy, goal: str, seed: int | None, body: NDArray[np.float32] | None = None
    ) -> None:
        if seed is not None and seed < 0:
            raise InputError(f"The seed must not be negative; got {seed}.")
        self.goal = goal
        self.steps = 0
        self.actions = policy.manifest.actions
        self._policy = policy
        self._random = np.random.default_rng(seed)
        self._index_of = dict(zip(policy.manifest.actions, policy.manifest.action_indices, strict=True))
        self._previous_index = policy.manifest.start_action
        self._memory = Memory(policy.graphs, policy.graphs.encode_goal(policy.tokenizer.encode(goal), body))
        self._category = goals.subject(goal, policy.manifest.goals) if policy.graphs.reads_boxes else None
        self._before_steps: list[tuple[int, Any]] = []  # the previous action, and the sampler's state

    def step(
        self, images: Images, previous_action: str | None = None, boxes: ArrayLike | None = None
    ) -> Decision:
        """Choose an action from one or two RGB uint8 images of any size, the forward camera's first.

        `previous_action` names what the robot really did last, where that was not the action chosen.
        `boxes` stand in for those of a box-conditioned bundle's detector; other bundles ignore them.
        A step that raises leaves the episode as it was.
        """
        manifest = self._policy.manifest
        if self.steps >= manifest.context_length:
            raise RingError(f"This policy remembers at most {self.steps} steps. Start a new episode.")
        if previous_action is not None and previous_action not in self._index_of:
            raise InputError(f"Unknown action {previous_action!r}. Choose from: {', '.join(self._index_of)}.")
        previous = self._previous_index if previous_action is None else self._index_of[previous_action]

        camera1, camera2 = self._policy.encode_cameras(images)
        found = None if boxes is None else _checked_boxes(boxes)
        if found is None and self._policy.graphs.reads_boxes:
            if self._policy.box_detector is None:
                raise InputError("This policy was loaded with detector=None, so each step needs boxes.")
            found = self._policy.box_detector.find(self._category, _frames(images))
        outputs = self._memory.step(camera1, camera2, previous, self.steps, found)
        probabilities = _softmax(outputs["logits"][0].take(manifest.action_indices))
        self._before_steps.append((self._previous_index, self._random.bit_generator.state))
        action = manifest.actions[self._random.choice(len(probabilities), p=probabilities)]

        self._previous_index = self._index_of[action]
        self.steps += 1
        return Decision(action, dict(zip(manifest.actions, probabilities.tolist(), strict=True)))

    def undo(self) -> None:
        """Take back the last step, as if it had never been asked for."""
        if not self.steps:
            raise InputError("There is no step to undo.")
        self._previous_index, self._random.bit_generator.state = self._before_steps.pop()
        self.steps -= 1  # the decoder neither reads nor keeps what the cache holds from here on


def _frames(images: Images) -> Sequence[NDArray[np.uint8]]:
    frames: Any = images if isinstance(images, list | tuple) or np.ndim(images) == 4 else [images]
    if len(frames) not in (1, 2):
        raise InputError(f"A step takes one or two images; got {len(frames)}.")
    return frames


def _checked_boxes(boxes: ArrayLike) -> NDArray[np.float32]:
    values = np.array(boxes, np.float32)
    if values.shape != BOXES_SHAPE or not ((values >= 0) & (values <= 1)).all():
        raise InputError("boxes must be two rows of left, top, right and bottom, each from 0 to 1.")
    return values


def _normalised(body: ArrayLike | None) -> NDArray[np.float32]:
    from ring.robots.embodiment import NAMES, normalised

    values = np.asarray(body, np.float64)
    if values.shape != (len(NAMES),) or not np.isfinite(values).all():
        raise InputError(f"This policy must be told the robot's body, as {len(NAMES)} finite values.")
    return normalised(values)


def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float64]:
    if not np.isfinite(logits).all():
        raise RingError("The policy's output is not finite, so it chose no action. Export the bundle again.")
    weights = np.exp(logits.astype(np.float64) - logits.max())
    return weights / weights.sum()
