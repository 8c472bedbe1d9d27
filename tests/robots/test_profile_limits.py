"""Small profiles that would take unbounded time or memory, and crashes that fuzzing found."""

import pytest

from ring.errors import InputError
from ring.robots import load_profile

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 11))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{f'*a{n - 1},' * 9}]}}\n" for n in range(1, 11)
)


def load_text(directory, text):
    (directory / "robot.yaml").write_text(text, encoding="utf-8")
    return load_profile("go1", str(directory / "robot.yaml"))


@pytest.mark.parametrize(
    "text",
    [
        ALIAS_BOMB + "? *a10\n: 1",
        ALIAS_BOMB + "extends: *a10",
        ALIAS_BOMB + "cameras: *a10",
        MERGE_BOMB,
        "drive: &a {drive: *a}",
        f"a: &a {'x' * 30_000}\nb: [{'*a,' * 1000}]",
        "a: " + "[" * 30_000,
    ],
    ids=["key", "extends", "value", "merge", "recursive", "long-scalar", "nesting"],
)
def test_profile_is_rejected_when_it_expands_past_the_limit(tmp_path, text):
    with pytest.raises(InputError, match=r"too large for a profile: .* line \d+"):
        load_text(tmp_path, text)


def test_ordinary_alias_and_merge_key_are_expanded(tmp_path):
    camera = "&front {topic: a, height_m: 0.3, pitch_down_deg: 0, vertical_fov_deg: 42}"
    cameras = load_text(tmp_path, f"cameras: [{camera}, {{<<: *front, topic: b}}]").cameras
    assert [(camera.topic, camera.height_m) for camera in cameras] == [(("a",), 0.3), (("b",), 0.3)]


@pytest.mark.parametrize(
    ("value", "expected_message"),
    [
        ("!!float ''", "max_speed_m_s is '': write a plain number"),
        ("0:0.1", "max_speed_m_s is '0:0.1'"),
        ("!!int [1]", "expected a scalar"),
        ("!!bool {a: 1}", "expected a scalar"),
        ("!!map a", "expected a mapping"),
        ("!!set [a]", "expected a mapping"),
        ('"\\ud800"', "not valid YAML"),
        ('"\\U99999999"', "not valid YAML"),
        ("{[a]: 1}", "key on line 2 is a list"),
    ],
)
def test_malformed_value_is_rejected_with_its_cause(tmp_path, value, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_text(tmp_path, f"drive:\n  max_speed_m_s: {value}")


def test_error_lists_at_most_20_fields(tmp_path):
    with pytest.raises(InputError, match=r"key19 is not a field[^;]*; and 480 more errors$"):
        load_text(tmp_path, "".join(f"key{index}: 1\n" for index in range(500)))


def test_quoted_numbers_and_json_escapes_are_read(tmp_path):
    camera = '{topic: a, height_m: "0.3", pitch_down_deg: 0, vertical_fov_deg: 42, turn_clockwise_deg: "90"}'
    profile = load_text(tmp_path, f'cameras: [{camera}]\nbase: {{reverse_advice: "\\ud83d\\ude00"}}')
    assert (profile.cameras[0].turn_clockwise_deg, profile.base.reverse_advice) == (90, "😀")
