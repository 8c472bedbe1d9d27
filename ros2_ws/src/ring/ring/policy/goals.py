"""From what a person typed to the sentence that a policy is given."""

import functools
import html
import re
import string
from collections.abc import Sequence

from ring.errors import InputError
from ring.policy import familiar_words, goal_kinds
from ring.policy.commands import MAX_GOAL_CHARACTERS as MAX_GOAL_CHARACTERS
from ring.policy.commands import validate_goal
from ring.policy.familiar import Grammar, Names
from ring.policy.goal_kinds import PLACE, THE
from ring.policy.manner import CLOSING, DETERMINER, FIND, GO, OPENING

# The benchmark's categories, each with other names for the same thing.
SYNONYMS = {
    "alarm clock": ("alarmclock",),
    "apple": (),
    "basketball": ("basket ball",),
    "bed": (),
    "bowl": (),
    "chair": (),
    "garbage can": (
        *("trash can", "trashcan", "trash bin", "garbage bin", "garbagecan", "rubbish bin"),
        *("waste bin", "wastebasket", "dustbin", "ashcan", "bin"),
    ),
    "houseplant": ("house plant", "potted plant", "pot plant", "plant"),
    "laptop": ("laptop computer",),
    "mug": ("coffee mug", "coffee cup", "cup"),
    "sofa": ("couch", "settee"),
    "spray bottle": ("spraybottle", "atomizer"),
    "television": ("tv", "tv set", "television set", "telly"),
    "toilet": (),
    "vase": ("flower vase",),
}
CATEGORIES = tuple(SYNONYMS)

_REQUEST = re.compile(
    rf"(?:{OPENING}\b ?)*(?:(?P<verb>{FIND}|{GO})\b ?)?(?:(?P<determiner>{DETERMINER})\b ?)?"
    rf"(?P<thing>.*?)(?: ?\b{CLOSING})*"
)
# Words that open a sentence of another shape, which "find a" must not be put before.
_NOT_A_NOUN = re.compile(
    r"(?:go|do|dont|never|not|stop|avoid|visit|search|navigate|look|walk|drive|move|turn|bring|fetch|get"
    r"|i|you|it|is|what|where|which|in|\w+ me)\b"
)
# A verb of any other wording, as in "track down the mug". "Mug on the table" has none.
_OTHER_VERB = re.compile(
    rf"(?:(?!(?:{PLACE}|nearest|closest)\b)\w+ ){{1,4}}?"
    rf"(?:(?:{THE}|some|any) |(?=(?:something|anything|all|every|each)\b))"
)
_AFTER_A_NOUN = rf"$| (?:{PLACE}|that|which|nearest|closest|f[au]rthest|{CLOSING})\b"
_VOWEL_SOUND = re.compile(r"(?!uni(?![dmn])|us[beu]|ut[ei]|uku|uri|eu|ewe|one\b)[aeiou]|hour|heir|hono")
_PUNCTUATION = str.maketrans("_", " ", string.punctuation.replace("_", ""))


def clean(text: str) -> str:
    """Text as SigLIP was trained on it: repaired, lower case, without ASCII punctuation."""
    if not (text.isascii() and text.isprintable()):  # ftfy is slow to import, and has nothing to mend here
        import ftfy

        text = ftfy.fix_text(text)
    return " ".join(html.unescape(html.unescape(text)).translate(_PUNCTUATION).lower().split())


def with_article(thing: str) -> str:
    return f"{'an' if _VOWEL_SOUND.match(thing) else 'a'} {thing}"


def sentence(thing: str) -> str:
    """'apple' gives 'find an apple'."""
    return f"find {with_article(thing)}"


def kind_of(text: str) -> str:
    """One of `goal_kinds.EXAMPLES`."""
    kind = goal_kinds.kind_of(_thing(text))
    is_a_name = kind == "description" and not subject(text, CATEGORIES)  # as "brown sugar" is
    return "object" if is_a_name else kind


def category(text: str, known: Sequence[str] = CATEGORIES) -> str:
    """The one of `known` that `text` asks for: 'Find the TV!' gives 'television'.

    Every word must be accounted for, so a qualified or negated goal is refused rather than simplified.
    """
    thing = _parse(text)["thing"]
    names = {synonym: name for name in known for synonym in SYNONYMS.get(name, ())}
    names |= {clean(name): name for name in known}
    for singular in (thing, thing.removesuffix("s"), re.sub(r"(?<=[hsx])es$", "", thing)):
        if singular in names:
            return names[singular]
    raise InputError(f"This policy cannot look for {text!r}. It knows only: {', '.join(known)}.")


