import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sensing.pictures import compressed, raw, room

from ring.errors import InputError
from ring.sensing.encodings import ImageKind, get_encoding
from ring.sensing.images import info_topic, upright_rgb

SIDES, PADDING = st.integers(1, 9), st.integers(0, 5)
CV_BRIDGE = """
import json, sys, types, cv_bridge, numpy
for fields in json.load(sys.stdin):
    message = types.SimpleNamespace(**fields | {"data": bytes(fields["data"])})
    print(cv_bridge.CvBridge().imgmsg_to_cv2(message, "rgb8").tolist())
"""


@given(SIDES, SIDES, PADDING, st.sampled_from(["rgb8", "bgr8", "rgba8", "bgra8"]))
def test_colour_order_and_row_padding_are_honoured(height, width, padding, encoding):
    rgba = np.random.default_rng(0).integers(0, 256, (height, width, 4), np.uint8)
    sent = rgba[..., ["rgba".index(channel) for channel in encoding[:-1]]]
    np.testing.assert_array_equal(upright_rgb(raw(sent, encoding, padding)), rgba[..., :3])


@given(SIDES, SIDES, PADDING)
def test_grey_fills_all_three_colours(height, width, padding):
    grey = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    np.testing.assert_array_equal(upright_rgb(raw(grey, "mono8", padding)), np.dstack([grey] * 3))


@given(SIDES, SIDES, PADDING, st.sampled_from(["yuv422_yuy2", "yuyv", "yuv422", "uyvy"]))
def test_yuv_follows_bt601(height, pairs, padding, encoding):
    rng = np.random.default_rng(0)
    luma = rng.integers(16, 236, (height, 2 * pairs), np.uint8)
    chroma = rng.integers(16, 241, (height, 2 * pairs), np.uint8)  # U and V by turns
    sent = np.dstack([luma, chroma] if "yuy" in encoding else [chroma, luma])
    y, (u, v) = 1.164 * (luma - 16.0), (chroma[:, first::2].repeat(2, axis=1) - 128.0 for first in (0, 1))
    expected = np.dstack([y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u]).clip(0, 255)
    np.testing.assert_allclose(upright_rgb(raw(sent, encoding, padding)), expected, atol=1)


def make_mosaic(rgb, pattern):
    mosaic = np.empty(rgb.shape[:2], rgb.dtype)
    for index, channel in enumerate(pattern):
        cells = slice(index // 2, None, 2), slice(index % 2, None, 2)
        mosaic[cells] = rgb[..., "rgb".index(channel)][cells]
    return mosaic


def assert_is_room(rgb, tolerance=2):
    assert np.abs(rgb.astype(int) - room()).mean() < tolerance


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_is_demosaiced_raw_and_compressed(pattern):
    mosaic, name = make_mosaic(room(), pattern), f"bayer_{pattern}"
    assert_is_room(upright_rgb(raw(mosaic, f"{name}8", padding=3)))
    assert_is_room(upright_rgb(compressed(mosaic, f"{name}8; png compressed ")))
    assert_is_room(upright_rgb(compressed(mosaic, f"{name}8; jpeg compressed {name}8")), tolerance=3)
    assert_is_room(upright_rgb(compressed(mosaic.astype(np.uint16) << 8, f"{name}16; png compressed ")))


def test_bayer_converted_to_gray_by_the_publisher_is_not_demosaiced():
    gray = np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8)
    message = compressed(gray, "bayer_rggb8; png compressed mono8")
    assert get_encoding(message).kind is ImageKind.GRAY
    np.testing.assert_array_equal(upright_rgb(message), np.dstack([gray] * 3))


@pytest.mark.parametrize("byte_order", ["<", ">"])
def test_16_bit_color_is_scaled_to_8_bits(byte_order):
    pixels = (room().astype(np.uint16) << 8).astype(f"{byte_order}u2")
    message = raw(pixels.view(np.uint8), "rgb16", padding=1)
    message.is_bigendian = byte_order == ">"
    np.testing.assert_array_equal(upright_rgb(message), room())


