import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ring.cli import main
from ring.errors import InputError
from ring.stack.settings import ARGUMENTS, Settings, refuse_misspellings


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)


def test_help_lists_the_commands_without_importing_them():
    result = python("import sys; sys.modules['numpy'] = None; from ring.cli import main; main(['--help'])")
    assert result.returncode == 0
    assert "Send a goal" in result.stdout


@pytest.mark.parametrize(
    ("module", "command", "extra"),
    [("rclpy", ["goal", "mug"], "ros"), ("rclpy", ["up", "go1"], "ros"), ("numba", ["demo"], "sim")],
)
def test_a_missing_extra_is_named(module, command, extra):
    result = python(
        f"import sys; sys.modules['{module}'] = None; from ring.cli import main; exit(main({command}))"
    )
    assert result.returncode == 2
    assert f"'{extra}' extra" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["fly"], "invalid choice"),
        (["up"], "name a robot"),
        (["up", "roomba"], "locobot_kobuki"),
        (["up", "go1"], "ring export official"),
        (["up", "go1", "--config", "absent.yaml"], "absent.yaml"),
        (["up", "go1", "--max_steps", "0"], "max_steps"),
        (["up", "go1", "--namespace", "my robot"], "namespace"),
        (["up", "go1", "--policy-device", "gpu"], "auto, cpu, cuda"),
        (["goal", " "], "not readable"),
        (["demo", "--goal", "giraffe", "--json"], "It knows only"),
        (["demo", "--seed", "-1"], "--seed"),
        (["demo", "--policy", "absent"], "not a policy bundle"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(capsys, monkeypatch, tmp_path, arguments, named):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert main(arguments) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert named in output.err


def test_the_step_budget_fits_the_policys_memory():
    assert [Settings().step_budget(600), Settings(sim=True).step_budget(600), Settings().step_budget(50)] == [
        300,
        600,
        50,
    ]
    with pytest.raises(InputError, match="remembers only 50"):
        Settings(max_steps=51).step_budget(50)


def test_a_tour_gets_more_steps_unless_the_owner_set_a_limit():
    assert Settings().step_budget(1000, "room_visit") == 1000
    assert Settings().step_budget(600, "room_visit") == 600
    assert Settings(max_steps=40).step_budget(1000, "room_visit") == 40


def test_a_doubtful_flag_is_refused_not_taken_for_false():
    with pytest.raises(InputError, match="dry_run"):
        Settings.from_arguments(dict.fromkeys(ARGUMENTS, "") | {"dry_run": "ture"})


@pytest.mark.parametrize(
    ("typo", "named"),
    [
        ("dryrun", "did you mean 'dry_run'"),
        ("dry-run", "did you mean 'dry_run'"),
        ("Sim", "did you mean 'sim'"),
        ("max_step", "did you mean 'max_steps'"),
        ("use_sim", "there are: robot"),
        ("simulation", "there are: robot"),
        ("config_file", "there are: robot"),
    ],
)
def test_a_misspelt_launch_argument_is_refused(typo, named):
    with pytest.raises(InputError, match=f"no launch argument '{typo}'; {named}"):
        refuse_misspellings(
            ["use_sim_time:=true", "rviz:=false", *(f"{name}:=" for name in ARGUMENTS), f"{typo}:=1"]
        )


@given(st.sampled_from(sorted(ARGUMENTS)), st.text())
def test_any_argument_reaches_the_nodes_unchanged_or_is_refused_by_name(name, text):
    try:
        settings = Settings.from_arguments(dict.fromkeys(ARGUMENTS, "") | {name: text})
    except InputError as error:
        assert name in str(error)
    else:
        assert Settings.from_json(settings.to_json()) == settings


def parse_settings(**arguments):
    return Settings.from_arguments(dict.fromkeys(ARGUMENTS, "") | arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "default"),
        ({"sim": "true"}, "none"),
        ({"sim": "true", "world": "scene.xml"}, "default"),
        ({"sim": "true", "detector": "models/mine"}, "models/mine"),
        ({"supervisor": "false"}, "none"),
    ],
)
def test_detector_default_depends_on_world_and_supervisor(arguments, expected):
    assert parse_settings(**arguments).resolved_detector == expected


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"world": "scene.xml"}, "requires the simulator"),
        ({"policy": "frontier", "supervisor": "false"}, "requires the supervisor"),
        ({"detector": "default", "supervisor": "false"}, "requires the supervisor"),
    ],
)
def test_settings_reject_conflicting_arguments(arguments, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_settings(**arguments)


def test_step_budget_is_300_in_mjcf_world_and_unbounded_without_bundle():
    assert parse_settings(sim="true", world="scene.xml").step_budget(600) == 300
    assert parse_settings(policy="frontier", max_steps="5000").step_budget(None) == 5000
