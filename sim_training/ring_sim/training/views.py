"""Camera images for training, with the labels that the renderer gives for free."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from ring.policy.detector import BOXES_SHAPE
from ring.robots import embodiment
from ring_sim.boxes import TrueBoxes
from ring_sim.render.raster import FACE_BITS, kernel
from ring_sim.scene import Frame
from ring_sim.search import Search
from ring_sim.task import GOAL_OF_KIND, GOALS

if TYPE_CHECKING:  # simulation workers start sooner without torch
    from torch import Tensor

# Every view is rendered at the benchmark robots' size, one way up or the other, whatever its own
# aspect: the model stretches it to a square anyway.
LANDSCAPE, PORTRAIT = (144, 256, 3), (256, 144, 3)
CLASS_GRID, DEPTH_GRID = 12, 24
MIN_CLASS_PIXELS = 4
DEPTH_LEVELS_PER_LOG_M, DEPTH_LEVEL_AT_1_M = 40, 128
# Success is judged from the body's centre, and no image tells how far behind the camera that is.
SAFE_STOP_M, NARROW_STOP = 1.6, 0.9

Fields = dict[str, tuple[tuple[int, ...], DTypeLike]]  # name to shape and type
Arrays = dict[str, np.ndarray]  # a row for each frame
Frames = dict[str, "Tensor"]  # the same, for learning from
VIEW_FIELDS: Fields = {
    "sentence": ((), "S160"),
    "image": ((math.prod(LANDSCAPE),), np.uint8),
    "second_image": ((math.prod(LANDSCAPE),), np.uint8),
    "has_second": ((), np.bool_),
    "is_portrait": ((), np.bool_),
    "classes": ((CLASS_GRID, CLASS_GRID), np.int16),  # a bit for each goal that shows in the cell
    "depth": ((DEPTH_GRID, DEPTH_GRID), np.uint8),  # on a log scale
    # `done` succeeds where both are 1: near a thing of the category, and where the rest of the sentence fits.
    "can_stop": ((), np.float32),  # a little less near the limit of its range
    "is_meant": ((), np.bool_),
    "max_steps": ((), np.int16),
    "boxes": (BOXES_SHAPE, np.float32),
    "body": ((len(embodiment.NAMES),), np.float32),  # normalised, with the camera at rest
}


def zeros(fields: Fields, rows: int) -> Arrays:
    return {name: np.zeros((rows, *shape), kind) for name, (shape, kind) in fields.items()}


def images_of(arrays: Arrays) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Every row's first image, and the second images of the rows that have one, as (height, width, 3)."""
    shapes = [PORTRAIT if is_portrait else LANDSCAPE for is_portrait in arrays["is_portrait"]]
    return (
        [flat.reshape(shape) for flat, shape in zip(arrays["image"], shapes, strict=True)],
        [arrays["second_image"][row].reshape(shapes[row]) for row in np.flatnonzero(arrays["has_second"])],
    )


@kernel
def _label(
    hits: np.ndarray, inverse_depth: np.ndarray, goals: np.ndarray, classes: np.ndarray, depth: np.ndarray
) -> None:
    height, width = hits.shape
    counts = np.zeros((CLASS_GRID, CLASS_GRID, len(GOALS)), np.int32)
    for v in range(height):
        for u in range(width):
            goal = goals[hits[v, u] >> FACE_BITS] if hits[v, u] >= 0 else -1
            if goal >= 0:
                counts[v * CLASS_GRID // height, u * CLASS_GRID // width, goal] += 1
    classes[:] = 0
    for row, column, goal in np.argwhere(counts >= MIN_CLASS_PIXELS):
        classes[row, column] |= 1 << goal
    for row in range(DEPTH_GRID):
        for column in range(DEPTH_GRID):
            v, u = int((row + 0.5) * height / DEPTH_GRID), int((column + 0.5) * width / DEPTH_GRID)
            level = DEPTH_LEVEL_AT_1_M - DEPTH_LEVELS_PER_LOG_M * math.log(inverse_depth[v, u] + 1e-3)
            depth[row, column] = min(max(level, 0), 255)


class Views:
    """Fills VIEW_FIELDS from one search's cameras."""

    def __init__(self, search: Search, sentence: str, with_boxes: bool) -> None:
        self._search, self._sentence, body = search, sentence.encode(), search.task.embodiment
        self._is_portrait = body.cameras[0].aspect < 1
        self._body = embodiment.normalised(embodiment.embodiment_values(body))
        self._boxes = TrueBoxes(search.task) if with_boxes else None
        numbers = {kind: GOALS.index(goal) for kind, goal in GOAL_OF_KIND.items()}
        self._goals = np.array([numbers.get(item.kind, -1) for item in search.task.scene.house.items])

    def capture(self, out: Arrays, row: int) -> Frame:
        """Returns the first camera's."""
        task, (height, width, _) = self._search.task, PORTRAIT if self._is_portrait else LANDSCAPE
        first, *others = (
            task.scene.render(replace(camera, pixels=(width, height)), self._search.pose)
            for camera in task.embodiment.cameras
        )
        out["image"][row], out["body"][row] = first.rgb.ravel(), self._body
        out["has_second"][row], out["is_portrait"][row] = bool(others), self._is_portrait
        near_m = task.plausible_at_m(self._search.pose)
        out["can_stop"][row] = 1 if near_m <= SAFE_STOP_M else NARROW_STOP * (near_m < math.inf)
        out["is_meant"][row] = near_m < math.inf and task.succeeded(self._search.pose)
        out["sentence"][row], out["max_steps"][row] = self._sentence, task.max_steps
        if self._boxes:
            out["boxes"][row] = self._boxes.in_frames([first, *others])
        if others:
            out["second_image"][row] = others[0].rgb.ravel()
        _label(first.hits, first.inverse_depth, self._goals, out["classes"][row], out["depth"][row])
        return first
