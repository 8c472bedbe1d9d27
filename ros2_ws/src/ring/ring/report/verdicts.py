"""The operator's table: for each bag, whether the robot found its goal and how often it hit something."""

import re
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ring.errors import InputError
from ring.report.model import MAX_RUNS
from ring.report.spreadsheet import Row, read_table

REQUIRED, OPTIONAL = ("bag", "success", "collisions"), ("shortest_steps",)

# A spreadsheet saves TRUE and FALSE in its own language. "x" is absent: it ticks a box as often as it denies.
_YES = (
    "1 yes y true t success succeeded pass passed found ok ✓ ✔ ✅ "
    "ja oui sí si wahr vrai verdadero verdadeiro vero waar"
)
_NO = "0 no n false f failure fail failed miss missed ✗ ✘ ❌ nein non falsch faux falso onwaar"
_NOTHING = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "?")
_TOTALS = ("", "total", "totals", "sum", "mean", "average")
# Three decimals need an exponent: 1.000 may be one or a thousand.
_NUMBER = re.compile(r"\+?[0-9]{1,6}(?:[.,]00?|(?:[.,][0-9]{1,20})?[eE][-+]?[0-9]{1,3})?")
_MAX_COUNT = 999_999


class Verdict(NamedTuple):
    success: bool
    collisions: int
    shortest_steps: int | None


def read_verdicts(path: Path, bags: Mapping[str, Path]) -> tuple[dict[str, Verdict], list[str]]:
    """Verdicts by their bag's name, in the table's order, and what was left out."""
    rows = read_table(path, REQUIRED, OPTIONAL)
    spellings = _spellings(bags)
    verdicts: dict[str, Verdict] = {}
    places: dict[str, str] = {}
    unnamed = []
    for row in rows:
        name = _bag_named(row, spellings)
        if name is None:
            unnamed.append(row.place)
        elif name in verdicts:
            raise InputError(f"{row.place}: {name!r} already has a verdict, in {places[name]}.")
        else:
            verdicts[name], places[name] = _verdict(row), row.place
    if not 0 < len(verdicts) <= MAX_RUNS:
        raise InputError(f"{path} names {len(verdicts):,} bags, and a series has from 1 to {MAX_RUNS:,}.")
    warnings = []
    if unnamed:
        more = f" and {len(unnamed) - 1} more" if len(unnamed) > 1 else ""
        warnings.append(f"left out for naming no bag: {unnamed[0]}{more}")
    if unjudged := [name for name in bags if name not in verdicts]:
        warnings.append(f"not scored, for want of a verdict: {', '.join(unjudged)}")
    return verdicts, warnings


def _verdict(row: Row) -> Verdict:
    word = row.cells["success"].casefold().rstrip("\ufe0f")  # which asks for a tick in colour
    word = word if (count := _parse_count(word)) is None else str(count)
    if word not in (*_YES.split(), *_NO.split()):
        raise _refusal(row, "success", "yes or no")
    knows_shortest = row.cells.get("shortest_steps", "").casefold() not in _NOTHING
    shortest_steps = _whole(row, "shortest_steps", 1) if knows_shortest else None
    return Verdict(word in _YES.split(), _whole(row, "collisions", 0), shortest_steps)


def _whole(row: Row, column: str, least: int) -> int:
    count = _parse_count(row.cells[column])
    if count is None or count < least:
        raise _refusal(row, column, f"a whole number, {least} or more")
    return count


def _parse_count(text: str) -> int | None:
    """Accepts 40, 40.0, 40,00, 4.00E+01, 1 250 and full-width digits."""
    text = re.sub(r"(?<=[0-9]) (?=[0-9]{3}$)", "", normalize("NFKC", text))
    if not _NUMBER.fullmatch(text):
        return None
    value = Decimal(text.replace(",", "."))
    return int(value) if value <= _MAX_COUNT and value == int(value) else None


def _refusal(row: Row, column: str, wanted: str) -> InputError:
    text = row.cells[column]
    return InputError(f"{row.place}: {column} is {repr(text[:80]) if text else 'empty'}. Write {wanted}.")


def _spellings(bags: Mapping[str, Path]) -> dict[str, set[str]]:
    """Each way to write a bag's name, and the bags that it could mean."""
    spellings = defaultdict(set)
    for name, path in bags.items():
        files = [file.name for file in path.glob("*.mcap")] if path.is_dir() else [path.stem]
        for spelling in (name, path.name, *files, *(f"{name}/{file}" for file in files)):
            spellings[_loosely(spelling)].add(name)
    return spellings


def _loosely(name: str) -> str:
    """A spreadsheet capitalises a cell's first letter, and turns 007 into 7. macOS stores ü as two."""
    return re.sub(r"^0+(?=[0-9]+$)", "", normalize("NFKC", name).casefold())


def _bag_named(row: Row, spellings: Mapping[str, set[str]]) -> str | None:
    """The cell may hold a whole path, from another computer too. None for a row of totals."""
    text = row.cells["bag"]
    parts = [part for part in re.split(r"[/\\]", text.strip("'\"")) if part not in ("", ".")]
    for tail in ("/".join(parts[-length:]) for length in (3, 2, 1)):
        names = sorted(spellings.get(_loosely(tail), ()))
        if tail in names:
            return tail
        if len(names) > 1:
            raise InputError(f"{row.place}: {text!r} could be any of: {', '.join(map(repr, names))}.")
        if names:
            return names[0]
    if text.casefold().rstrip(":") in _TOTALS:
        return None
    near = get_close_matches(text[:200], set().union(*spellings.values()), 1)
    hint = f" The nearest name is {near[0]!r}." if near else ""
    raise InputError(f"{row.place}: the folder has no bag {text[:200]!r}.{hint}")
