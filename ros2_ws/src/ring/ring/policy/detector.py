"""The sources of the boxes that a box-conditioned policy reads."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ring.perception.detection import ObjectDetector
from ring.policy import preprocess

# For each camera: left, top, right and bottom, as shares of the image. All are 0 where there is no box.
BOXES_SHAPE = (2, 4)


def no_boxes() -> NDArray[np.float32]:
    return np.zeros(BOXES_SHAPE, np.float32)


class BestBoxDetector:
    """Gives each image's most confident accepted detection of a category."""

    def __init__(self, detector: ObjectDetector) -> None:
        self._detector = detector

    def find(self, category: str | None, images: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
        boxes = no_boxes()
        for box, image in zip(boxes, images if category else (), strict=False):
            detections = self._detector.detect(image, [str(category)])
            if detections and detections[0].confidence >= self._detector.threshold:
                box[:] = detections[0].box
        return boxes


class EmbeddedDetector:
    """The `detector.onnx` of an older bundle, which gives the best box for each of `categories`, or zeros."""

    def __init__(
        self, graph: Callable[..., Mapping[str, NDArray[Any]]], side_px: int, categories: Sequence[str]
    ) -> None:
        self._graph, self._side_px, self._categories = graph, side_px, list(categories)

    def find(self, category: str | None, images: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
        boxes = no_boxes()
        for box, image in zip(boxes, images if category else (), strict=False):
            pixels = preprocess.to_pixels(preprocess.resize(image, self._side_px))
            box[:] = self._graph(pixels=pixels[None])["boxes"][self._categories.index(str(category))]
        return boxes
