"""Image messages for the camera tests."""

from types import SimpleNamespace

import cv2
import numpy as np


def raw(pixels, encoding="rgb8", padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1), [(0, 0), (0, padding)], constant_values=99)
    height, width = pixels.shape[:2]
    return SimpleNamespace(
        height=height, width=width, step=rows.shape[1], encoding=encoding, is_bigendian=0, data=rows.tobytes()
    )


def compressed(pixels, form="rgb8; jpeg compressed bgr8"):
    """As image_transport does it: `pixels` go to OpenCV as they are."""
    data = cv2.imencode(next((f".{codec}" for codec in ("png", "tiff") if codec in form), ".jpg"), pixels)[
        1
    ].tobytes()
    return SimpleNamespace(format=form, data=data)


def room(seed=0, size=(160, 90)):
    """Patches of colour with soft edges."""
    return cv2.resize(np.random.default_rng(seed).integers(30, 220, (5, 8, 3), np.uint8), size)
