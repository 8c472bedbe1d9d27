import json

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from recording import bags

from ring.cli import main
from ring.perception.detection import Detection
from ring.perception.detector import Detector
from ring.report import detections

BOX = (0.25, 0.5, 0.75, 1.0)


class FakeDetector:
    """Its confidence is the image's brightness."""

    threshold = 0.5

    def detect(self, image, phrases):
        return [Detection(phrase, image.mean() / 255, BOX) for phrase in set(phrases) if "mug" in phrase]


@pytest.fixture
def run_detect(capsys, monkeypatch):
    monkeypatch.setattr(Detector, "load", lambda *_, **__: FakeDetector())

    def run(*arguments, expected_code=0):
        assert main(["detect", *map(str, arguments), "--json"]) == expected_code
        output = capsys.readouterr()
        return output.err if expected_code else json.loads(output.out)

    return run


@pytest.fixture
def photo_directory(tmp_path):
    directory = tmp_path / "photos"
    directory.mkdir()
    for name, colour in (("<i>bright.png", "white"), ("dark.png", "black")):
        Image.new("RGB", (64, 48), colour).save(directory / name)
    return directory


def test_json_lists_only_accepted_detections_under_typed_goal(run_detect, photo_directory):
    (photo_directory / "truncated.jpg").write_bytes(b"\xff\xd8")
    fields = run_detect(photo_directory, "--goal", "Find the mug!", "--goal", "bed")
    assert {frame["file"]: frame["detections"] for frame in fields["frames"]} == {
        "<i>bright.png": [{"goal": "Find the mug!", "confidence": 1.0, "box": list(BOX)}],
        "dark.png": [],
    }
    assert "truncated.jpg" in fields["warnings"][0]


def test_report_draws_boxes_and_escapes_text(run_detect, photo_directory, tmp_path):
    page_path, json_path = tmp_path / "out/page.html", tmp_path / "out/page.json"
    fields = run_detect(
        photo_directory, "--goal", "<script>mug", "--report", page_path, "--report", json_path
    )
    page = page_path.read_text()
    assert page.count("<img ") == 2
    assert page.count("left:25.00%;top:50.00%;width:50.00%;height:50.00%") == 1
    assert "<script>" not in page
    assert "<i>" not in page
    assert json.loads(json_path.read_text()) == fields


def test_report_omits_images_beyond_size_limit(run_detect, photo_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(detections, "MAX_PICTURE_BYTES", 1)
    run_detect(photo_directory, "--goal", "mug", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert (page.count("<img "), page.count("image omitted")) == (1, 1)


def test_video_is_sampled_by_time(run_detect, tmp_path):
    writer = imageio_ffmpeg.write_frames(tmp_path / "walk.mp4", (64, 48), fps=10)
    writer.send(None)
    for index in range(30):
        writer.send(np.full((48, 64, 3), 255 * (index >= 15), np.uint8))
    writer.close()
    frames = run_detect(tmp_path / "walk.mp4", "--goal", "mug")["frames"]
    assert [(frame["time_s"], len(frame["detections"])) for frame in frames] == [(0, 0), (1, 0), (2, 1)]


def test_bag_is_sampled_by_time_even_with_odometry(run_detect, tmp_path):
    path = bags.write_bag(tmp_path / "drive", bags.drive())
    fields = run_detect(path, "--goal", "mug", "--every", 2)
    assert np.diff([frame["time_s"] for frame in fields["frames"]]) == pytest.approx(2, abs=0.3)
    assert len(fields["frames"]) > 2
    assert fields["warnings"] == []


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--goal", "?"], "names nothing"),
        (["--goal", "mug", "--report", "out.csv"], "must end in .html or .json"),
        (["--goal", "mug", "--turn", "90"], "only for bags"),
        (["--goal", "mug"] * 101, "the limit is 100"),
    ],
)
def test_bad_arguments_exit_with_2(run_detect, photo_directory, arguments, expected_message):
    assert expected_message in run_detect(photo_directory, *arguments, expected_code=2)


def test_input_without_readable_frame_exits_with_2(run_detect, tmp_path):
    (tmp_path / "notes.txt").write_text("not a video")
    assert "notes.txt" in run_detect(tmp_path / "notes.txt", "--goal", "mug", expected_code=2)


def test_command_runs_exported_detector(photo_directory, tiny_detector_directory, capsys):
    assert (
        main(["detect", str(photo_directory), "--goal", "vase", "--detector", str(tiny_detector_directory)])
        == 0
    )
    assert "vase: in 2 of 2 frames" in capsys.readouterr().out
