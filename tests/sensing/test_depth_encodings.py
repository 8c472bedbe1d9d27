import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sensing.pictures import compressed

from ring.errors import InputError
from ring.sensing.encodings import decode_depth
from ring.sensing.images import get_intrinsics
from ring.sensing.ranges import depth_image

DEPTH_M = np.linspace(0.3, 6, 20 * 30, dtype=np.float32).reshape(20, 30)
DEPTH_MM = np.rint(DEPTH_M * 1000).astype(np.uint16)


def make_info(width, height, binning=(0, 0), roi=(0, 0, 0, 0)):
    return SimpleNamespace(
        width=width,
        height=height,
        k=[400, 0, 0.52 * width, 0, 410, 0.45 * height, 0, 0, 1],
        binning_x=binning[0],
        binning_y=binning[1],
        roi=SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))),
    )


def make_compressed_depth(pixels, image_format, parameters=(0, 0)):
    png = compressed(pixels, "png").data
    return SimpleNamespace(format=image_format, data=struct.pack("<iff", 0, *parameters) + png)


def make_inverse_depth(depth_m, quantization=100, max_depth_m=10):
    scale = quantization * (quantization + 1)
    offset = 1 - scale / max_depth_m
    pixels = np.where(depth_m < max_depth_m, scale / depth_m + offset, 0).astype(np.uint16)
    return make_compressed_depth(pixels, "32FC1; compressedDepth png", (scale, offset))


@pytest.mark.parametrize(
    "message",
    [
        make_compressed_depth(DEPTH_MM, "16UC1; compressedDepth png"),
        make_compressed_depth(DEPTH_MM, "16UC1; compressedDepth"),
        make_inverse_depth(DEPTH_M),
        compressed(DEPTH_MM, "16UC1; png compressed "),
        compressed(DEPTH_MM, "mono16; png compressed "),
        compressed(DEPTH_MM, "png"),
        compressed(DEPTH_M, "32FC1; tiff compressed "),
    ],
    ids=lambda message: message.format,
)
def test_compressed_depth_is_decoded_to_metres(message):
    np.testing.assert_allclose(depth_image(message, make_info(30, 20), 0).depth_m, DEPTH_M, atol=0.004)


def test_inverse_depth_of_zero_is_no_reading():
    pixels, _ = decode_depth(make_inverse_depth(np.array([[1.0, 20.0]])))
    np.testing.assert_allclose(pixels, [[1, np.nan]], atol=0.001)


@pytest.mark.parametrize(
    ("message", "expected_message"),
    [
        (compressed((DEPTH_MM >> 8).astype(np.uint8), "16UC1; jpeg compressed mono8"), "compressedDepth"),
        (compressed(DEPTH_MM, "32FC1; png compressed "), "does not preserve depth"),
        (compressed((DEPTH_MM >> 8).astype(np.uint8), "png"), "not a supported depth encoding"),
        (make_compressed_depth(DEPTH_MM, "16UC1; compressedDepth rvl"), "format to png"),
        (make_compressed_depth(DEPTH_MM, "32FC1; compressedDepth png"), "parameters"),
        (SimpleNamespace(format="16UC1; compressedDepth png", data=b"short"), "not a whole"),
    ],
)
def test_unusable_compressed_depth_is_rejected(message, expected_message):
    with pytest.raises(InputError, match=expected_message):
        decode_depth(message)


@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 100), st.integers(0, 100))
def test_binned_pixel_has_the_mean_direction_of_its_sensor_pixels(binning_x, binning_y, left, top):
    info = make_info(640, 480, (binning_x, binning_y), (left, top, 480, 360))
    fx, fy, cx, cy = get_intrinsics(info, 480 // binning_x, 360 // binning_y)
    columns, rows = left + 7 * binning_x + np.arange(binning_x), top + 5 * binning_y + np.arange(binning_y)
    assert (7 - cx) / fx == pytest.approx((columns.mean() - info.k[2]) / info.k[0])
    assert (5 - cy) / fy == pytest.approx((rows.mean() - info.k[5]) / info.k[4])


def test_image_size_must_match_the_declared_binning():
    assert get_intrinsics(make_info(640, 480, (2, 2)), 320, 240)[:2] == (200, 205)
    with pytest.raises(InputError, match="camera_info is for 320×240"):
        get_intrinsics(make_info(640, 480, (2, 2)), 160, 120)
