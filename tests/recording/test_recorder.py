import csv
import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from mcap.reader import make_reader
from recording import bags
from rosbags.highlevel import AnyReader

from ring.errors import InputError
from ring.mission.status import State, Status
from ring.policy import Episode, Policy
from ring.policy.graphs import Graphs
from ring.policy.manifest import Manifest
from ring.recording import layout, tape
from ring.recording.bag import bags_in
from ring.recording.layout import BundleIdentity
from ring.recording.recorder import recordings_folder
from ring.recording.search import open_search
from ring.recording.writer import BagWriter
from ring.robots import load_profile
from ring.robots.embodiment import embodiment_values
from ring.stack.settings import ARGUMENTS, Settings


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return bags.record_search(tmp_path_factory.mktemp("recordings"), steps=12, cameras=2)


def mcap_of(bag):
    (file,) = bag.glob("*.mcap")
    return file


def rewritten(bag, folder, change):
    """A copy, with what `change` makes of each topic and message."""
    with AnyReader([bag]) as reader:
        read = [(c.topic, ns * 1e-9, reader.deserialize(raw, c.msgtype)) for c, ns, raw in reader.messages()]
    changed = [(topic, arrival_s, change(topic, message)) for topic, arrival_s, message in read]
    return bags.write_bag(folder / "copy", [entry for entry in changed if entry[2] is not None])


def with_header(**fields):
    def change(topic, message):
        if topic == layout.HEADER:
            header = json.loads(message.data)
            header["policy"] |= fields.get("policy", {})
            message.data = json.dumps(header | {key: fields[key] for key in fields.keys() - {"policy"}})
        return message

    return change


def test_a_search_is_read_back_exactly(recording):
    with open_search(recording) as search:
        assert (search.header.goal, search.state, search.step_count) == ("find a mug", "gave_up", 12)
        assert [(step.outcome, step.reason) for step in search.steps[:2]] == [
            ("arrived", ""),
            ("blocked", "a wall"),
        ]
        for index, step in enumerate(search.steps):
            np.testing.assert_array_equal(
                search.frames(step.number), [bags.picture(2 * index + n) for n in (0, 1)]
            )
            assert (*step.pose, step.time_s) == pytest.approx((0.2 * index, 0, 0, index), abs=1e-5)
        assert search.warnings == []


def test_other_readers_open_it_by_its_own_definitions(recording):
    with AnyReader([recording]) as reader:  # by metadata.yaml
        read = [(c.topic, reader.deserialize(raw, c.msgtype)) for c, _, raw in reader.messages()]
        assert {name: topic.msgcount for name, topic in reader.topics.items()} == {
            name: sum(topic == name for topic, _ in read) for name, _ in read
        }
    assert all(topic.startswith("/ring/record/") for topic, _ in read)  # which no node obeys
    assert json.loads(dict(read)[layout.GUARD].data) == {"step": 2, "event": "blocked", "detail": "a wall"}
    assert dict(read)[layout.PROBABILITIES].data.sum() == pytest.approx(1)
    with mcap_of(recording).open("rb") as file:  # by its index
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        encodings = [
            (schema.encoding, channel.message_encoding) for schema, channel, _ in reader.iter_messages()
        ]
    assert encodings == [("ros2msg", "cdr")] * len(read)


def test_the_same_bundle_repeats_a_search_that_was_given_no_seed(recording, replayed):
    result = replayed(recording)
    assert (result["same_bundle"], result["agreement"], len(result["steps"])) == (True, 1, 12)
    assert result["largest_probability_difference"] < 1e-4
    assert result["warnings"] == []


def test_a_policy_that_reads_the_body_is_told_the_recorded_robots_or_the_one_given(
    recording, replayed, refusal, tmp_path, monkeypatch
):
    def recorded_with(name, profile):
        (tmp_path / name).mkdir()
        return rewritten(recording, tmp_path / name, with_header(profile=profile))

    def start(policy, goal, seed, body):
        told.append(body)
        return Episode(policy, goal, seed)

    policy, told = bags.shipped_policy(), []
    monkeypatch.setattr(Policy, "load", lambda *_, **__: policy)
    monkeypatch.setattr(Policy, "start", start)
    unreadable = recorded_with("unreadable", {"legs": 4})
    assert "only for bags" in refusal(unreadable, "--robot", "locobot")

    goal = policy.graphs.encode_goal(policy.tokenizer.encode("find a mug"))
    monkeypatch.setattr(Graphs, "reads_body", True)
    monkeypatch.setattr(Graphs, "encode_goal", lambda *_: goal)
    assert "give --robot" in refusal(unreadable)
    own = recorded_with("own", load_profile("stretch").model_dump(mode="json"))
    for robot, options in (("stretch", ()), ("locobot", ("--robot", "locobot"))):
        replayed(own, *options)
        np.testing.assert_array_equal(told[-1], embodiment_values(load_profile(robot)))


