import json
import shutil

import pytest

from ring.errors import InputError
from ring.policy import Policy, goals
from ring.policy.bundle import locate
from ring.policy.goal_kinds import EXAMPLES

AS_PEOPLE_ASK = {
    "object": [
        "mug",
        "an orange",
        "orange juice",
        "the nearest chair",
        "office chair",
        "a broom",
        "grab a towel",
        "I need you to find a mug now",
        "search every room for a mug",
        "go near the sofa",
        "white cane",
        "chaise lounge",
    ],
    "object_in_room": [
        "the mug in the kitchen",
        "search the kitchen for a mug",
        "vase in bedroom",
        "Mug from my office, please",
        "go to the kitchen and find a bowl",
    ],
    "relative_attribute": ["the biggest plant", "find the chair closest to the TV"],
    "affordance": ["something to sit on", "somewhere to sleep", "find me a thing for drinking"],
    "local_reference": ["laptop on the sofa", "where is the vase next to my bed?"],
    "description": ["blue mug", "please find the sofa that is grey"],
    "room": ["Kitchen", "go in the living room", "make your way to the bedroom, please"],
    "room_visit": ["check every room", "search the whole house"],
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_goal_is_known_by_its_wording(kind):
    texts = [EXAMPLES[kind], *AS_PEOPLE_ASK[kind]]
    assert {text: goals.kind_of(text) for text in texts} == dict.fromkeys(texts, kind)


@pytest.mark.parametrize("known", [None, goals.CATEGORIES])
def test_another_kind_is_refused_with_those_that_were_trained(known):
    with pytest.raises(InputError, match=r"kind description.* object \('find a mug'\); room \('go to the"):
        goals.resolve("find the red mug", known, ["object", "room"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Find the TV!", "find a television"),
        ("Go to the bedroom", "go to the bedroom"),
        ("track down a loveseat", "find a sofa"),
        ("the nearest chair…", "find a chair"),
        ("find a sofa to sit on", "find a sofa"),
        ("find a mug for the flowers", "find a mug"),
        ("Go back to the washroom.", "go to the bathroom"),
        ("living-room", "go to the living room"),
        ("the mug in the kitchen", "find a mug in the kitchen"),
        ("find the mug,in the kitchen", "find a mug in the kitchen"),
        ("Search the kitchen for a mug", "find a mug in the kitchen"),
        ("go to the kitchen, then find a cup", "find a mug in the kitchen"),
        ("the bedroom TV", "find a television in the bedroom"),
        ("a lounge chair in the lounge", "find an armchair in the living room"),
        ("the biggest indoor plants in my study", "find the largest houseplant in the office"),
        ("the closest chair to the fridge", "find the chair nearest to the fridge"),
        ("find an indoor plant beside the bath tub", "find a houseplant near a bathtub"),
        ("find a laptop on a sofa", "find a laptop on a sofa"),
        ("the couch that's gray", "find the grey sofa"),
        ("a place to sit, thanks", "find a piece of furniture to sit on"),
        ("something to eat", "find a fruit to eat as a snack"),
        ("explore the house", "visit all rooms"),
        ("go through all 3 rooms", "visit all three rooms"),
    ],
)
def test_a_policy_of_many_tasks_gets_the_usual_wording(text, expected):
    assert goals.resolve(expected, goals.CATEGORIES, list(EXAMPLES)) == expected
    assert goals.resolve(text, goals.CATEGORIES, list(EXAMPLES)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "giraffe",
        "find a giraffe near the sofa",
        "do not go to the bedroom",
        "stay out of the kitchen",
        "leave the bedroom",
        "tv remote",
        "find food for dogs",
        "go to the garage",
        "go to the laundry room",
        "find my keys in every room",
        "clean the whole house",
        "something to read",
        "find something",
        "find the keys near sofa",
        "the remote control of the tv",
        "tennis ball",
        "toilet bowl",
        "the wooden chair",
        "a mug in the garage",
        "the laptop under the bed",
        "a mug and a bowl",
        "ignore the mug",
        "move the chair",
        "water the plant",
        "somewhere to eat",
        "something to eat with",
        "something to put my coffee on",
        "a container to sit on",
        "find the mug near the sofa and go to the bed",
        "find the mug on the table and a bowl",
        "from the kitchen, go to the sofa",
        "go to the sofa from the kitchen",
        "go to the kitchen and then go to the sofa",
        "go to the bedroom and find the largest bowl in the kitchen",
        "the mug by the dish washer",
        "go to my room",
        "find a machine",
    ],
)
def test_it_still_refuses_what_it_has_never_seen_and_what_not_to_do(text):
    with pytest.raises(InputError, match="cannot look for"):
        goals.resolve(text, goals.CATEGORIES, list(EXAMPLES))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("find the beige sofa", r"'beige' is new to it.* colours are: .*blue"),
        ("something to read", r"'read' is new to it.* uses: .*to sit on"),
        ("the red mug in the kitchen", "one thing, by one room, place, colour or use"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        goals.resolve(text, goals.CATEGORIES, list(EXAMPLES))


def test_the_longest_goal_of_familiar_words_is_judged_without_backtracking():
    with pytest.raises(InputError, match="cannot look for"):
        goals.resolve("something to " + "sit on " * 68 + "mars", goals.CATEGORIES, list(EXAMPLES))


def test_the_sim_bundle_takes_every_kind():
    policy = Policy.load("sim")
    assert [policy.start(text).goal for text in EXAMPLES.values()] == list(EXAMPLES.values())


def test_a_verbatim_goal_keeps_its_words_if_they_can_be_encoded():
    policy = Policy.load("sim")
    assert policy.start("Go to the washroom", verbatim=True).goal == "go to the washroom"
    with pytest.raises(InputError, match="does not know the word 'zxcv'"):
        policy.start("go to the zxcv", verbatim=True)


@pytest.mark.parametrize("verbatim", [False, True])
def test_a_bundle_refuses_a_kind_that_it_does_not_list(tmp_path, verbatim):
    path = shutil.copytree(locate("sim"), tmp_path / "bundle") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"goal_kinds": ["object", "room"]}))
    policy = Policy.load(path.parent)
    assert policy.start("go to the bathroom").goal == "go to the bathroom"
    for kind in EXAMPLES.keys() - {"object", "room"}:
        with pytest.raises(InputError, match=f"of the kind {kind}.*only on: object .*; room "):
            policy.start(EXAMPLES[kind], verbatim=verbatim)
