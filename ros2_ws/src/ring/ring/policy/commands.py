"""Detects text that must never become a search, whatever the policy: stop commands and negations."""

import re
import unicodedata

from ring.errors import InputError
from ring.policy.manner import FIND, GO, OPENING

MAX_GOAL_CHARACTERS = 500

_STOP_WORD = re.compile(
    r"\b(?:s+t+o+p+|estop|cancel(?:l?ed)?|halt|wait|abort|pause|freeze|quit|whoa|enough|never ?mind"
    r"|hold (?:it|up)$|(?:hold|hang) on"
    r"|(?:hold|stand|stay|keep) still|stay(?: there| here| put)?$|(?:dont|do not) move)\b"
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nowhere|neither|nor|without|except|excluding|avoid|ignore|cannot"
    r"|(?:do|does|did|is|are|ca|wo|must|should)nt|(?:any|every)(?:thing|where) but|(?:other|rather) than"
    r"|instead of|(?<!f[au]rthest )away from)\b"
)
# "I want to stop" and "come to a halt" begin like requests, and are not.
_SEARCH_REQUEST = re.compile(rf"(?:{OPENING} )*(?!i |come )(?:{FIND}|{GO}) ")
_CLAUSE_SEPARATOR = re.compile(r"[,.;:!?…—]")


def is_stop_command(text: str) -> bool:
    """True for a stop word anywhere in `text`, except inside the noun of 'find a stop sign'."""
    tokens = _normalize_text(text)
    if not _SEARCH_REQUEST.match(tokens) or _NEGATION.search(tokens):
        return bool(_STOP_WORD.search(tokens))
    later_clauses = _CLAUSE_SEPARATOR.split(text[:MAX_GOAL_CHARACTERS])[1:]
    ends_with_stop = any(match.end() == len(tokens) for match in _STOP_WORD.finditer(tokens))
    return (ends_with_stop and not tokens.endswith(("door stop", "bus stop"))) or any(
        _STOP_WORD.match(_normalize_text(clause)) for clause in later_clauses
    )


def validate_goal(text: str) -> None:
    """Raise InputError for a stop command or a negation. A policy would search for what is negated."""
    if len(text) > MAX_GOAL_CHARACTERS:
        raise InputError(f"The goal has {len(text)} characters; the limit is {MAX_GOAL_CHARACTERS}.")
    if is_stop_command(text):
        raise InputError(f"{text!r} is a stop command, not a goal. To name an object, begin with 'find'.")
    if match := _NEGATION.search(_normalize_text(text)):
        raise InputError(
            f"A policy cannot look for {text!r}: {match[0]!r} is a negation. Name only what to find."
        )


def _normalize_text(text: str) -> str:
    """Lower-case tokens without apostrophes. Other punctuation separates tokens."""
    text = re.sub("['`\u2018\u2019\u02bc\u00b4]", "", text[:MAX_GOAL_CHARACTERS])
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))
