"""Box geometry. Boxes are rows of left, top, right and bottom, as fractions of the image."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float32]
CropFunction = Callable[[Image.Image, Floats, int], NDArray[np.uint8]]

MAX_NESTED_FRACTION = 0.85  # of a box's area
MIN_CROP_SIDE_PX = 8
CONTEXT_CROP_SCALE = 1.2
ISOLATED_CROP_SCALE = 1.15
PADDING_COLOUR = (128, 128, 128)


def compute_areas(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def compute_intersections(first: Floats, second: Floats) -> Floats:
    """Areas, of shape (len(first), len(second))."""
    extents = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    return extents.clip(min=0).prod(axis=2)


def compute_iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union, of shape (len(first), len(second))."""
    intersections = compute_intersections(first, second)
    unions = compute_areas(first)[:, None] + compute_areas(second) - intersections
    return np.divide(intersections, np.maximum(unions, np.finfo(np.float32).tiny), dtype=np.float32)


def suppress_non_maxima(boxes: Floats, scores: Floats, max_iou: float, max_count: int) -> list[int]:
    """Indices by descending score, without any box that overlaps an earlier one by more than `max_iou`."""
    remaining, kept = np.argsort(-scores, kind="stable"), list[int]()
    while len(remaining) and len(kept) < max_count:
        best, remaining = remaining[0], remaining[1:]
        kept.append(int(best))
        remaining = remaining[compute_iou(boxes[best, None], boxes[remaining])[0] <= max_iou]
    return kept


def suppress_nested_boxes(boxes: Floats, scores: NDArray[np.float64]) -> list[int]:
    """Indices by descending score, without any box inside an earlier one: that is usually a part of it."""
    is_inside = compute_intersections(boxes, boxes) > MAX_NESTED_FRACTION * compute_areas(boxes)[:, None]
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if not is_inside[index, kept].any():
            kept.append(index)
    return kept


def crop_with_context(image: Image.Image, box: Floats, size_px: int) -> NDArray[np.uint8]:
    """A square around the box, shifted and clipped to lie inside the image."""
    centre, box_size = _get_centre_and_size_px(image, box)
    extent = np.minimum(CONTEXT_CROP_SCALE * box_size.max(), image.size)
    start = np.clip(centre - extent / 2, 0, image.size - extent)
    (left, top), (right, bottom) = start, np.minimum(start + extent, image.size)
    return np.asarray(image.resize((size_px, size_px), Image.Resampling.BICUBIC, (left, top, right, bottom)))


def crop_isolated(image: Image.Image, box: Floats, size_px: int) -> NDArray[np.uint8]:
    """The box alone, centred on grey, so that a larger neighbour cannot decide its class."""
    centre, box_size = _get_centre_and_size_px(image, box)
    start, end = (
        np.clip(centre + side * ISOLATED_CROP_SCALE * box_size, 0, image.size) for side in (-0.5, 0.5)
    )
    width, height = (max(round(side), 1) for side in (end - start) * size_px / (end - start).max())
    region = image.resize((width, height), Image.Resampling.BICUBIC, (start[0], start[1], end[0], end[1]))
    square = Image.new("RGB", (size_px, size_px), PADDING_COLOUR)
    square.paste(region, ((size_px - width) // 2, (size_px - height) // 2))
    return np.asarray(square)


def _get_centre_and_size_px(
    image: Image.Image, box: Floats
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    top_left, bottom_right = box.reshape(2, 2) * np.array(image.size, np.float64)
    return (top_left + bottom_right) / 2, np.maximum(bottom_right - top_left, MIN_CROP_SIDE_PX)
