"""A goal as a sentence, and back."""

import functools
import re
import string
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import yaml

from ring.policy import goals
from ring_sim.task import Goal
from ring_sim.tasks import kind_named

_VERBS = (("find", "find"), ("go", "go to"))


def plain(goal: Goal) -> str:
    """As the benchmark asks for it."""
    return _filled(kind_named(goal.kind).templates.trained[0], goal, str)


def bare(goal: Goal) -> str:
    """The category, without the rest of the sentence."""
    return _filled(kind_named(goal.kind).templates.bare, goal, str)


def varied(goal: Goal, rng: Random) -> str:
    """As training asks for it: half of the words are the plain ones."""
    template = rng.choice(kind_named(goal.kind).templates.trained)
    return _filled(template, goal, lambda word: rng.choice([word, rng.choice(_trained(word))]))


def held_out(goal: Goal, rng: Random) -> str:
    """With a verb that training never meets, and such words in every slot that has any."""
    template = rng.choice(kind_named(goal.kind).templates.held_out)
    return _filled(template, goal, lambda word: rng.choice(_held_out(word) or [word]))


def is_asked_for(goal: Goal, text: str) -> bool:
    """Whether `text`, a goal of the same kind, has each slot that every wording of `goal` has."""
    templates, text = kind_named(goal.kind).templates, goals.clean(text)
    if text == bare(goal):
        return True
    needed = set.intersection(*(_slots_of(template) for template in templates.trained))
    mentions = {
        slot: re.search(rf"\b({'|'.join((*_trained(word), *_held_out(word)))})s?\b", text)
        for slot, word in goal.slots
        if slot in needed
    }
    starts = {slot: found.start() for slot, found in mentions.items() if found}
    # A mug near a vase is not a vase near a mug.
    is_in_order = all(starts.get("thing", 0) <= start for slot, start in starts.items() if slot == "relation")
    return len(starts) == len(mentions) and is_in_order


def _filled(template: str, goal: Goal, reword: Callable[[str], str]) -> str:
    """A slot that the goal lacks is left out."""
    words = defaultdict(str, {slot: reword(word) for slot, word in (*_VERBS, *goal.slots)})
    text = goals.clean(template.format_map(words))
    return re.sub(r"\ba (\w+)", lambda found: goals.with_article(found[1]), text)


def _slots_of(template: str) -> set[str]:
    return {name for _, name, _, _ in string.Formatter().parse(template) if name}


def _trained(word: str) -> Sequence[str]:
    return (word, *goals.SYNONYMS.get(word, ()), *_other_words().get(word, [[], []])[0])


def _held_out(word: str) -> Sequence[str]:
    return _other_words().get(word, [[], []])[1]


@functools.cache
def _other_words() -> dict[str, list[list[str]]]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
