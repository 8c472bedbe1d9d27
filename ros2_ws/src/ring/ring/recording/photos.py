"""Photos as phones and cameras make them. Whatever shows a photo to a policy decodes it here."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from ring.errors import InputError
from ring.policy.preprocess import MAX_IMAGE_SIDE_PX
from ring.recording.footage import Footage, Moment
from ring.sensing.images import Rgb

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".heif", ".hif", ".avif"),
    *(".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pnm"),
)
MAX_PIXELS = 80_000_000  # phones save 48 to 64 million
_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "BMP", "TIFF", "PPM")
_SHORT_SIDE_PX = 720  # a robot camera's, and well above any policy's

register_heif_opener()


class NotAPhoto(InputError):
    pass


class PhotoTooLarge(InputError):
    pass


def decode_photo(source: Path | IO[bytes], max_webp_pixels: int = MAX_PIXELS) -> Rgb:
    """Upright, as its EXIF says. A large one is shrunk by a whole factor, to no less than 720 pixels."""
    try:
        with Image.open(source, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format == "WEBP" and image.width * image.height > max_webp_pixels:
                raise PhotoTooLarge(f"it is a WebP of more than {max_webp_pixels // 10**6} million pixels")
            if image.mode.startswith(("I", "F")):
                raise InputError("it holds 16- or 32-bit values, such as depths, and no colours")
            image.draft("RGB", (_SHORT_SIDE_PX, _SHORT_SIDE_PX))  # part of a JPEG, or a large HEIC thumbnail
            image.load()  # which turns a TIFF upright
            rgb = image if image.mode == "RGB" else image.convert("RGB")
            factor = max(min(rgb.size) // _SHORT_SIDE_PX, math.ceil(max(rgb.size) / MAX_IMAGE_SIDE_PX))
            small = rgb.reduce(factor)  # before it is turned, which would copy all of it
            ImageOps.exif_transpose(small, in_place=True)
            return np.asarray(small)
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise PhotoTooLarge(f"it has more than {MAX_PIXELS // 10**6} million pixels") from None
    except MemoryError:
        raise PhotoTooLarge("it is too large for this computer's memory") from None
    except UnidentifiedImageError:
        raise NotAPhoto("it is not a photo, or not a whole one") from None
    except Exception as error:  # each decoder has errors of its own
        raise InputError(getattr(error, "strerror", None) or "it is not a whole photo") from None


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


class Photos(Footage):
    """One step a photo."""

    KIND = "photos"

    def __init__(self, paths: Sequence[Path], warnings: Sequence[str] = ()) -> None:
        super().__init__()
        self._warnings += warnings
        self._paths, self.length = paths, len(paths)

    def moments(self) -> Iterator[tuple[Moment, list[Rgb]]]:
        for number, path in enumerate(self._paths, 1):
            try:
                rgb = decode_photo(path)
            except InputError as error:
                self._warnings.append(f"{path.name} was left out: {error}")
            else:
                yield Moment(number, file=path.name), [rgb]
