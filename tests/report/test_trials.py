import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from report.studies import FORMULA, record

from ring.cli import main
from ring.mission.status import State

STEERING = "\x1b[2Jmug"
TABLE = """bag,success,collisions,shortest_steps
found,yes,1,2
wrong_stop,no,0,
gave_up,yes,0,2
slow,yes,3,2
day2/killed,yes,0,3
"""


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    (folder / "day2").mkdir()
    record(folder / "found", 4)
    record(folder / "wrong_stop", 3, goal=FORMULA)
    record(folder / "gave_up", 5, State.GAVE_UP, goal=STEERING)
    record(folder / "slow", 6, robot="stretch")
    record(folder / "day2" / "killed", 2, None, robot="stretch")
    record(folder / "practice", 2, digest="cd" * 32, sim=True, dry_run=True)
    return folder


def trials(capsys, bags, tmp_path, table, *options):
    (tmp_path / "verdicts.csv").write_text(table)
    code = main(["trials", str(bags), str(tmp_path / "verdicts.csv"), *map(str, options)])
    output = capsys.readouterr()
    return code, output.out, output.err


def test_success_takes_the_verdict_and_done_in_time(capsys, bags, tmp_path):
    code, out, _ = trials(
        capsys, bags, tmp_path, TABLE, "--max-steps", 5, "--json", "--report", tmp_path / "r.json"
    )
    result = json.loads(out)
    assert code == 0
    assert [outcome["success"] for outcome in result["outcomes"]] == [True, False, False, False, True]
    expected = {"success": 0.4, "sel": 0.3, "sc": 0.3, "collision_rate": 0.2, "safe_episodes": 0.6}
    assert {name: result[name] for name in expected} == expected
    assert all(
        result[f"{name}_interval"][0] < value < result[f"{name}_interval"][1]
        for name, value in expected.items()
    )
    assert {robot: scores["success"] for robot, scores in result["by_robot"].items()} == {
        "go1": 1 / 3,
        "stretch": 0.5,
    }
    assert result["by_goal"]["mug"]["episodes"] == 3
    for warning in ("verdict: practice", "gave_up, without done", "more than 5 steps", "verdict alone"):
        assert warning in " ".join(result["warnings"])

    (trace,) = json.loads((tmp_path / "r.json").read_text())["episodes"][0]["traces"]
    assert trace["note"] == [None, "blocked: a chair", None, None]
    assert (trace["time_s"], trace["decision_ms"]) == ([0, 1, 2, 3], [250] * 4)


def test_policies_and_simulated_robots_are_kept_apart_and_goals_stay_text(capsys, bags, tmp_path):
    table = "bag,success,collisions\nfound,1,0\ngave_up,0,0\npractice,0,0\n"
    _, out, _ = trials(capsys, bags, tmp_path, table)
    for text in ("official (abababab)", "official (cdcdcdcd)", "go1 (simulated)", "dry run", "\\x1b[2Jmug"):
        assert text in out
    assert "\x1b" not in out


def test_a_blank_table_can_be_filled_in_and_never_overwrites(capsys, bags, tmp_path):
    table = tmp_path / "blank.csv"
    assert main(["trials", str(bags), str(table), "--blank"]) == 0
    blank = table.read_text(encoding="utf-8")
    assert "'=HYPERLINK" in blank
    assert main(["trials", str(bags), str(table)]) == 2
    assert main(["trials", str(bags), str(table), "--blank"]) == 2
    capsys.readouterr()
    _, out, _ = trials(capsys, bags, tmp_path, blank.replace(",,,,", ",no,0,,"), "--json")
    assert (json.loads(out)["episodes"], json.loads(out)["success"]) == (6, 0)


def test_a_blank_table_of_an_untidy_disk_has_every_sound_recording(capsys, bags, tmp_path, monkeypatch):
    disk, listing = tmp_path / "disk", Path.iterdir
    for name in ("day", "lost+found"):
        (disk / name).mkdir(parents=True)
    for name in ("found", "slow"):
        shutil.copy(*(bags / name).glob("*.mcap"), disk / "day" / f"{name}_0.mcap")
    (disk / "unstarted.mcap").touch()

    def iterdir(folder):  # root may list anything
        if folder.name == "lost+found":
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert main(["trials", str(disk), str(tmp_path / "blank.csv"), "--blank"]) == 0
    assert "unstarted.mcap has no row" in capsys.readouterr().out
    rows = (tmp_path / "blank.csv").read_text(encoding="utf-8").splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["day/found_0.mcap", "day/slow_0.mcap"]


def test_more_collisions_than_steps_are_pointed_out(capsys, bags, tmp_path):
    assert "5 collisions in 4 steps" in trials(capsys, bags, tmp_path, "bag,success,collisions\nfound,1,5")[1]


def test_a_report_never_overwrites_the_verdicts(capsys, bags, tmp_path):
    code, _, error = trials(capsys, bags, tmp_path, TABLE, "--report", tmp_path / "verdicts.csv")
    assert (code, (tmp_path / "verdicts.csv").read_text()) == (2, TABLE)
    assert "overwrite" in error


def test_a_folder_without_our_bags_is_refused(capsys, tmp_path):
    assert "holds no bags" in trials(capsys, tmp_path, tmp_path, TABLE)[2]
    (tmp_path / "found.mcap").write_text("not a bag")
    code, _, error = trials(capsys, tmp_path, tmp_path, "bag,success,collisions\nfound,1,0\n")
    assert code == 2
    assert "found.mcap" in error


def test_it_needs_no_ros_simulator_or_model(bags, tmp_path):
    (tmp_path / "verdicts.csv").write_text(TABLE)
    absent = "import sys; sys.modules.update(dict.fromkeys(['rclpy', 'torch', 'numba', 'onnxruntime']))"
    code = f"{absent}; from ring.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "trials", bags, "verdicts.csv", "--report", "new/r.html"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    assert "Trials in bags" in (tmp_path / "new" / "r.html").read_text(encoding="utf-8")


def test_entries_that_are_not_bags_are_named(capsys, tmp_path):
    (tmp_path / "bags" / "week" / "day").mkdir(parents=True)
    record(tmp_path / "bags" / "found", 2)
    record(tmp_path / "bags" / "week" / "day" / "too_deep", 2)
    for name in ("run.zip", "report.html"):
        (tmp_path / "bags" / name).touch()
    _, output, _ = trials(
        capsys, tmp_path / "bags", tmp_path, "bag,success,collisions\nfound,yes,0", "--json"
    )
    assert f"skipped in {tmp_path / 'bags'}, not a bag: run.zip, week" in json.loads(output)["warnings"]
