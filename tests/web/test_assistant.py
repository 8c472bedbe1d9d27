import asyncio
import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from PIL import ExifTags, Image
from web.clients import DESK_PHOTOS, answer_on, encoded, photo, sim_bundle_choosing, until

from ring.cli import main
from ring.errors import InputError
from ring.policy import Policy
from ring.policy.graphs import Graphs
from ring.recording.photos import decode_photo
from ring.web.guide import Guide
from ring.web.limits import Limits, Refusal
from ring.web.walks import Walks
from ring.web.wording import instruction_for
from ring.web.worker import Worker


def replayed(capsys, *arguments):
    assert main(["replay", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["steps"]


def assert_same(steps, expected):
    assert [step["action"] for step in steps] == [step["action"] for step in expected]
    for step, other in zip(steps, expected, strict=True):
        assert step["probabilities"] == pytest.approx(other["probabilities"], rel=1e-4)


@pytest.mark.skipif(not DESK_PHOTOS, reason="the shared photos are not here")
def test_real_photos_give_the_probabilities_that_replay_gives(site, endless_bundle, capsys):
    guest = site().guest
    walk = guest.start("Find the coffee cup!", seed=0)
    for number, path in enumerate(DESK_PHOTOS, 1):
        answer = guest.step(walk, number, path.read_bytes())
    assert answer["goal"] == "find a mug"
    expected = replayed(capsys, DESK_PHOTOS[0].parent, "--goal", "mug", "--policy", endless_bundle)
    assert_same(answer["steps"], expected)


def test_a_saved_walk_replays_by_itself_and_undone_steps_leave_no_trace(site, tmp_path, capsys):
    guest = site().guest
    walk = guest.start("sofa", seed=5, save=True)
    guest.step(walk, 1, photo(1, "HEIF"))
    for number in (2, 3, 4):
        guest.step(walk, number, photo(10 + number, "PNG"))
    assert guest.ask("DELETE", f"{walk}/steps/3").status == 409
    for number in (4, 3, 2):
        assert len(guest.ask("DELETE", f"{walk}/steps/{number}")["steps"]) == number - 1
    for number in range(2, 9):
        answer = guest.step(walk, number, photo(number))
    folder = tmp_path / "saved" / answer["saved_as"]
    assert answer["saved_path"] == str(folder)
    assert sorted(file.name for file in folder.iterdir())[:2] == ["001.png", "002.png"]
    assert_same(answer["steps"], replayed(capsys, folder))

    (folder / "walk.json").write_text('{"format_version": 2, "goal": "sofa", "seed": 0, "policy": "sim"}')
    assert main(["replay", str(folder)]) == 2
    assert "newer ring" in capsys.readouterr().err


def test_a_photo_that_cannot_be_saved_does_not_count(site, monkeypatch):
    guest = site().guest
    walk = guest.start(seed=3, save=True)
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**11, free=0))
        assert guest.step(walk, 1, photo(1)).status == 507
    expected = guest.step(guest.start(seed=3), 1, photo(2))["steps"]
    assert_same(guest.step(walk, 1, photo(2))["steps"], expected)


def test_walk_gets_random_seed_that_replay_reuses(site, capsys):
    guest = site().guest
    walks = [guest.start(save=True) for _ in range(3)]
    assert len({guest.ask("GET", walk)["seed"] for walk in walks}) == 3
    for number in range(1, 9):
        response = guest.step(walks[0], number, photo(number))
    assert_same(response["steps"], replayed(capsys, response["saved_path"]))


@pytest.mark.parametrize("image_format", ["JPEG", "HEIF", "PNG", "WEBP", "TIFF"])
def test_saved_photo_has_same_pixels_and_no_metadata(site, image_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSMapDatum: "LOCATION"}
    source = Image.open(io.BytesIO(photo(1))).resize((1600, 1500) if image_format == "JPEG" else (160, 120))
    upload = encoded(source, image_format, exif=exif.tobytes(), xmp=b"<x>LOCATION</x>")
    assert b"LOCATION" in upload

    guest = site().guest
    (path,) = Path(guest.step(guest.start(save=True), 1, upload)["saved_path"]).glob("001.*")
    assert b"LOCATION" not in path.read_bytes()
    with Image.open(path) as saved:
        assert not saved.getexif() and not saved.info
    np.testing.assert_array_equal(decode_photo(path), decode_photo(io.BytesIO(upload)))


