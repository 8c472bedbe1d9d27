import json
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import psutil
import pytest
from world.mjcf_scenes import LABELS, skip_unless_renderable, write_world

from ring.cli import main
from ring_sim.benchmark import benchmark_task


def demo(folder, *arguments):
    (folder / "ring").mkdir()  # as in a home folder with a checkout
    command = [Path(sys.executable).with_name("ring"), "demo", "--json", *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        output, progress = process.communicate(timeout=900)
    finally:
        process.kill()
    assert not [other for other in psutil.process_iter(["cwd"]) if other.info["cwd"] == str(folder)]
    assert output, progress
    report = json.loads(output)
    assert process.returncode == (0 if report["state"] == "done" and report["success"] is not False else 1)
    assert progress.count("\nstep ") == report["steps"]
    return report


def test_success_is_the_simulators_verdict_not_the_policys(tmp_path, bundle_that_always):
    task = benchmark_task("random", 1)
    assert not task.succeeded(task.start)
    report = demo(tmp_path, "--robot", "random", "--seed", "1", "--policy", bundle_that_always("done"))
    assert (report["state"], report["success"], report["steps"]) == ("done", False, 1)


def test_a_wall_blocks_steps_without_a_fault(tmp_path, bundle_that_always):
    report = demo(
        tmp_path, "--robot", "locobot", "--no-supervisor", "--policy", bundle_that_always("move_ahead")
    )
    assert (report["state"], report["collisions"]) == ("gave_up", 0)
    assert report["reason"].startswith("blocked 10 times in a row: an obstacle")


@pytest.mark.parametrize(("labels", "expected_success"), [(LABELS, False), (None, None)])
def test_demo_in_mjcf_world_is_scored_only_with_labels(
    tmp_path, bundle_that_always, labels, expected_success
):
    skip_unless_renderable(world_file := write_world(tmp_path, labels=labels))
    arguments = "--world", str(world_file), "--goal", "chair", "--no-supervisor"
    report = demo(tmp_path, *arguments, "--policy", bundle_that_always("done"))
    assert (report["state"], report["success"], report["steps"]) == ("done", expected_success, 1)


def test_a_room_is_a_goal_for_the_shipped_policy(tmp_path):
    report = demo(tmp_path, "--goal", "go to the bedroom", "--max-steps", "3")
    assert (report["goal"], report["state"], report["steps"]) == ("go to the bedroom", "gave_up", 3)


def test_the_shipped_policy_searches_and_is_filmed_and_its_recording_replays(tmp_path, capsys):
    report = demo(tmp_path, "--goal", "Find the couch!", "--max-steps", "25", "--record")
    assert report["goal"] == "find a sofa"
    assert report["state"] in ("done", "gave_up")
    frames = imageio_ffmpeg.read_frames(report["video"])
    next(frames)  # its metadata
    assert len(set(frames)) > report["steps"]

    assert main(["replay", report["recording"], "--json"]) == 0
    replay = json.loads(capsys.readouterr().out)
    assert (len(replay["steps"]), replay["agreement"]) == (report["steps"], 1)
    assert replay["largest_probability_difference"] < 1e-4
    assert replay["recording"]["state"] == report["state"]
    assert all(step["outcome"] for step in replay["steps"][:-1])
    assert replay["steps"][-1]["pose"]
