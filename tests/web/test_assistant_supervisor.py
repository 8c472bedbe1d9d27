import io
import json
from contextlib import closing

import pytest
from PIL import Image
from web.clients import photo, sim_bundle_choosing
from web.fake_detector import FAR_AHEAD, FAR_LEFT, FAR_RIGHT, NEAR, load_fake_detector, make_photo
from web.test_assistant import assert_same, replayed

from ring.cli import main
from ring.policy import Policy
from ring.recording.photos import decode_photo
from ring.web.worker import Worker


@pytest.fixture
def client(site, detector_worker):
    return site(detector_worker).guest


def submit_photos(client, walk, boxes):
    for box in boxes:
        response = client.step(walk, len(client.ask("GET", walk)["steps"]) + 1, make_photo(box))
        assert response.status == 200, response
    return response


def test_assistant_steers_toward_target_and_arrives_after_second_view(client):
    response = submit_photos(client, client.start(), [FAR_LEFT, FAR_RIGHT, FAR_AHEAD, None, NEAR, NEAR])
    left, right, ahead, absent, first_view, second_view = response["steps"]
    assert [step["action"] for step in (left, right, ahead, first_view, second_view)] == [
        *("rotate_left", "rotate_right_small", "move_ahead", "rotate_left_small", "done")
    ]
    assert left["target"]["box"] == pytest.approx(FAR_LEFT)
    assert left["target"]["description"] == "Possibly in view: mug, 25 degrees to your left."
    assert ahead["target"]["description"] == "In view: mug, straight ahead."
    assert (absent["source"], absent["target"]) == ("policy", None)
    assert [step["verified"] for step in response["steps"]] == [False] * 5 + [True]
    assert response["state"] == "done" and second_view["instruction"].startswith("You have arrived.")


def test_goal_with_colour_is_passed_to_detector(client):
    (step,) = submit_photos(client, client.start("red mug"), [NEAR])["steps"]
    assert step["target"]["phrase"] == "red mug"


def test_assistant_does_not_step_into_target_that_spans_the_image(client):
    response = submit_photos(client, client.start("table"), [(0, 0.3, 1, 0.7)] * 2)
    assert [step["action"] for step in response["steps"]] == ["rotate_right_small", "done"]


def test_policy_done_is_an_arrival_only_if_detector_agrees(site, tmp_path):
    bundle = sim_bundle_choosing(tmp_path / "done", "done")
    with closing(Worker(bundle, 120, "default", load_fake_detector)) as worker:
        client = site(worker).guest
        absent, far, near = submit_photos(client, client.start(), [None, FAR_AHEAD, NEAR])["steps"]
        for step in (absent, far):
            assert step["proposed_action"] == "done" and step["action"] != "done"
        assert near["verified"]

        (room_step,) = submit_photos(client, client.start("go to the kitchen"), [NEAR])["steps"]
        assert (room_step["action"], room_step["verified"]) == ("done", False)
        assert "arrived" not in room_step["instruction"]


def test_undone_detection_does_not_confirm_arrival(client):
    walk = client.start()
    assert submit_photos(client, walk, [None, NEAR, NEAR])["state"] == "done"
    assert client.ask("DELETE", f"{walk}/steps/3")["state"] == "walking"
    client.ask("DELETE", f"{walk}/steps/2")
    assert submit_photos(client, walk, [NEAR])["state"] == "walking"


def test_preview_is_upright_and_kept_only_for_last_step_with_target(client):
    walk = client.start()
    submit_photos(client, walk, [FAR_LEFT, NEAR])
    assert client.ask("GET", f"{walk}/steps/1/photo").status == 404
    with Image.open(io.BytesIO(client.ask("GET", f"{walk}/steps/2/photo").body)) as preview:
        assert preview.size == (300, 400) and preview.getpixel((100, 170)) == pytest.approx(
            (255, 0, 0), abs=20
        )
    client.ask("DELETE", f"{walk}/steps/2")
    assert client.ask("GET", f"{walk}/steps/1/photo").status == 404
    submit_photos(client, walk, [None])
    assert client.ask("GET", f"{walk}/steps/2/photo").status == 404


@pytest.mark.parametrize(
    ("goal", "boxes", "state"),
    [("mug", [None, FAR_RIGHT, None, None, NEAR, NEAR], "done"), ("unicorn", [None] * 13, "gave_up")],
)
def test_saved_walk_replays_supervisor_decisions(client, goal, boxes, state, tmp_path, monkeypatch, capsys):
    walk = client.start(goal, seed=7, save=True)
    submit_photos(client, walk, [FAR_LEFT])
    client.ask("DELETE", f"{walk}/steps/1")
    response = submit_photos(client, walk, boxes)
    assert (response["state"], response["has_policy"]) == (state, goal == "mug")

    monkeypatch.setattr("ring.recording.replay.load_detector", load_fake_detector)
    assert_same(response["steps"], replayed(capsys, response["saved_path"]))
    assert main(["replay", response["saved_path"], "--report", str(tmp_path / "report.html")]) == 0
    assert response["steps"][-1]["action"] in capsys.readouterr().out


def test_walk_saved_without_detector_field_replays_policy_alone(tmp_path, capsys):
    metadata = {"format_version": 1, "goal": "find a sofa", "seed": 0, "policy": "sim"}
    (tmp_path / "walk.json").write_text(json.dumps(metadata))
    paths = [tmp_path / "001.heic", tmp_path / "002.jpg"]
    for path, image_format in zip(paths, ("HEIF", "JPEG"), strict=True):
        path.write_bytes(photo(1, image_format))
    episode = Policy.load("sim", threads=1).start("sofa", seed=0)
    assert_same(replayed(capsys, tmp_path), [vars(episode.step(decode_photo(path))) for path in paths])