def test_saved_path_is_null_when_every_step_is_undone(site):
    guest = site().guest
    walk = guest.start(save=True)
    assert guest.step(walk, 1, photo(1))["saved_path"]
    assert guest.ask("DELETE", f"{walk}/steps/1")["saved_path"] is None


def test_step_reports_photo_id_of_accepted_upload(site):
    guest = site().guest
    walk = guest.start()
    assert guest.ask("PUT", f"{walk}/steps/1?photo_id=first", photo(1)).status == 200
    assert guest.ask("PUT", f"{walk}/steps/1?photo_id=second", photo(2)).status == 409
    assert [step["photo_id"] for step in guest.ask("GET", walk)["steps"]] == ["first"]


def test_walk_reports_worker_crash_during_unawaited_call(site, endless_bundle):
    with closing(Worker(endless_bundle, 120)) as worker:
        guest = site(worker).guest
        walk, ended = guest.start(), guest.start()
        worker._process.kill()
        assert guest.ask("DELETE", ended).status == 204
        assert "crashed" in guest.step(walk, 1, photo(1))["detail"]
        assert "crashed" in guest.ask("GET", walk)["detail"]


def test_twenty_visitors_at_once_each_have_their_own_episode_and_nothing_is_stored(
    site, endless_bundle, tmp_path
):
    guest, policy = site().guest, Policy.load(endless_bundle, threads=1)

    def plan(visitor):
        return policy.manifest.goals[visitor % 15], [photo(3 * visitor + step) for step in range(3)]

    def visit(visitor):
        goal, photos = plan(visitor)
        walk = guest.start(goal, seed=visitor)
        return [guest.step(walk, number, data) for number, data in enumerate(photos, 1)][-1]

    with ThreadPoolExecutor(20) as visitors:
        answers = list(visitors.map(visit, range(20)))
    for visitor, answer in enumerate(answers):
        goal, photos = plan(visitor)
        alone = policy.start(goal, seed=visitor)
        assert answer["goal"] == alone.goal
        assert_same(answer["steps"], [vars(alone.step(decode_photo(io.BytesIO(data)))) for data in photos])
    assert not list(tmp_path.iterdir())


def test_a_photo_sent_twice_counts_once_and_a_walk_ends_at_its_limit(site):
    guest = site(steps=2, walks=1).guest
    walk = guest.start()
    assert [guest.step(walk, number, photo(1)).status for number in (2, 1, 1)] == [409, 200, 409]
    assert guest.ask("POST", "/api/walks", {"goal": "bed"}).status == 429
    assert guest.step(walk, 2, photo(2))["state"] == "gave_up"
    assert guest.step(walk, 3, photo(3)).status == 409
    guest.start()  # in the place of the one that is over
    response = guest.ask("GET", walk)
    assert response.status == 404 and "the limit is 1 walks" in response["detail"]


def test_an_address_that_takes_every_place_gives_some_up_and_cannot_win_them_back(site):
    greedy = site(walks=3, steps=1).guest
    other = greedy._replace(address="127.0.0.2")
    taken = [greedy.start() for _ in range(3)]
    walk = other.start()
    assert other.step(walk, 1, photo(1))["state"] == "gave_up"
    assert greedy.ask("POST", "/api/walks", {"goal": "mug"}).status == 429
    assert [other.ask("GET", path).status for path in (*taken, walk)] == [404, 200, 200, 200]


def test_addresses_take_turns_at_the_policy(worker, tmp_path):
    walks, order = Walks(worker, Limits(), tmp_path), []

    async def step(walk):
        await walks.step(walk, 1, lambda: asyncio.sleep(0, photo(1)))
        order.append(walk.address)
        walks.end(walk)

    async def crowd():
        await asyncio.gather(*map(step, [await walks.start("mug", 0, False, name) for name in "aaaab"]))

    asyncio.run(crowd())
    assert "b" in order[:2]


