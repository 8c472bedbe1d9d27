"""How closely graphs of a lower precision follow the float32 ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ring.policy.graphs import Graphs, Memory
from ring.policy.manifest import Manifest
from ring.policy.preprocess import to_pixels
from ring.policy.probe import Probe

MIN_MEAN_COSINE = 0.99
MIN_WORST_COSINE = 0.95
MAX_MEAN_TOTAL_VARIATION = 0.02
WORST_SHARE = 0.01
CHECK_PHOTOS = 4  # so that the check at each load costs about as much as six steps

Squares = Sequence[NDArray[np.uint8]] | NDArray[np.uint8]  # photos, resized for the policy


class Fidelity(NamedTuple):
    mean_cosine: float  # between the image encoder's tokens and float32's
    worst_cosine: float  # the mean of the lowest 1%
    mean_total_variation: float  # between the actions' probabilities and float32's

    @property
    def passes(self) -> bool:
        return (
            self.mean_cosine >= MIN_MEAN_COSINE
            and self.worst_cosine >= MIN_WORST_COSINE
            and self.mean_total_variation <= MAX_MEAN_TOTAL_VARIATION
        )

    def __str__(self) -> str:
        return (
            f"mean cosine {self.mean_cosine:.4f} (at least {MIN_MEAN_COSINE}), "
            f"worst 1% {self.worst_cosine:.4f} (at least {MIN_WORST_COSINE}), "
            f"total variation {self.mean_total_variation:.4f} (at most {MAX_MEAN_TOTAL_VARIATION})"
        )


class Response(NamedTuple):
    """What graphs make of some photos and goals."""

    features: NDArray[np.float32]  # (photos, channels, rows, columns)
    probabilities: NDArray[np.float32]  # (steps, actions)

    def compared_with(self, reference: "Response") -> Fidelity:
        """What is not finite gives NaN, which does not pass."""
        return Fidelity(
            *compare_features(self.features, reference.features),
            float(np.abs(self.probabilities - reference.probabilities).sum(axis=1).mean() / 2),
        )


def compare_features(features: NDArray[np.float32], reference: NDArray[np.float32]) -> tuple[float, float]:
    """The mean cosine between vectors along axis 1, and the mean of the lowest 1%."""
    actual, expected = features.astype(np.float64), reference.astype(np.float64)
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
        cosines = np.sort((actual * expected).sum(axis=1) / lengths, axis=None)
    return float(cosines.mean()), float(cosines[: math.ceil(WORST_SHARE * len(cosines))].mean())


def respond(graphs: Graphs, manifest: Manifest, squares: Squares, token_ids: NDArray[np.int64]) -> Response:
    """An episode through the photos for each goal, with one camera and with two by turns."""
    features = [graphs.image_encoder(pixels=to_pixels(square)[None])["features"] for square in squares]
    tokens = [graphs.image_adapter(features=each)["tokens"] for each in features]
    actions, logits = manifest.action_indices, []
    for number, goal in enumerate(token_ids.tolist()):
        memory = Memory(graphs, graphs.encode_goal(goal))
        for time in range(min(len(tokens), manifest.context_length)):
            first = tokens[(number + time) % len(tokens)]
            missing = graphs.black_tokens if manifest.missing_camera == "black" else first
            second = tokens[(number + time - 1) % len(tokens)] if number % 2 else missing
            previous = actions[(number + time) % len(actions)] if time else manifest.start_action
            logits.append(memory.step(first, second, previous, time)["logits"][0].take(actions))
    weights = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    return Response(np.concatenate(features), weights / weights.sum(axis=1, keepdims=True))


def take_probe(exact: Graphs, manifest: Manifest, squares: Squares, token_ids: NDArray[np.int64]) -> Probe:
    response = respond(exact, manifest, squares[:CHECK_PHOTOS], token_ids)
    return Probe(np.array(squares), token_ids, *response, exact.black_tokens)


def check(graphs: Graphs, manifest: Manifest, probe: Probe) -> Fidelity:
    """The quick check, against stored numbers."""
    response = respond(graphs, manifest, probe.squares[: len(probe.features)], probe.token_ids)
    return response.compared_with(Response(probe.features, probe.probabilities))
