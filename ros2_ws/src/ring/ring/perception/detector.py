"""Open-vocabulary object detection. docs/detector.md describes the method and its accuracy."""

import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit, logsumexp

from ring.devices import Device
from ring.errors import InputError, RingError
from ring.perception.boxes import (
    CropFunction,
    Floats,
    compute_areas,
    crop_isolated,
    crop_with_context,
    suppress_nested_boxes,
    suppress_non_maxima,
)
from ring.perception.detection import Detection
from ring.perception.manifest import (
    DEFAULT_SOURCE,
    EMBEDDINGS_FILE,
    Calibration,
    DetectorManifest,
    build_corruption_error,
    get_detector_directory,
    locate_detector,
    read_manifest,
    verify_files,
)
from ring.perception.models import ImageEncoder, Proposals, TextEmbeddings, TextEncoder
from ring.perception.queries import Query, QueryBuilder
from ring.perception.vocabulary import Vocabulary
from ring.policy.preprocess import validate_image

__all__ = ["Detector", "locate_detector"]

QUERY_CACHE_SIZE = 256

Indices = NDArray[np.intp]


class Candidates(NamedTuple):
    """One phrase's boxes, before calibration."""

    boxes: Floats  # (candidates, 4)
    features: Floats  # (candidates, 2): the proposal logit, and the log odds against the rivals


class Detector:
    """An `ObjectDetector`. It is deterministic and thread-safe, and phrases do not affect each other."""

    def __init__(
        self, manifest: DetectorManifest, image_encoder: ImageEncoder, build_query: Callable[[str], Query]
    ) -> None:
        self.manifest, self.image_encoder = manifest, image_encoder
        self.get_query = functools.lru_cache(QUERY_CACHE_SIZE)(build_query)

    @classmethod
    def load(
        cls, source: str | Path = DEFAULT_SOURCE, *, device: Device = "auto", threads: int | None = None
    ) -> "Detector":
        """Load `"default"` or a detector's directory. `threads` defaults to one for each core."""
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1; got {threads}.")
        directory = get_detector_directory(source)
        manifest = read_manifest(directory)
        image_encoder = ImageEncoder(directory, manifest, device, threads)
        verify_files(directory, manifest, [EMBEDDINGS_FILE, *TextEncoder.FILES])
        vocabulary, classifier = Vocabulary(manifest.classes), manifest.classifier
        with np.load(directory / EMBEDDINGS_FILE) as arrays:
            embeddings = TextEmbeddings(arrays["proposal"], arrays["classifier"])
            if arrays["names"].tolist() != vocabulary.names:
                raise build_corruption_error(
                    directory, f"the manifest's classes differ from {EMBEDDINGS_FILE}"
                )
        text_encoder = TextEncoder(directory, manifest.prompt_prefix, classifier.text_length, threads)
        queries = QueryBuilder(vocabulary, embeddings, text_encoder, classifier.synonym_cosine)
        return cls(manifest, image_encoder, queries.build_query)

    @property
    def threshold(self) -> float:
        return self.manifest.calibration.threshold

    def detect(self, image: NDArray[np.uint8], phrases: Sequence[str]) -> list[Detection]:
        """Candidates in an upright RGB image, by descending confidence, including those below `threshold`."""
        calibration, detections = self.manifest.calibration, []
        for phrase, (boxes, features) in self.find_candidates(image, phrases).items():
            confidences = compute_confidences(features, calibration)
            for index in suppress_nested_boxes(boxes, confidences):
                left, top, right, bottom = boxes[index].tolist()
                detections.append(Detection(phrase, float(confidences[index]), (left, top, right, bottom)))
        return sorted(detections, key=lambda detection: -detection.confidence)

    def find_candidates(self, image: NDArray[np.uint8], phrases: Sequence[str]) -> dict[str, Candidates]:
        """For each phrase that has any. A box that several phrases share is classified once."""
        if isinstance(phrases, str):
            raise InputError(f"phrases must be a sequence of strings; got the string {phrases!r}.")
        validate_image(image)
        queries = {phrase: self.get_query(phrase) for phrase in phrases}
        if not queries:
            return {}
        source = Image.fromarray(image)
        proposals = self.image_encoder.propose_boxes(source)
        _require_finite(*proposals)
        selections = {phrase: self._select_proposals(proposals, query) for phrase, query in queries.items()}
        selections = {phrase: indices for phrase, indices in selections.items() if len(indices)}

        context = self._embed_crops(source, proposals, selections.values(), crop_with_context)
        min_log_odds, promising = self.manifest.classifier.second_crop_min_log_odds, {}
        for phrase, indices in selections.items():
            features = _compute_features(
                proposals, indices, [context[index] for index in indices], queries[phrase]
            )
            promising[phrase] = indices[features[:, 1] >= min_log_odds]
        isolated = self._embed_crops(source, proposals, promising.values(), crop_isolated)

        candidates = {}
        for phrase, indices in selections.items():
            embeddings = [
                (context[index] + isolated[index]) / 2 if index in promising[phrase] else context[index]
                for index in indices
            ]
            features = _compute_features(proposals, indices, embeddings, queries[phrase])
            candidates[phrase] = Candidates(proposals.boxes[indices], features)
        return candidates

    def _select_proposals(self, proposals: Proposals, query: Query) -> Indices:
        """The boxes to classify, by the phrase's logit plus its log-probability against the best rival."""
        config, (boxes, embeddings, offsets) = self.manifest.proposal, proposals
        target_logits, rival_logits = (
            (embeddings @ texts.proposal.T + offsets).max(axis=1) for texts in query
        )
        scores = target_logits - np.logaddexp(0, rival_logits - target_logits)
        eligible = np.flatnonzero((scores >= config.min_score) & (compute_areas(boxes) > 0))
        return eligible[
            suppress_non_maxima(boxes[eligible], scores[eligible], config.max_iou, config.max_candidates)
        ]

    def _embed_crops(
        self, image: Image.Image, proposals: Proposals, selections: Iterable[Indices], crop: CropFunction
    ) -> dict[int, Floats]:
        """By the proposal's index."""
        indices = sorted({int(index) for selection in selections for index in selection})
        if not indices:
            return {}
        embeddings = self.image_encoder.embed_crops(image, proposals.boxes[indices], crop)
        _require_finite(embeddings)
        return dict(zip(indices, embeddings, strict=True))


def compute_confidences(features: Floats, calibration: Calibration) -> NDArray[np.float64]:
    return expit(features @ np.array(calibration.weights) + calibration.bias)


def _compute_features(
    proposals: Proposals, indices: Indices, crop_embeddings: Sequence[Floats], query: Query
) -> Floats:
    """Both models' logits are added for each name, so a rival counts only as far as both support it."""
    embeddings, offsets, crops = (
        proposals.embeddings[indices],
        proposals.logit_offsets[indices],
        np.stack(crop_embeddings),
    )
    target_logits, rival_logits = (
        embeddings @ texts.proposal.T + crops @ texts.classifier.T for texts in query
    )
    log_odds = logsumexp(target_logits, axis=1) - logsumexp(rival_logits, axis=1)
    return np.column_stack([(embeddings @ query.targets.proposal.T + offsets).max(axis=1), log_odds])


def _require_finite(*arrays: Floats) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise RingError("The detector's output is not finite. Run `ring export detector` again.")
