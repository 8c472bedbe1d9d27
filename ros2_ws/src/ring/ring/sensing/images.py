"""Image messages, raw or compressed, live or recorded, as upright RGB arrays."""

import math
import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ring.errors import InputError
from ring.sensing.encodings import decode_rgb

Rgb = NDArray[np.uint8]  # height × width × 3

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def upright_rgb(message: Any, turn_clockwise_deg: int = 0) -> Rgb:
    """A `sensor_msgs/Image` or `CompressedImage` as an array of its own."""
    rgb = decode_rgb(message)
    if turn_clockwise_deg % 360:  # NumPy's takes five times as long
        return np.asarray(cv2.rotate(np.ascontiguousarray(rgb), _TURNS[turn_clockwise_deg % 360]))
    return np.array(rgb, dtype=np.uint8, order="C")


def layout(message: Any) -> tuple[Any, ...]:
    """What a message says of its image without being decoded."""
    if hasattr(message, "format"):
        return (message.format,)
    return message.encoding, message.width, message.height, message.step, len(message.data)


def info_topic(image_topic: str) -> str:
    """Where image_transport puts an image's `camera_info`."""
    return "/".join([*re.sub("/compressed(Depth)?$", "", image_topic).split("/")[:-1], "camera_info"])


def get_intrinsics(info: Any, width: int, height: int) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy of a `width` × `height` image, after the `CameraInfo`'s ROI and binning."""
    fx, _, cx, _, fy, cy = map(float, info.k[:6])
    if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy)):
        raise InputError("its camera_info has no focal length")
    if (info.width, info.height) == (width, height):  # also where a driver has applied its binning to k
        return fx, fy, cx, cy
    roi, binning_x, binning_y = info.roi, info.binning_x or 1, info.binning_y or 1
    expected_width = (roi.width or info.width) / binning_x
    expected_height = (roi.height or info.height) / binning_y
    if abs(width - expected_width) >= 1 or abs(height - expected_height) >= 1:
        raise InputError(
            f"it is {width}×{height}, but its camera_info is for {expected_width:g}×{expected_height:g}"
        )
    return (
        fx / binning_x,
        fy / binning_y,
        (cx - roi.x_offset + 0.5) / binning_x - 0.5,
        (cy - roi.y_offset + 0.5) / binning_y - 0.5,
    )
