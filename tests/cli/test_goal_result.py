import io
import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from PIL import Image

from ring.cli.dispatch import main
from ring.mission.status import State, Status

REASON = "found the sofa 1.1 m ahead, 6.4 m from the start"
STATUS = Status(State.DONE, 1, "find a sofa", 9, "done", REASON, confidence=0.9, position_m=(5.0, 4.0, 0.4))


@pytest.fixture(autouse=True)
def fake_client(monkeypatch):
    Image.new("RGB", (8, 6)).save(jpeg := io.BytesIO(), "JPEG")
    client = SimpleNamespace(search=lambda *_, **__: STATUS, fetch_target_image=lambda _: jpeg.getvalue())
    monkeypatch.setattr("ring.cli.goal.SearchClient", lambda _: client)
    monkeypatch.setattr("ring.cli.goal.ros_session", nullcontext)


def test_verified_arrival_prints_the_location(capsys):
    assert main(["goal", "sofa"]) == 0
    assert capsys.readouterr().out == "Found the sofa 1.1 m ahead, 6.4 m from the start\n"


@pytest.mark.parametrize(("name", "expected_format"), [("sofa.JPG", "JPEG"), ("sofa.png", "PNG")])
def test_json_has_the_position_and_the_image(capsys, tmp_path, name, expected_format):
    assert main(["goal", "sofa", "--json", "--image", str(tmp_path / name)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["verified"], result["confidence"]) == (True, 0.9)
    assert result["position"] == {"frame": "ring_odom", "x": 5.0, "y": 4.0, "z": 0.4}
    with Image.open(result["image"]) as image:
        assert image.format == expected_format


@pytest.mark.parametrize("name", ["sofa.txt", "absent/sofa.jpg"])
def test_invalid_image_path_is_rejected(capsys, tmp_path, name):
    assert main(["goal", "sofa", "--image", str(tmp_path / name)]) == 2
    assert "--image" in capsys.readouterr().err
