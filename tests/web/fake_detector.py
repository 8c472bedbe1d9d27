"""A detector for red rectangles, and photos for it. The worker's process imports this module."""

import numpy as np
from PIL import Image
from web.clients import encoded

from ring.perception.detection import Detection

WIDTH_PX, HEIGHT_PX = 300, 400
# For a mug: about 3 m away on either side or ahead, and about 0.4 m away.
FAR_LEFT, FAR_RIGHT = (0.02, 0.5, 0.06, 0.53), (0.74, 0.5, 0.78, 0.53)
FAR_AHEAD, NEAR = (0.48, 0.5, 0.52, 0.53), (0.3, 0.4, 0.6, 0.6)


class RedBoxDetector:
    threshold = 0.5

    def detect(self, image, phrases):
        rows, columns = np.nonzero((image == (255, 0, 0)).all(axis=2))
        if not len(rows):
            return [Detection(phrase, 0.2, NEAR) for phrase in phrases]  # below `threshold`
        height, width = image.shape[:2]
        box = (
            columns.min() / width,
            rows.min() / height,
            (columns.max() + 1) / width,
            (rows.max() + 1) / height,
        )
        return [Detection(phrase, 0.9, tuple(map(float, box))) for phrase in phrases]


def load_fake_detector(source, *_):
    return None if source == "none" else RedBoxDetector()


def make_photo(box=None):
    """`box` is in the upright image. The file is rotated, with an EXIF orientation, as a phone's is."""
    image = Image.new("RGB", (WIDTH_PX, HEIGHT_PX), "gray")
    if box:
        image.paste("red", tuple(round(edge * size) for edge, size in zip(box, image.size * 2, strict=True)))
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(image.rotate(90, expand=True), "PNG", exif=exif.tobytes())
