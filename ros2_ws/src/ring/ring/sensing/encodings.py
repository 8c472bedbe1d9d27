"""The image encodings that ring reads, and the decoder for raw and compressed image messages."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from io import BytesIO
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ring.errors import InputError

Pixels = NDArray[Any]

MAX_SIDE_PX = 8192
_CODECS = ("JPEG", "PNG", "TIFF")
_DEPTH_HEADER = struct.Struct("<4xff")  # compressedDepth: depth = first / (value - second), for 32FC1
_PNG_MAGIC = b"\x89PNG"
_GENERIC_NAME = re.compile(r"(8|16|32|64)[usf](c[0-9]+)?")
# image_transport writes "<source encoding>; <codec> compressed <stored encoding>". The last may be empty.
_STORED_NAME = re.compile(r"compressed (\w+)")
_BT601_YUV_TO_RGB = np.array(
    [[1.164, 0, 1.596, -222.912], [1.164, -0.392, -0.813, 135.616], [1.164, 2.017, 0, -276.8]]
)


class ImageKind(Enum):
    COLOR = "color"
    GRAY = "gray"
    DEPTH = "depth"
    DATA = "data"  # a generic matrix that is neither a picture nor depth, such as labels in 32SC1
    UNSUPPORTED = "unsupported"


class Encoding(NamedTuple):
    kind: ImageKind
    dtype: str = "u1"
    channel_count: int = 1
    to_rgb: Callable[[Pixels], Pixels] = np.asarray  # takes 8-bit pixels
    block_px: tuple[int, int] = (1, 1)  # width and height must be multiples of these
    row_factor: float = 1  # rows in the buffer per image row: chroma planes follow the luma plane
    is_bayer: bool = False
    unit_m: float = 0.0  # of depth (REP 118)
    warning: str = ""


def _make_converter(code: int) -> Callable[[Pixels], Pixels]:
    return lambda pixels: cv2.cvtColor(pixels, code)


def _convert_nv24(planes: Pixels) -> Pixels:
    """OpenCV has no conversion code for NV24."""
    luma, chroma = np.split(planes, [len(planes) // 3])
    return cv2.transform(np.dstack([luma, chroma.reshape(*luma.shape, 2)]), _BT601_YUV_TO_RGB)


def _build_encodings() -> dict[str, Encoding]:
    color, table = ImageKind.COLOR, {}
    # OpenCV names a Bayer pattern by its second row and column, ROS by its first.
    bayer_codes = {
        "rggb": cv2.COLOR_BayerBG2RGB,
        "bggr": cv2.COLOR_BayerRG2RGB,
        "gbrg": cv2.COLOR_BayerGR2RGB,
        "grbg": cv2.COLOR_BayerGB2RGB,
    }
    for bits, dtype in ((8, "u1"), (16, "u2")):
        table[f"rgb{bits}"] = Encoding(color, dtype, 3)
        table[f"bgr{bits}"] = Encoding(color, dtype, 3, _make_converter(cv2.COLOR_BGR2RGB))
        table[f"rgba{bits}"] = Encoding(color, dtype, 4, _make_converter(cv2.COLOR_RGBA2RGB))
        table[f"bgra{bits}"] = Encoding(color, dtype, 4, _make_converter(cv2.COLOR_BGRA2RGB))
        for pattern, code in bayer_codes.items():
            table[f"bayer_{pattern}{bits}"] = Encoding(color, dtype, 1, _make_converter(code), is_bayer=True)
        for channel_count, order in ((3, f"bgr{bits}"), (4, f"bgra{bits}")):
            table[f"{bits}uc{channel_count}"] = table[order]._replace(
                warning=f"its encoding {bits}UC{channel_count} states no channel order and is read as "
                f"{order}, OpenCV's order; red and blue are swapped if the publisher uses RGB"
            )
    table["yuyv"] = table["yuv422_yuy2"] = Encoding(
        color, "u1", 2, _make_converter(cv2.COLOR_YUV2RGB_YUYV), (2, 1)
    )
    table["uyvy"] = table["yuv422"] = Encoding(
        color, "u1", 2, _make_converter(cv2.COLOR_YUV2RGB_UYVY), (2, 1)
    )
    table["nv12"] = Encoding(color, "u1", 1, _make_converter(cv2.COLOR_YUV2RGB_NV12), (2, 2), 1.5)
    table["nv21"] = Encoding(color, "u1", 1, _make_converter(cv2.COLOR_YUV2RGB_NV21), (2, 2), 1.5)
    table["nv24"] = Encoding(color, "u1", 1, _convert_nv24, row_factor=3)
    table["mono8"] = table["8uc1"] = Encoding(ImageKind.GRAY, "u1", 1, _make_converter(cv2.COLOR_GRAY2RGB))
    table["16uc1"] = table["mono16"] = table["z16"] = Encoding(ImageKind.DEPTH, "u2", unit_m=0.001)
    table["32fc1"] = Encoding(ImageKind.DEPTH, "f4", unit_m=1.0)
    table["64fc1"] = Encoding(ImageKind.DEPTH, "f8", unit_m=1.0)
    return table


ENCODINGS = _build_encodings()  # by lowercase name


def get_encoding(message: Any) -> Encoding:
    """The encoding of the pixels in a `sensor_msgs/Image` or `CompressedImage`, without decoding them."""
    if not _is_compressed(message):
        return _look_up_encoding(message.encoding)
    source_name = message.format.partition(";")[0].strip().lower()
    source = _look_up_encoding(source_name)
    if source.kind in (ImageKind.DEPTH, ImageKind.DATA) and source_name != "mono16":  # which may be a picture
        return source
    try:
        with _open_compressed(message) as image:
            mode, codec = image.mode, image.format
    except InputError:
        return source
    match = _STORED_NAME.search(message.format.lower())
    stored_name = match[1] if match else source_name
    stored = _look_up_encoding(stored_name)
    if stored.is_bayer and Image.getmodebands(mode) == 1:
        return stored
    if mode.startswith(("I", "F")):
        return ENCODINGS["32fc1" if mode == "F" else "16uc1"]
    if Image.getmodebase(mode) == "L":
        return ENCODINGS["mono8"]
    # OpenCV's encoders assume BGR input, so RGB input is stored swapped. The TIFF publisher never converts.
    is_swapped = stored_name.startswith("rgb") and (match or codec == "TIFF")
    return ENCODINGS["bgr8" if is_swapped else "rgb8"]._replace(warning=stored.warning)


def decode_rgb(message: Any) -> NDArray[np.uint8]:
    """Height × width × 3. The result may share memory with `message.data`."""
    encoding = _require_encoding(message, (ImageKind.COLOR, ImageKind.GRAY), "colour or grey")
    if not _is_compressed(message):
        pixels = _view_raw_pixels(message, encoding)
    else:
        with _open_compressed(message) as image:
            mode = "RGB" if encoding.channel_count == 3 else "L"
            pixels = np.asarray(image if image.mode.startswith("I") else image.convert(mode))
    if pixels.itemsize > 1:
        pixels = (pixels >> 8).astype(np.uint8)
    return encoding.to_rgb(np.ascontiguousarray(pixels))


def decode_depth(message: Any) -> tuple[Pixels, float]:
    """The depth values, with REP 118's special values unchanged, and their unit in metres."""
    encoding = _require_encoding(message, (ImageKind.DEPTH,), "depth")
    if not _is_compressed(message):
        return _view_raw_pixels(message, encoding), encoding.unit_m
    with _open_compressed(message) as image:
        mode, pixels = image.mode, np.asarray(image)
    is_float = encoding.dtype.startswith("f")
    if is_float and mode.startswith("I") and _has_depth_header(message):
        scale, offset = _DEPTH_HEADER.unpack_from(message.data)
        if not (0 < scale < np.inf and -np.inf < offset < 1):
            raise InputError(f"its compressedDepth parameters ({scale:g}, {offset:g}) are invalid")
        return scale / (np.where(pixels > 0, pixels.astype(np.float32), np.float32("nan")) - offset), 1.0
    if not mode.startswith("F" if is_float else "I"):
        raise InputError(
            f"its format {message.format!r} does not preserve depth values: use the compressedDepth transport"
        )
    return pixels, encoding.unit_m


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _look_up_encoding(name: str) -> Encoding:
    name = name.strip().lower()
    if match := _GENERIC_NAME.fullmatch(name):
        name += "" if match[2] else "c1"
        # 8UC2 is usually a camera's YUV 4:2:2, in an unstated byte order.
        return ENCODINGS.get(name, Encoding(ImageKind.UNSUPPORTED if name == "8uc2" else ImageKind.DATA))
    return ENCODINGS.get(name, Encoding(ImageKind.UNSUPPORTED))


