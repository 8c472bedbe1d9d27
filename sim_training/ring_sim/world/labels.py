"""`objects.json`: which geoms of a scene form which object."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from ring.errors import InputError
from ring.policy import familiar_words, goals

LABELS_FILE_NAME = "objects.json"
MAX_LABELS_BYTES = 4 << 20
_SYNONYM_GROUPS = [
    *((name, *synonyms) for name, synonyms in goals.SYNONYMS.items()),
    *((name, *filter(None, synonyms.split(", "))) for name, synonyms in familiar_words.LANDMARKS.items()),
]


class ObjectLabel(BaseModel, frozen=True):
    name: str = Field(min_length=1)  # the prefix of the names of its geoms or bodies
    category: str = Field(min_length=1)

    @field_validator("category", mode="before")
    @classmethod
    def _normalize_category(cls, category: object) -> object:
        return goals.clean(category) if isinstance(category, str) else category


def read_labels(world_file: Path) -> list[ObjectLabel]:
    """Return the labels beside `world_file`, or none if there is no such file."""
    path = world_file.with_name(LABELS_FILE_NAME)
    if not path.exists():
        return []
    try:
        if not path.is_file() or path.stat().st_size > MAX_LABELS_BYTES:
            raise InputError(f"{path} must be a regular file of at most {MAX_LABELS_BYTES >> 20} MiB")
        return TypeAdapter(list[ObjectLabel]).validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    except ValidationError as error:
        first_error = error.errors()[0]
        location = "".join(f"[{key!r}]" for key in first_error["loc"])
        raise InputError(
            f"{path}{location}: {first_error['msg']}. Expected a list of objects with 'name' and 'category'"
        ) from None


def assign_labels(labels: Sequence[ObjectLabel], names_by_geom: Iterable[Sequence[str]]) -> list[int | None]:
    """Return each geom's index into `labels`, given the geom's name followed by its ancestors' names.

    The longest prefix wins, and a prefix never ends inside a number: `chair_1` does not match `chair_10`.
    """
    index_by_prefix = {label.name: index for index, label in enumerate(labels)}

    def find_label(names: Sequence[str]) -> int | None:
        for name in names:
            for length in range(len(name), 0, -1):
                if name[:length] in index_by_prefix and not re.fullmatch(
                    r"\d\d", name[length - 1 : length + 1]
                ):
                    return index_by_prefix[name[:length]]
        return None

    label_indices = [find_label(names) for names in names_by_geom]
    if unmatched := set(range(len(labels))) - set(label_indices):
        raise InputError(
            f"{LABELS_FILE_NAME}: the name {labels[min(unmatched)].name!r} is repeated, "
            "or is not the prefix of the name of any visible geom or body"
        )
    return label_indices


def match_categories(noun: str, categories: Iterable[str]) -> list[str]:
    """Return those of `categories` that `noun` names, allowing for plurals, spacing and common synonyms."""
    spellings = _list_spellings(noun)
    return [category for category in categories if spellings & _list_spellings(category)]


def _list_spellings(noun: str) -> set[str]:
    forms = {noun, re.sub(r"(?<!s)s$", "", noun), re.sub(r"(?<=[hsx])es$", "", noun)}
    synonyms = {synonym for group in _SYNONYM_GROUPS if forms.intersection(group) for synonym in group}
    return {form.replace(" ", "") for form in forms | synonyms}
