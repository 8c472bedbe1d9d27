"""Which classes of a detector's vocabulary count as a phrase, and which compete with it."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from ring.policy.goal_kinds import PLACE

_QUALIFIER = re.compile(rf" (?:{PLACE}|of|with|that|which) ")


class ObjectClass(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    synonyms: tuple[str, ...] = Field(min_length=1)
    subtypes: tuple[str, ...] = ()


class Vocabulary:
    def __init__(self, classes: Sequence[ObjectClass]) -> None:
        self._classes = classes
        self.names = list(
            dict.fromkeys(name for entry in classes for name in entry.synonyms + entry.subtypes)
        )

    def get_instance_names(self, name: str) -> set[str]:
        """The names whose objects are all instances of `name`: itself, its synonyms and its subtypes."""
        names, previous = {name}, set[str]()
        while names != previous:  # a subtype may have synonyms and subtypes of its own
            entries = [entry for entry in self._classes if names.intersection(entry.synonyms)]
            names, previous = names.union(*(entry.synonyms + entry.subtypes for entry in entries)), names
        return names

    def get_compatible_names(self, name: str) -> set[str]:
        """The names that can describe an instance of `name`: its instance names and their supertypes."""
        names = self.get_instance_names(name)
        supertypes = (entry.synonyms for entry in self._classes if names.intersection(entry.subtypes))
        return names.union(*supertypes)

    def find_head_name(self, phrase: str) -> str | None:
        """The longest name that ends the phrase's subject: 'red armchairs by the bed' gives 'armchair'."""
        subject = phrase if phrase in self.names else _QUALIFIER.split(phrase)[0]
        matches = (name for name in self.names if re.search(rf"\b{re.escape(name)}(?:e?s)?$", subject))
        return max(matches, key=len, default=None)