@given(SIDES, SIDES, PADDING, st.sampled_from(["nv12", "nv21", "nv24"]))
def test_semi_planar_yuv_follows_bt601(half_height, half_width, padding, encoding):
    rng, height, width = np.random.default_rng(0), 2 * half_height, 2 * half_width
    subsampling = 1 if encoding == "nv24" else 2
    luma = rng.integers(16, 236, (height, width), np.uint8)
    chroma = rng.integers(16, 241, (height // subsampling, width // subsampling, 2), np.uint8)
    message = raw(luma, encoding, padding)
    message.data += raw(chroma[..., :: -1 if encoding == "nv21" else 1], "", 2 * padding // subsampling).data
    y = 1.164 * (luma - 16.0)
    u, v = (chroma - 128.0).repeat(subsampling, 0).repeat(subsampling, 1).transpose(2, 0, 1)
    expected = np.dstack([y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u]).clip(0, 255)
    np.testing.assert_allclose(upright_rgb(message), expected, atol=1)


def test_generic_names_are_read_in_opencv_order_with_a_warning():
    message = raw(room()[..., ::-1], "8UC3")
    np.testing.assert_array_equal(upright_rgb(message), room())
    assert "8UC3" in get_encoding(message).warning
    np.testing.assert_array_equal(upright_rgb(raw(room()[..., 0], "8UC1"))[..., 2], room()[..., 0])


def test_cv_bridge_reads_the_same_colours():
    """The real one, which is built for the system's Python and NumPy. It misreads padded rows."""
    rng, channels = np.random.default_rng(0), {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "yuv422": 2}
    images = {
        name: rng.integers(0, 256, (6, 8, n), np.uint8) for name, n in (channels | {"mono8": 1}).items()
    }
    messages = [
        vars(raw(pixels, name)) | {"data": pixels.ravel().tolist()} for name, pixels in images.items()
    ]
    oracle = subprocess.run(
        ["/usr/bin/env", "-i", "/usr/bin/python3", "-c", CV_BRIDGE],
        input=json.dumps(messages),
        capture_output=True,
        text=True,
        timeout=120,
    )
    if oracle.returncode == 127 or "No module named 'cv_bridge'" in oracle.stderr:
        pytest.skip("needs Debian's python3-cv-bridge")
    assert oracle.returncode == 0, oracle.stderr
    for (name, pixels), line in zip(images.items(), oracle.stdout.splitlines(), strict=True):
        np.testing.assert_array_equal(upright_rgb(raw(pixels, name, padding=3)), json.loads(line), name)


@pytest.mark.parametrize(
    ("form", "order"),
    [
        ("jpeg", -1),
        ("png", -1),
        ("rgb8; jpeg compressed bgr8", -1),
        ("bgra8; png compressed bgr8", -1),
        ("bgr8; jpeg compressed rgb8", 1),
        ("bgr8; tiff compressed ", -1),
        ("rgb8; tiff compressed ", 1),
        ("rgb8; jpeg", -1),
        ("8UC3; png compressed ", -1),
    ],
)
def test_a_compressed_image_keeps_its_colours(form, order):
    decoded = upright_rgb(compressed(room()[..., ::order], form))
    assert np.abs(decoded.astype(int) - room()).mean() < 2


def test_a_compressed_grey_image_fills_all_three_colours():
    grey = room()[..., 0]
    np.testing.assert_array_equal(
        upright_rgb(compressed(grey, "mono8; png compressed ")), np.dstack([grey] * 3)
    )


def test_a_clockwise_turn_takes_the_top_left_corner_to_the_top_right():
    pixels = np.zeros((2, 4, 3), np.uint8)
    pixels[0, 0] = 255
    assert np.argwhere(upright_rgb(raw(pixels), 90)[..., 0]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"encoding": "16UC1", "width": 3}, "16UC1"),
        ({"encoding": "8UC2"}, "8UC2"),
        ({"encoding": "32SC1"}, "32SC1"),
        ({"encoding": "nv21"}, "4×2 nv21"),
        ({"encoding": "yuyv", "width": 3}, "3×2 yuyv"),
        ({"height": 3}, "24 bytes"),
        ({"step": 8, "height": 3}, "step 8"),
        ({"height": 0, "data": b""}, "0 bytes"),
    ],
)
def test_an_unusable_image_is_refused(change, named):
    fields = vars(raw(np.zeros((2, 4, 3), np.uint8))) | change
    with pytest.raises(InputError, match=named):
        upright_rgb(SimpleNamespace(**fields))


@pytest.mark.parametrize("form", ["jpeg", "png"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_a_compressed_image_that_is_cut_short_is_refused(form, share):
    message = compressed(room(), form)
    message.data = message.data[: int(share * len(message.data))]
    with pytest.raises(InputError, match="not a whole"):
        upright_rgb(message)


@pytest.mark.parametrize(
    ("pixels", "named"), [(np.ones((8, 8), np.uint16), "16-bit"), (np.ones((1, 9000), np.uint8), "over 8192")]
)
def test_compressed_depth_and_giant_images_are_refused(pixels, named):
    with pytest.raises(InputError, match=named):
        upright_rgb(compressed(pixels, "png"))


def test_camera_info_lies_beside_raw_and_compressed_images():
    names = ["/a/color/image_raw", "/a/color/image_raw/compressed", "/image/compressedDepth", "image"]
    assert list(map(info_topic, names)) == [*["/a/color/camera_info"] * 2, "/camera_info", "camera_info"]


def test_report_09_images_need_no_cv_bridge_under_this_numpy(tmp_path):
    """CI runs this under NumPy 1 and 2. Here cv_bridge dies on import, as apt's does under NumPy 2."""
    (tmp_path / "cv_bridge.py").write_text("raise SystemExit('compiled against NumPy 1')")
    code = """
import numpy, ring.nodes.camera, ring.nodes.convert as convert, ring.sensing.images as images
message = convert.image(numpy.array([[[1, 2, 3]]], numpy.uint8), convert.stamp(0), "")
message.encoding = "bgr8"
print(images.upright_rgb(message).tolist())
"""
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert result.stdout == "[[[3, 2, 1]]]\n", result.stderr
