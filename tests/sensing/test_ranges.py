import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ring.errors import InputError
from ring.robots.guard import Laser
from ring.sensing.ranges import depth_image, scan
from ring.sensing.ranges_watch import MAX_TIMEOUT_S, RangeWatch
from ring.sensing.stream import Stream


def image_message(depth_m, kind="<u2", padding=0):
    pixels = (np.rint(depth_m * 1000) if "u2" in kind else depth_m).astype(kind)
    rows = np.pad(pixels.view(np.uint8), ((0, 0), (0, padding)), constant_values=7)
    height, width = depth_m.shape
    message = SimpleNamespace(
        encoding="16UC1" if "u2" in kind else "32FC1",
        is_bigendian=kind[0] == ">",
        height=height,
        width=width,
        step=rows.shape[1],
        data=rows.tobytes(),
    )
    k = [0.6 * width, 0, 0.52 * width, 0, 0.61 * width, 0.45 * height, 0, 0, 1]
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    return message, SimpleNamespace(width=width, height=height, k=k, binning_x=0, binning_y=0, roi=roi)


@pytest.mark.parametrize(("kind", "padding"), [("<u2", 0), (">u2", 3), ("<f4", 8)])
def test_depth_is_read_in_metres_with_zero_as_no_reading(kind, padding):
    depth_m = np.linspace(0, 3, 20 * 30).reshape(20, 30)
    expected = np.where(depth_m > 0, depth_m, np.nan)
    np.testing.assert_allclose(
        depth_image(*image_message(depth_m, kind, padding), 0).depth_m, expected, atol=1e-3
    )


@given(st.sampled_from([(240, 424), (480, 640), (480, 848), (720, 1280)]), st.integers(0, 3), st.data())
def test_a_spot_keeps_its_direction_through_pooling_and_turning(size, turns, data):
    v, u = (data.draw(st.integers(20, side - 21)) for side in size)
    depth_m = np.full(size, 3.0)
    depth_m[v - 8 : v + 9, u - 8 : u + 9] = 1.0
    message, info = image_message(depth_m)
    right, down = (u - info.k[2]) / info.k[0], (v - info.k[5]) / info.k[4]
    for _ in range(turns):
        right, down = -down, right

    image = depth_image(message, info, 0, 90 * turns)
    rows, columns = np.nonzero(image.depth_m < 2)
    found = (columns.mean() - image.cx) / image.fx, (rows.mean() - image.cy) / image.fy
    assert found == pytest.approx((right, down), abs=0.01)


def test_pooling_keeps_a_thin_leg_and_drops_a_speckle():
    depth_m = np.full((480, 848), 3.0)
    depth_m[:, 400:404], depth_m[10, 10] = 1.0, 0.5
    pooled = depth_image(*image_message(depth_m), 0).depth_m
    np.testing.assert_allclose(pooled.min(axis=1), 1.0, atol=1e-3)


@pytest.mark.parametrize(
    ("part", "change", "complaint"),
    [
        (0, {"encoding": "rgb8"}, "encoding 'rgb8'"),
        (0, {"data": b"\0" * 100}, "100 bytes do not make"),
        (1, {"width": 640}, "camera_info is for 640×20"),
        (1, {"k": [0] * 9}, "no focal length"),
    ],
)
def test_a_bad_depth_message_is_named(part, change, complaint):
    messages = image_message(np.ones((20, 30)))
    vars(messages[part]).update(change)
    with pytest.raises(InputError, match=complaint):
        depth_image(*messages, 0)


@pytest.mark.parametrize("size", [(20, 30), (480, 640)])
@pytest.mark.parametrize("value", [-np.inf, np.inf])
def test_depth_image_keeps_infinities_through_pooling(size, value):
    assert (depth_image(*image_message(np.full(size, value), "<f4"), 0).depth_m == value).all()


@pytest.mark.parametrize("rate_hz", [5.0, 5.5, 7.0, 30.0])
def test_range_stream_allows_one_lost_message_and_times_out_within_half_a_second(rate_hz):
    stream = Stream("the laser", 0.35, MAX_TIMEOUT_S)
    for index in range(-10, 1):
        stream.accept(index / rate_hz)
    assert not stream.problem(2 / rate_hz + 0.05)
    assert "silent" in stream.problem(0.36 if rate_hz == 30 else 0.51)


def test_scan_keeps_infinities_outside_blind_sectors():
    laser = Laser(topic="scan", height_m=0.2, blind_deg=[[-100, -40]])
    result = scan(scan_message([np.inf, -np.inf] * 4), laser, 0)
    np.testing.assert_array_equal(result.ranges_m, [np.inf, -np.inf, np.nan, np.nan, *[np.inf, -np.inf] * 2])
    assert result.min_range_m == 0.15


def scan_message(ranges):
    return SimpleNamespace(
        ranges=ranges,
        angle_min=-math.pi,
        angle_increment=math.tau / 8,
        time_increment=0.025,
        range_min=0.15,
        range_max=12,
    )


def test_blanked_beams_and_blind_sectors_are_no_reading_even_across_the_seam():
    laser = Laser(topic="scan", height_m=0.2, blind_deg=[[130, -170]])
    result = scan(scan_message([1, 2, 13, math.inf, math.nan, 0, 3, 4]), laser, 5.0)
    np.testing.assert_array_equal(result.ranges_m, [np.nan, 2, np.nan, np.inf, np.nan, np.nan, 3, np.nan])
    assert result.stamp_s == pytest.approx(5.1)
    with pytest.raises(InputError, match="none of its beams"):
        scan(scan_message([math.nan] * 8), laser, 0)


@pytest.mark.parametrize(
    ("stamp", "data", "is_moving", "complaint"),
    [
        (lambda t: t, lambda t: str(t).encode(), True, ""),
        (lambda t: t, lambda t: b"same", False, ""),
        (lambda t: t, lambda t: b"\0\0", True, ""),
        (lambda t: t, lambda t: np.full(8, np.inf, np.float32), True, ""),
        (lambda t: t, lambda t: b"same", True, "frozen"),
        (lambda t: 0.0, lambda t: str(t).encode(), False, "stamps have stopped"),
        (lambda t: t - 2, lambda t: str(t).encode(), False, "2.0 s behind"),
        (lambda t: t + 2, lambda t: str(t).encode(), False, "2.0 s ahead"),
    ],
)
def test_a_stale_or_frozen_stream_becomes_a_problem_and_is_not_used(stamp, data, is_moving, complaint):
    watch, used = RangeWatch(Stream("the laser", 0.35)), []
    for t in np.arange(10) / 10:
        options = {"clock_s": t, "is_moving": is_moving, "period_s": 0.15, "now_s": t}
        watch.offer(stamp(t), memoryview(data(t)), lambda: used.append(1), **options)
    problem = watch.stream.problem(0.9)
    assert (complaint in problem and len(used) <= 1) if complaint else (problem, len(used)) == ("", 5)
