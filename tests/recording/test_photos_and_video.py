import io
import subprocess

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from recording import bags

from ring.cli.tune import read_photos
from ring.errors import InputError
from ring.mission.observation import Observation
from ring.recording import photos
from ring.recording.footage import Moment
from ring.recording.photos import decode_photo
from ring.recording.replay import Passenger
from ring.recording.video import Video

GOAL = ("--goal", "mug", "--policy", "sim")
SCENE = np.zeros((64, 96, 3), np.uint8)
SCENE[:32, :48], SCENE[32:] = (250, 20, 20), (20, 20, 250)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return io.BytesIO(file.getvalue())


def ffmpeg(*arguments, **options):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", *map(str, arguments)]
    subprocess.run(command, check=True, timeout=120, **options)


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "AVIF", "PNG", "WEBP"])
def test_a_photo_taken_sideways_comes_out_upright(kind):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    rgb = decode_photo(saved(Image.fromarray(np.rot90(SCENE)), kind, exif=exif.tobytes()))
    assert np.abs(rgb.astype(int) - SCENE).mean() < 8


def test_a_large_photo_is_shrunk_and_a_huge_one_refused(monkeypatch):
    large = Image.new("L", (2000, 1500), 9)
    assert (
        decode_photo(saved(large, "JPEG")).shape == decode_photo(saved(large, "BMP")).shape == (750, 1000, 3)
    )
    monkeypatch.setattr(photos, "MAX_PIXELS", 2 * 10**6)
    with pytest.raises(InputError, match="more than 2 million pixels"):
        decode_photo(saved(large, "JPEG"))


def test_photos_are_one_episode_in_the_order_that_people_count(tmp_path, replayed):
    for number in (10, 9, 1):
        Image.fromarray(bags.picture(number)).save(tmp_path / f"IMG_{number}.PNG")
    (tmp_path / "IMG_5.jpg").write_bytes(saved(Image.fromarray(bags.picture(5)), "JPEG").getvalue()[:-200])
    (tmp_path / "._IMG_1.PNG").write_text("a Mac's")
    (tmp_path / "metadata.yaml").write_text("camera: a phone")
    Image.new("I;16", (8, 8)).save(tmp_path / "depth.png")
    result = replayed(tmp_path, *GOAL, "--seed", "4", "--report", tmp_path / "walk.html")
    episode = bags.shipped_policy().start("mug", seed=4)
    for step, number in zip(result["steps"], (1, 9, 10), strict=True):
        expected = episode.step(bags.picture(number))
        assert (step["file"], step["action"]) == (f"IMG_{number}.PNG", expected.action)
        assert step["probabilities"] == pytest.approx(expected.probabilities, abs=1e-6)
    assert result["agreement"] is None
    skipped, *unreadable = result["warnings"]
    assert skipped.endswith("not named as a photo: metadata.yaml")
    assert [warning.split()[0] for warning in unreadable] == ["depth.png", "IMG_5.jpg"]


def test_every_directory_entry_is_read_or_named(tmp_path, replayed):
    for name, image_format in {"1.jfif": "JPEG", "2.avif": "AVIF", "3.gif": "GIF", ".4.png": "PNG"}.items():
        Image.fromarray(SCENE).save(tmp_path / name, image_format)
    (tmp_path / "day_2").mkdir()
    result = replayed(tmp_path, *GOAL)
    assert [step["file"] for step in result["steps"]] == ["1.jfif", "2.avif"]
    assert result["warnings"] == [f"skipped in {tmp_path}, not named as a photo: 3.gif, .4.png, day_2"]


def test_tuning_names_the_files_that_it_skips(tmp_path, caplog):
    Image.fromarray(SCENE).save(tmp_path / "1.png")
    (tmp_path / "2.dng").touch()
    assert len(read_photos(tmp_path)) == 1
    assert "2.dng" in caplog.text


def test_video_with_a_timestamp_gap_yields_each_frame_once(tmp_path):
    source = ("-f", "lavfi", "-i", "color=size=16x16:rate=1:duration=3")
    ffmpeg(*source, "-vf", "setpts=PTS*1000000", "-fps_mode", "passthrough", tmp_path / "a.mkv")
    video = Video(tmp_path / "a.mkv", 1)
    assert [moment.time_s for moment, _ in video.moments()] == [0, 1e6, 2e6]
    assert video.warnings == []


def test_footage_longer_than_the_policys_memory_starts_it_afresh():
    passenger = Passenger("sim", "mug", 0)
    policy = passenger._agent.policy
    policy.manifest = policy.manifest.model_copy(update={"context_length": 2})
    for number in range(1, 4):
        passenger.choose(Moment(number, previous_action="move_back"), Observation([SCENE]))
    first, second, third = (choice.probabilities for choice in passenger.choices)
    assert first == third != second
    assert "remembers 2 steps" in next(iter(passenger.warnings))


def test_a_video_is_sampled_upright_and_as_far_as_it_goes(tmp_path, replayed):
    frames = np.stack([np.rot90(SCENE)] * 50)
    frames[:, :16] = 5 * np.arange(50)[:, None, None, None]
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "64x96", "-r", "10", "-i", "-")
    ffmpeg(*raw, "-g", "1", "-pix_fmt", "yuv420p", tmp_path / "flat.mkv", input=frames.tobytes())
    ffmpeg("-display_rotation", "-90", "-i", tmp_path / "flat.mkv", "-c", "copy", tmp_path / "phone.mov")
    seen = [images[0].astype(int) for _, images in Video(tmp_path / "phone.mov", 2).moments()]
    assert [round(rgb[:, -8:].mean() / 5) for rgb in seen] == [0, 20, 40]
    assert np.abs(seen[0] - SCENE)[:, :72].mean() < 8

    data = (tmp_path / "flat.mkv").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(data[: len(data) * 2 // 3])
    result = replayed(tmp_path / "cut.mkv", *GOAL)
    assert 1 < len(result["steps"]) < 5
    assert "cut.mkv is damaged" in result["warnings"][0]


@pytest.mark.parametrize("path", ["~$a lock file", "x" * 300], ids=["tilde", "long"])
def test_a_path_that_the_system_refuses_is_named(refusal, path):
    assert path in refusal(path, *GOAL)


@pytest.mark.parametrize("name", ["absent", "a.mp4", "a.jpg", "a.mcap", "a.txt", "a.m3u8", "."])
def test_what_cannot_be_replayed_is_named(tmp_path, refusal, name):
    if name.startswith("a."):
        (tmp_path / name).write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n")
    assert str(tmp_path / name) in refusal(tmp_path / name, *GOAL)