def test_another_bundle_is_fed_the_actions_really_taken(recording, replayed, tmp_path):
    other = shutil.copytree(Path(layout.locate("sim")), tmp_path / "other")
    manifest = json.loads((other / "manifest.json").read_text())
    manifest["actions"] = manifest["actions"][1:] + manifest["actions"][:1]
    (other / "manifest.json").write_text(json.dumps(manifest))
    page, table = tmp_path / "two.html", tmp_path / "two.steps.csv"
    result = replayed(recording, "--policy", other, "--policy", "sim", "--report", page, "--report", table)

    with open_search(recording) as search:
        episode, previous = Policy.load(other).start("mug", search.header.seed), None
        for step, choice in zip(search.steps, result["steps"], strict=True):
            decision, previous = episode.step(search.frames(step.number), previous), step.action
            assert choice["probabilities"] == pytest.approx(decision.probabilities, abs=1e-6)
            assert choice["agrees"] == (decision.action == step.action)
    assert result["agreement"] == np.mean([step["agrees"] for step in result["steps"]]) < 1
    assert (result["same_bundle"], result["second"]["agreement"]) == (False, 1)
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert len({row["policy"] for row in rows}) == 2
    assert rows[1]["note"] == f"the recorded {result['steps'][1]['taken']}: blocked: a wall"
    assert page.stat().st_size


def test_another_goal_or_a_changed_bundle_is_pointed_out(recording, replayed, tmp_path):
    assert replayed(recording, "--goal", "bed")["warnings"] == [
        "the recorded search was for 'find a mug', not 'find a bed'"
    ]
    result = replayed(rewritten(recording, tmp_path, with_header(policy={"digest": "older"})))
    assert result["warnings"] == ["the bundle sim is not the one of that name that was recorded"]


def test_another_precision_is_not_taken_for_another_bundle(recording, replayed, tmp_path):
    header = with_header(policy={"digest": "other", "precision": "int8"})
    result = replayed(rewritten(recording, tmp_path, header))
    assert result["warnings"] == ["the bundle sim was recorded in int8, not fp32"]


def test_a_field_added_to_manifests_keeps_a_bundles_digest():
    class Later(Manifest):
        temperature: float = 1.0

    manifest = bags.shipped_policy().manifest
    later = Later(**manifest.model_dump())
    assert BundleIdentity.of("sim", later, "") == BundleIdentity.of("sim", manifest, "")


