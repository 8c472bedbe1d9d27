"""The boxes that a perfect detector would give."""

from collections.abc import Sequence

import numpy as np

from ring.policy.detector import no_boxes
from ring_sim.scene import Frame
from ring_sim.task import SUCCESS_PIXELS, Task


class TrueBoxes:
    """Around each frame's largest thing of the goal's category, which is all that a detector is told."""

    def __init__(self, task: Task) -> None:
        self._counts = task.is_of_its_category

    def in_frames(self, frames: Sequence[Frame]) -> np.ndarray:
        boxes = no_boxes()
        for box, frame in zip(boxes, frames, strict=False):
            ids = frame.ids
            pixels = np.bincount(ids.ravel() + 1, minlength=len(self._counts) + 1)[1:] * self._counts
            if pixels.max() >= SUCCESS_PIXELS:
                rows, columns = np.nonzero(ids == pixels.argmax())
                corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
                box[:] = np.divide(corners, 2 * ids.shape[::-1])
        return boxes
