import pytest

from ring.errors import InputError
from ring.policy import goal_kinds, goals


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("don&#39;t find the mug", "negation"),
        ("donâ€™t find the mug", "negation"),
        ("n.ot the mug", "negation"),
        ("s.t.o.p.", "stop command"),
    ],
)
def test_resolve_rejects_a_stop_or_negation_that_cleaning_produces(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        goals.resolve(text, None, tuple(goal_kinds.EXAMPLES))