def _require_encoding(message: Any, kinds: tuple[ImageKind, ...], description: str) -> Encoding:
    encoding = get_encoding(message)
    if encoding.kind in kinds:
        return encoding
    label = f"format {message.format!r}" if _is_compressed(message) else f"encoding {message.encoding!r}"
    if encoding.kind is ImageKind.DEPTH:
        raise InputError(f"its {label} holds {8 * np.dtype(encoding.dtype).itemsize}-bit depth, not colour")
    if encoding.kind is ImageKind.UNSUPPORTED and _is_compressed(message):
        with _open_compressed(message):  # raises the more specific error
            pass
    names = ", ".join(name for name, candidate in ENCODINGS.items() if candidate.kind in kinds)
    raise InputError(f"its {label} is not a supported {description} encoding ({names})")


def _view_raw_pixels(message: Any, encoding: Encoding) -> Pixels:
    data, height, width, step = (
        np.frombuffer(message.data, np.uint8),
        message.height,
        message.width,
        message.step,
    )
    dtype = np.dtype((">" if message.is_bigendian else "<") + encoding.dtype)
    pixel_bytes, row_count = dtype.itemsize * encoding.channel_count, int(height * encoding.row_factor)
    stride = data.size // max(row_count, 1)
    if (
        not 0 < width * pixel_bytes <= stride
        or data.size != row_count * stride
        or not (step == stride or step * height == data.size == row_count * width)  # planar: luma or total
        or width % encoding.block_px[0]
        or height % encoding.block_px[1]
    ):
        raise InputError(
            f"{data.size} bytes do not make a {width}×{height} {message.encoding} image with step {step}"
        )
    shape, strides = (row_count, width, encoding.channel_count), (stride, pixel_bytes, dtype.itemsize)
    if encoding.row_factor == 3:  # an NV24 chroma row spans two strides, with its padding at the end
        rows = data.reshape(row_count, stride)
        chroma = rows[height:].reshape(height, 2 * stride)[:, : 2 * width]
        return np.vstack([rows[:height, :width], chroma.reshape(-1, width)])
    pixels: Pixels = np.ndarray(shape, dtype, data, strides=strides)
    return pixels[..., 0] if encoding.channel_count == 1 else pixels


def _has_depth_header(message: Any) -> bool:
    return bytes(message.data[_DEPTH_HEADER.size : _DEPTH_HEADER.size + len(_PNG_MAGIC)]) == _PNG_MAGIC


@contextmanager
def _open_compressed(message: Any) -> Iterator[Image.Image]:
    """Uses Pillow, which rejects a truncated JPEG. OpenCV may fill in the missing rows."""
    if "compressedDepth rvl" in message.format:
        raise InputError(f"its format {message.format!r} is unsupported: set the publisher's format to png")
    data = memoryview(message.data)[_DEPTH_HEADER.size if _has_depth_header(message) else 0 :]
    try:
        with Image.open(BytesIO(data), formats=_CODECS) as image:
            if max(image.size) > MAX_SIDE_PX:
                raise InputError(f"it is {image.width}×{image.height}, over {MAX_SIDE_PX} pixels a side")
            yield image
    except InputError:
        raise
    except Exception:  # each codec raises its own exception types
        raise InputError(f"its {message.format!r} data are not a whole JPEG, PNG or TIFF image") from None
