"""Camera frames to the square images that a policy sees."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ring.errors import InputError

MAX_IMAGE_SIDE_PX = 8192
_BAND_PX = 8
_UNTHREADED_PRODUCTS = 1 << 18  # above this OpenBLAS wakes threads, which then spin against the model's

ResizeMode = Literal["stretch", "pad"]


def resize(image: NDArray[np.uint8], size_px: int, mode: ResizeMode = "stretch") -> NDArray[np.uint8]:
    """An RGB image (height, width, 3) as (size_px, size_px, 3): stretched, or first centred on black.

    The filter is antialiased bicubic (Keys, a = -0.5) in floating point, rounded once. Pillow's is the same
    on float images, but slow. On 8-bit ones it rounds between its passes, which changes the policy's output.
    """
    validate_image(image)
    if mode == "pad":
        image = _pad_to_square(image)
    if image.shape[:2] == (size_px, size_px):
        return image
    rows = _resample_height(image.reshape(len(image), -1), size_px)
    square = _resample_width(rows, size_px).reshape(size_px, size_px, 3)
    return square.clip(0, 255, out=square).round(out=square).astype(np.uint8)


def to_pixels(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    """An RGB image (size, size, 3) as the encoder's input: (3, size, size), from -1 to 1."""
    return image.transpose(2, 0, 1).astype(np.float32, order="C") / np.float32(127.5) - np.float32(1)


def validate_image(image: object) -> None:
    expected = "An image must be an RGB uint8 array of shape (height, width, 3)"
    if not isinstance(image, np.ndarray):
        raise InputError(f"{expected}; got {type(image).__name__}.")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise InputError(f"{expected}; got {image.dtype} of shape {image.shape}.")
    if max(image.shape) > MAX_IMAGE_SIDE_PX:
        raise InputError(f"An image has shape {image.shape}; the limit is {MAX_IMAGE_SIDE_PX} pixels a side.")


def _pad_to_square(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    side = max(image.shape[:2])
    margins = [((side - length) // 2, (side - length + 1) // 2) for length in image.shape[:2]]
    return np.pad(image, [*margins, (0, 0)])


def _resample_height(rows: NDArray[np.uint8], size_px: int) -> NDArray[np.float32]:
    result = np.empty((size_px, rows.shape[1]), np.float32)
    for inputs, outputs, weights in _bands(len(rows), size_px, channels=1):
        source = rows[inputs].astype(np.float32)  # a band at a time, which stays in the CPU's cache
        for part in _parts(rows.shape[1], weights):
            np.matmul(weights.T, source[:, part], out=result[outputs, part])
    return result


def _resample_width(rows: NDArray[np.float32], size_px: int) -> NDArray[np.float32]:
    result = np.empty((len(rows), 3 * size_px), np.float32)
    for inputs, outputs, weights in _bands(rows.shape[1] // 3, size_px, channels=3):
        for part in _parts(len(rows), weights):
            np.matmul(rows[part, inputs], weights, out=result[part, outputs])
    return result


def _parts(length: int, weights: NDArray[np.float32]) -> list[slice]:
    step = max(1, _UNTHREADED_PRODUCTS // weights.size)
    return [slice(start, start + step) for start in range(0, length, step)]


@lru_cache(maxsize=16)
def _bands(length_px: int, size_px: int, channels: int) -> list[tuple[slice, slice, NDArray[np.float32]]]:
    """The filter's matrix (inputs, outputs) is nearly all zeros. These are the blocks that are not."""
    scale = length_px / size_px
    centres = (np.arange(size_px) + 0.5) * scale
    x = np.abs(np.arange(length_px)[:, None] + 0.5 - centres) / max(scale, 1)
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (x < 2) * -0.5 * (((x - 5) * x + 8) * x - 4))
    weights /= weights.sum(axis=0)
    bands = []
    for left in range(0, size_px, _BAND_PX):
        block = weights[:, left : left + _BAND_PX]
        top, bottom = np.flatnonzero(block.any(axis=1))[[0, -1]].tolist()
        inputs = slice(channels * top, channels * (bottom + 1))
        outputs = slice(channels * left, channels * (left + _BAND_PX))
        bands.append((inputs, outputs, np.kron(block[top : bottom + 1], np.eye(channels)).astype(np.float32)))
    return bands
