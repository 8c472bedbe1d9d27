import json

import pytest

from ring.cli import main
from ring_sim import evaluation

BOWL_EPISODE = ["--split", "validation", "--robot", "locobot", "--first", "4", "--episodes", "1"]


def run_eval(capsys, *options):
    assert main(["sim", "eval", "--json", "--workers", "1", *BOWL_EPISODE, *options]) == 0
    return json.loads(capsys.readouterr().out)


def test_frontier_with_ground_truth_reports_accurate_position(capsys):
    fields = run_eval(capsys, "--policy", "frontier", "--detector", "ground-truth")
    assert (fields["success"], fields["wrong_done"], fields["accurate_positions"]) == (1, 0, 1)
    assert fields["outcomes"][0]["policy_steps"] == 0


def test_policy_drives_under_supervisor_without_detector(capsys):
    (outcome,) = run_eval(capsys, "--supervisor")["outcomes"]
    assert outcome["policy_steps"] > 0 and outcome["position_error_m"] is None


def test_resume_skips_saved_episodes_of_same_agent_only(capsys, tmp_path, monkeypatch):
    options = "--resume", str(tmp_path), "--policy"
    expected = run_eval(capsys, *options, "expert")
    assert run_eval(capsys, *options, "random") != expected
    monkeypatch.setattr(evaluation, "_run", lambda *arguments: pytest.fail("the episode ran again"))
    assert run_eval(capsys, *options, "expert") == expected


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--policy", "frontier"], "add --detector"),
        (["--supervisor", "--control", "black-images"], "without the supervisor"),
        (["--supervisor", "--robot", "random"], "needs a robot's sensors"),
        (["--resume", "saved", "--report", "report.html"], "cannot be combined"),
    ],
)
def test_conflicting_options_exit_with_2(capsys, tmp_path, monkeypatch, options, expected_message):
    monkeypatch.chdir(tmp_path)
    assert main(["sim", "eval", "--episodes", "1", *options]) == 2
    assert expected_message in capsys.readouterr().err