def test_idle_and_ended_walks_free_their_places_and_their_episodes(site, worker):
    running = site(walks=3, idle_s=60)
    guest = running.guest
    idle, used, ended = guest.start(), guest.start(), guest.start()
    assert guest.ask("DELETE", ended).status == 204
    assert guest.ask("POST", "/api/walks", {"goal": "unicorn"}).status == 422
    running.clock.now_s = 50
    guest.ask("GET", used)
    running.clock.now_s = 100
    guest.start(), guest.start()
    assert [guest.ask("GET", walk).status for walk in (idle, used, ended)] == [404, 200, 404]
    for walk in (idle, ended):
        with pytest.raises(Refusal, match="expired"):
            worker.ask("advise", walk.rpartition("/")[2], 1, photo(1)).result()


def test_a_walk_takes_one_photo_at_a_time_and_outlives_a_broken_upload(site):
    guest = site().guest
    walk = guest.start()
    with closing(guest.begin_upload(f"{walk}/steps/1", 1000)):
        until(lambda: "still being looked at" in guest.step(walk, 9, photo(1))["detail"])
        assert guest.ask("DELETE", walk).status == 409
        assert guest.ask("GET", walk)["is_busy"]
    until(lambda: guest.step(walk, 1, photo(1)).status == 200)


def test_an_upload_has_a_deadline(site):
    guest = site(upload_s=0.2).guest
    answer = until(
        lambda: (start := guest.ask("POST", "/api/walks", {"goal": "mug"})).status == 201 and start
    )
    with closing(guest.begin_upload(f"/api/walks/{answer['id']}/steps/1", 1000)) as upload:
        assert answer_on(upload).status == 408


def test_done_ends_a_walk_and_a_hung_worker_neither_delays_a_stop_nor_ends_the_server(site, tmp_path):
    with closing(Worker(sim_bundle_choosing(tmp_path / "done", "done"), 120)) as worker:
        running = site(worker)
        guest = running.guest
        walk, other = guest.start(), guest.start()
        assert guest.step(walk, 1, photo(1))["state"] == "done"
        assert guest.step(walk, 2, photo(1)).status == 409
        assert guest.ask("DELETE", f"{walk}/steps/1")["state"] == "walking"

        process = psutil.Process(worker._process.pid)
        process.suspend()
        with ThreadPoolExecutor(1) as visitor:
            waiting = visitor.submit(guest.step, walk, 1, photo(1))
            until(lambda: "still being looked at" in guest.step(walk, 9, b"")["detail"])
            assert running.owner.ask("POST", "/api/robot/stop").body == {"confirmed": True}
            assert not waiting.done()
            process.kill()
            assert waiting.result().status == 503
        response = guest.ask("GET", other)
        assert response.status == 404 and "crashed" in response["detail"]
        walk = guest.start()
        assert guest.step(walk, 1, photo(1)).status == 200

        psutil.Process(worker._process.pid).suspend()
        worker._timeout_s = 0.1
        guest.ask("DELETE", f"{walk}/steps/1")
        response = guest.step(walk, 1, bytes(4_000_000))  # more than its pipe holds
        assert response.status == 503 and "timed out after 0.1 s" in response["detail"]


def test_a_policy_that_needs_a_robots_body_cannot_be_the_assistant(monkeypatch):
    policy = Policy.load("sim", threads=1)
    monkeypatch.setattr(Policy, "load", lambda *arguments, **options: policy)
    monkeypatch.setattr(Graphs, "reads_body", True)
    with pytest.raises(InputError, match="cannot guide a person"):
        Guide("sim")


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("rotate_left", "Turn left. On the spot, about 30 degrees."),
        ("rotate_right_small", "Turn slightly right. Only about 6 degrees."),
        ("move_back", "Step back. Check behind you, then about 20 cm."),
        ("subtask_done", "This room is done. Stay where you are, and take another photo."),
        ("pickup", "Stay where you are. Take another photo."),
    ],
)
def test_actions_are_put_in_words(action, words):
    assert instruction_for(action) == words