def test_a_recording_given_by_its_metadata_keeps_its_name(recording, replayed, tmp_path):
    replayed(recording / "metadata.yaml", "--report", tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["episodes"][0]["name"] == recording.name


def test_a_bundle_that_does_not_repeat_its_recording_fails(recording, replayed, tmp_path):
    def alter(topic, message):
        if topic == layout.DECISION and (note := json.loads(message.data))["step"] == 3:
            message.data = json.dumps(note | {"action": "look_up"})
        return message

    result = replayed(rewritten(recording, tmp_path, alter), code=1)
    assert result["first_difference"] == 3
    assert "has no action 'look_up'" in result["warnings"][0]


def test_a_lost_frame_is_named_with_what_follows_from_it(recording, replayed, tmp_path):
    def drop(topic, message):
        return (
            None
            if topic == layout.frames_topic(1) and message.header.frame_id in ("step_4", "step_5")
            else message
        )

    result = replayed(rewritten(recording, tmp_path, drop), "--report", tmp_path / "gap.html")
    assert [step["step"] for step in result["steps"]] == [1, 2, 3, *range(6, 13)]
    assert "frames of these steps are lost: 4 to 5" in result["warnings"][0]
    assert "from step 6 on" in result["warnings"][1]


def test_a_lost_decision_is_made_again_from_its_frames(recording, replayed, tmp_path):
    def drop(topic, message):
        return None if topic == layout.DECISION and json.loads(message.data)["step"] == 4 else message

    result = replayed(rewritten(recording, tmp_path, drop))
    assert (len(result["steps"]), result["steps"][3]["taken"], result["agreement"]) == (12, None, 1)
    assert result["largest_probability_difference"] < 1e-4
    assert result["warnings"] == ["the decisions of these steps are lost: 4"]


def test_what_cannot_be_replayed_says_why(recording, refusal, tmp_path):
    assert "upgrade ring" in refusal(rewritten(recording, tmp_path / "a", with_header(format_version=3)))
    assert "give --policy" in refusal(
        rewritten(recording, tmp_path / "b", with_header(policy={"name": "/gone"}))
    )
    assert f"pick one: {recording.name}" in refusal(recording.parent)
    assert "--camera is only for" in refusal(recording, "--camera", "/a")
    assert "out of steps" in refusal(bags.record_search(tmp_path / "c", steps=0))


@pytest.mark.parametrize("text", ["</script><img src=x onerror=alert(1)>", "=HYPERLINK(1)\x1b[2J/../.."])
def test_a_hostile_goal_or_robot_stays_text(text, replayed, tmp_path):
    bag = bags.record_search(tmp_path / "bags", steps=1, goal=text, robot=text)
    assert bag.name.replace("-", "").replace("_", "").isalnum()
    page, table = tmp_path / "r.html", tmp_path / "r.csv"
    assert replayed(bag, "--goal", "mug", "--report", page, "--report", table)["recording"]["goal"] == text
    assert "<img src=x" not in page.read_text()
    assert not any(cell.startswith("=") for row in csv.reader(table.read_text().splitlines()) for cell in row)


def test_each_search_has_a_bag_and_a_refused_goal_has_none(tmp_path):
    recorder = bags.new_recorder(tmp_path)
    bags.search(recorder, 2, end=State.CANCELLED)
    recorder.note_status(Status(State.FAULT, 2, reason="an unknown goal"), 0)
    bags.search(recorder, 3, number=3)
    recorder.close(timeout_s=60)
    found = set()
    for bag in bags_in(tmp_path):
        with open_search(bag) as search:
            found.add((search.state, len(search.steps)))
    assert found == {("cancelled", 2), ("gave_up", 3)}


def test_a_disk_that_hangs_delays_no_step_and_fills_no_memory(tmp_path, monkeypatch):
    released, write = threading.Event(), BagWriter.write
    monkeypatch.setattr(BagWriter, "write", lambda *arguments: (released.wait(120), write(*arguments)))
    monkeypatch.setattr(tape, "_BACKLOG_BYTES", 30_000)
    recorder = bags.new_recorder(tmp_path)
    bags.search(recorder, 8)  # it would not return, if it waited
    assert "cannot keep up" in recorder.warnings[0]
    released.set()
    recorder.close(timeout_s=60)
    with open_search(*bags_in(tmp_path)) as search:
        assert 0 < len(search.steps) < 8
        assert "cannot keep up" in search.warnings[0]


def test_a_computer_with_no_thread_to_spare_searches_unrecorded(tmp_path, monkeypatch):
    recorder = bags.new_recorder(tmp_path)
    monkeypatch.setattr(threading.Thread, "start", Mock(side_effect=RuntimeError("can't start new thread")))
    bags.search(recorder, 1)
    bags.search(recorder, 1, number=2)
    recorder.close()
    assert "can't start new thread" in recorder.warnings[0]


def test_a_filling_disk_ends_the_recording_while_it_can_be_closed(tmp_path, monkeypatch, replayed):
    free_bytes = iter([10**9] * 3 + [10**6] * 9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**11, free=next(free_bytes)))
    bag = bags.record_search(tmp_path)
    assert (bag / "metadata.yaml").exists()
    result = replayed(bag)
    assert (len(result["steps"]), result["agreement"]) == (3, 1)
    assert result["warnings"] == ["the recording ended after step 3: the disk is nearly full"]


_CHILD = """
import os, resource, sys, time
from contextlib import suppress
from pathlib import Path
from recording import bags
from ring.errors import InputError
from ring.recording.search import open_search
folder = Path(sys.argv[1])
killed = bags.new_recorder(folder / "killed")
bags.search(killed, 5, end=None)
while True:  # until it has written them of its own accord
    with suppress(InputError, OSError, StopIteration), open_search(next(folder.glob("killed/*"))) as search:
        if len(search.steps) == 5:
            break
    time.sleep(0.05)
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
full = bags.new_recorder(folder / "full")
bags.search(full, 8, frame=lambda number: bags.picture(number, 200, 200))
full.close(60)
print(*full.warnings, flush=True)
os.kill(os.getpid(), 9)
"""


def test_a_failed_write_and_a_kill_both_keep_what_came_before(tmp_path, replayed):
    child = subprocess.run(
        [sys.executable, "-c", _CHILD, tmp_path],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        timeout=300,
    )
    assert child.returncode == -9, child.stderr
    assert b"ended early: File too large" in child.stdout
    for name, steps in (("killed", {5}), ("full", {2, 3})):
        result = replayed(*bags_in(tmp_path / name))
        assert len(result["steps"]) in steps
        assert result["agreement"] == 1
        assert "the rest of the search is lost" in " ".join(result["warnings"])


def test_record_dir_turns_recording_on_and_must_be_a_folder(tmp_path):
    def records(**typed):
        return Settings.from_arguments(dict.fromkeys(ARGUMENTS, "") | typed).record

    assert [records(), records(record_dir="x"), records(record="false", record_dir="x")] == [
        False,
        True,
        False,
    ]
    assert recordings_folder(str(tmp_path / "new" / "deep")) == tmp_path / "new" / "deep"
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file is not a folder"):
        recordings_folder(str(tmp_path / "file" / "below"))
