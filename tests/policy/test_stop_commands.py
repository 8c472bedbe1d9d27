import pytest

from ring.errors import InputError
from ring.policy import commands, goals
from ring.policy.goal_kinds import EXAMPLES

STOP_COMMANDS = [
    *("stop", "cancel", "halt", "wait", "STOP!!", "stoppp", "please stop", "Robot, stop.", "no, wait"),
    *("e-stop", "cancel the search", "stop looking for the mug", "wait a moment", "hold on", "don't move"),
    *("I want you to stop", "I need to stop", "come to a halt", "the robot must stop", "\uff33\uff34OP"),
    "find a mug... no, stop",
]
NEGATIONS = [
    *("do not find a mug", "Don\u2019t go to the kitchen", "not the sofa", "find anything but a mug"),
    *("never mug", "find a chair without arms", "avoid the bed", "find a mug, not a bowl", "no"),
]
GOALS = ["find a stop sign", "please locate the door stop", "stopwatch", "freezer", "notebook", "knot"]


@pytest.mark.parametrize("text", [*STOP_COMMANDS, *NEGATIONS])
@pytest.mark.parametrize("known", [None, goals.CATEGORIES])
def test_resolve_rejects_stop_commands_and_negations(text, known):
    assert commands.is_stop_command(text) == (text in STOP_COMMANDS)
    with pytest.raises(InputError, match="stop command" if text in STOP_COMMANDS else "negation"):
        goals.resolve(text, known, list(EXAMPLES))


@pytest.mark.parametrize("text", [*GOALS, *EXAMPLES.values()])
def test_resolve_accepts_goals_that_only_resemble_commands(text):
    assert not commands.is_stop_command(text)
    assert goals.resolve(text, None, list(EXAMPLES)).endswith(text)
