"""The detector interface that the supervisor depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the upright image


@dataclass(frozen=True)
class Detection:
    goal: str  # the phrase that was queried
    confidence: float  # calibrated probability that `box` contains an instance of `goal`
    box: Box


class ObjectDetector(Protocol):
    @property
    def threshold(self) -> float:
        """The `confidence` at which a single image is accepted."""

    def detect(self, image: NDArray[np.uint8], phrases: Sequence[str]) -> list[Detection]:
        """Candidates in an upright RGB image, by descending confidence, including those below `threshold`."""
