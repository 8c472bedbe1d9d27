import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ring.errors import InputError
from ring.policy import goals
from ring.policy.goal_kinds import EXAMPLES
from ring.policy.tokenizer import WordTokenizer

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Find the TV!", "find a television"),
        ("couch", "find a sofa"),
        ("couches", "find a sofa"),
        ("trash can", "find a garbage can"),
        ("please go to a mug", "find a mug"),
        ("Could you find me some apples, please?", "find an apple"),
        ("apple", "find an apple"),
        ("vases", "find a vase"),
        ("search for an alarm_clock", "find an alarm clock"),
        ("Go to a HOUSE-plant, please!", "find a houseplant"),
        ("  where’s my\tlaptop\n", "find a laptop"),
        ("go and find the spray bottle for me", "find a spray bottle"),
    ],
)
def test_wordings_of_a_known_goal(text, expected):
    assert goals.resolve(text, goals.CATEGORIES) == expected


@pytest.mark.parametrize(
    "text",
    [
        "find a giraffe",
        "find a giraffe near the sofa",
        "do not find a mug",
        "find a mug or a bowl",
        "the red chair",
        "tv stand",
        "go to the bedroom",
        "find two mugs",
        "muges",
    ],
)
def test_anything_more_than_a_known_goal_is_refused_with_the_list(text):
    with pytest.raises(InputError, match=r"alarm clock, apple, .*, vase"):
        goals.category(text)


def test_a_synonym_counts_only_for_goals_that_the_policy_knows():
    with pytest.raises(InputError, match=r"only: mug\."):
        goals.category("couch", ["mug"])
    assert goals.category("cup", ["mug", "cup"]) == "cup"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("giraffe", "find a giraffe"),
        ("Umbrella.", "find an umbrella"),
        ("unicycle", "find a unicycle"),
        ("hourglass", "find an hourglass"),
        ("anchor", "find an anchor"),
        ("the red armchair", "find the red armchair"),
        ("mug on the table", "find a mug on the table"),
        ("Go to the bedroom", "go to the bedroom"),
        ("find a stop sign", "find a stop sign"),
        ("grab a towel", "grab a towel"),
        ("find a bowl &amp; a cafÃ©", "find a bowl a café"),
    ],
)
def test_free_text_is_kept_and_a_bare_noun_gains_a_verb(text, expected):
    assert goals.resolve(text, None, list(EXAMPLES)) == expected


@pytest.mark.parametrize("known", [None, goals.CATEGORIES])
@pytest.mark.parametrize("text", ["", "  ", "?!", "find", "please find a", "…"])
def test_a_goal_must_name_something(text, known):
    with pytest.raises(InputError, match="nothing to find"):
        goals.resolve(text, known)


def test_length_is_limited():
    assert goals.category("mug".ljust(goals.MAX_GOAL_CHARACTERS)) == "mug"
    with pytest.raises(InputError, match="limit is 500"):
        goals.category("mug".ljust(goals.MAX_GOAL_CHARACTERS + 1))


@seeded
@given(
    st.sampled_from([(name, word) for name, words in goals.SYNONYMS.items() for word in (name, *words)]),
    st.sampled_from(["{}", "find a {}", "Please locate the {}.", "navigate to my {}, please"]),
    st.sampled_from([str.lower, str.upper, str.title]),
)
def test_every_synonym_names_its_category(pair, template, case):
    name, word = pair
    assert goals.category(case(template.format(word))) == name


@seeded
@given(st.sampled_from(goals.CATEGORIES), st.sampled_from(["not", "no", "near", "red", "toy", "2", "ü"]))
def test_no_extra_word_is_dropped(name, extra):
    for text in (f"{extra} find a {name}", f"find a {extra} {name}", f"find a {name} {extra}"):
        with pytest.raises(InputError):
            goals.category(text)


@seeded
@given(
    st.lists(st.sampled_from(["find", "a", "the", "please", "mug", "go", "to"]) | st.text(max_size=5)),
    st.sampled_from([None, goals.CATEGORIES]),
)
def test_any_text_is_refused_or_gives_a_goal_that_resolves_to_itself(words, known):
    goal = "find a mug"
    with contextlib.suppress(InputError):
        goal = goals.resolve(" ".join(words), known)
    assert goals.resolve(goal, known) == goal


@seeded
@given(st.sampled_from(list(EXAMPLES.values())), st.integers(0, 10), st.sampled_from(["keys", "or"]))
def test_no_extra_word_is_dropped_from_a_longer_goal(text, place, extra):
    words = text.split()
    words.insert(place, extra)
    with pytest.raises(InputError, match=f"'{extra}' is new to it"):
        goals.resolve(" ".join(words), goals.CATEGORIES, list(EXAMPLES))


def test_word_tokenizer():
    tokenizer = WordTokenizer(b"a\nfind\nmug\n", 4)
    assert tokenizer.encode("Find a mug.") == [2, 1, 3, 0]
    assert tokenizer.fits("find a a mug")
    assert not tokenizer.fits("find a a a mug")
    with pytest.raises(InputError, match="giraffe"):
        tokenizer.encode("find a giraffe")