def resolve(text: str, known: Sequence[str] | None, kinds: Sequence[str] = ("object",)) -> str:
    """The sentence to encode for a policy that was trained on these `kinds` of goal.

    It knows only the `known` categories, or any if None. With categories, each goal has one wording.
    """
    validate_goal(text)
    validate_goal(_parse(text).string)  # cleaning can produce a negation, as from 'don&#39;t'
    if known is None or len(kinds) == 1:
        require_kind(text, kinds)
        return _as_sentence(text) if known is None else sentence(clean(category(text, known)))
    grammar, request = _grammar(tuple(known)), _parse(text).string
    usual = grammar.reword(request)
    require_kind(usual or text, kinds)
    if usual:
        return re.sub(r"\ba (\w+)", lambda found: with_article(found[1]), usual)
    word, kind = grammar.unknown_word(request), kind_of(text)
    cause = f"{word!r} is new to it" if word else "it finds one thing, by one room, place, colour or use"
    raise InputError(
        f"This policy cannot look for {text!r}: {cause}. It knows only{_known_of(kind, known)}. "
        f"Ask as in {goal_kinds.EXAMPLES[kind]!r}."
    )


def require_kind(text: str, kinds: Sequence[str]) -> None:
    if (kind := kind_of(text)) not in kinds:
        trained = "; ".join(f"{name} ('{goal_kinds.EXAMPLES.get(name, '…')}')" for name in kinds)
        raise InputError(
            f"{text!r} is a goal of the kind {kind}. This policy was trained only on: {trained}."
        )


def _known_of(kind: str, things: Sequence[str]) -> str:
    """For an error: the words that matter in this kind of goal."""
    if kind == "affordance":
        return f" these uses: {', '.join(use for uses in familiar_words.USES.values() for use in uses)}"
    heading, names = {
        "description": ("colours", familiar_words.COLOURS),
        "local_reference": ("other places", familiar_words.LANDMARKS),
    }.get(kind, ("rooms", familiar_words.ROOMS))
    return f": {', '.join(things)}. Its {heading} are: {', '.join(names)}"


@functools.cache
def _grammar(known: tuple[str, ...]) -> Grammar:
    return Grammar(*(table for name in known for table in _names_of(name)))


def _names_of(name: str) -> list[dict[str, str]]:
    others = ", ".join((*SYNONYMS.get(name, ()), familiar_words.THINGS.get(name, "")))
    return [{clean(name): others}, familiar_words.CHAIRS if name == "chair" else {}]


def _as_sentence(text: str) -> str:
    request = _parse(text)
    if request["determiner"] and not request["verb"]:
        return f"find {request['determiner']} {request['thing']}"
    if not request["verb"] and re.match(r"(?:some|any)(?:thing|where)\b", request["thing"]):
        return f"find {request['thing']}"
    if request["verb"] or _NOT_A_NOUN.match(request["thing"]) or _OTHER_VERB.match(request["thing"]):
        return request.string
    return sentence(request["thing"])


def subject(text: str, known: Sequence[str]) -> str | None:
    """The one of `known` that a goal of any kind asks for: the first that it mentions, if any."""
    if goal_kinds.kind_of(_thing(text)) in ("affordance", "room", "room_visit"):
        return None
    head = re.split(rf"(?<=\w) {PLACE} {THE} ", clean(text))[0]
    mentions = (
        (found.start(), -len(noun), name)
        for name in known
        for noun in Names(*_names_of(name)).usual
        if (found := re.search(rf"\b{re.escape(noun)}(?={_AFTER_A_NOUN})", head))
    )
    return min(mentions, default=(0, 0, None))[2]


def get_noun_phrase(text: str, kinds: Sequence[str] = ("object",)) -> str:
    """Return what an object goal asks for: 'Find the coffee table!' gives 'coffee table'."""
    require_kind(text, kinds)
    return _thing(text)


def _thing(text: str) -> str:
    """Without the verb and the article that open it."""
    request = _parse(text)
    verb = not (request["verb"] or request["determiner"]) and _OTHER_VERB.match(request["thing"])
    return request["thing"][verb.end() if verb else 0 :]


def _parse(text: str) -> re.Match[str]:
    if len(text) > MAX_GOAL_CHARACTERS:
        raise InputError(f"The goal has {len(text)} characters; the limit is {MAX_GOAL_CHARACTERS}.")
    # `clean` would join the words on either side of a comma, and it keeps punctuation that is not ASCII.
    words = re.findall(r"[^\s…—\N{EN DASH}]+", clean(text.replace(",", " ")))
    request = _REQUEST.fullmatch(" ".join(words))
    if request is None or not any(character.isalnum() for character in request["thing"]):
        raise InputError(f"The goal {text!r} names nothing to find. Try 'find a mug'.")
    return request
