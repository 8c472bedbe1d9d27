"""A phrase as text embeddings: those that count as the phrase, and those of its rival classes."""

import re
from typing import NamedTuple

import numpy as np

from ring.errors import InputError
from ring.perception.models import TextEmbeddings, TextEncoder
from ring.perception.vocabulary import Vocabulary
from ring.policy.familiar_words import COLOURS
from ring.policy.goals import MAX_GOAL_CHARACTERS, clean

_COLOUR_ADJECTIVE = re.compile(rf"\b(?:{'|'.join(COLOURS)})(?= )")


class Query(NamedTuple):
    targets: TextEmbeddings
    rivals: TextEmbeddings


class QueryBuilder:
    def __init__(
        self, vocabulary: Vocabulary, embeddings: TextEmbeddings, encoder: TextEncoder, synonym_cosine: float
    ) -> None:
        """`embeddings` has a row for each of `vocabulary.names`."""
        self._vocabulary, self._embeddings, self._encoder = vocabulary, embeddings, encoder
        self._synonym_cosine = synonym_cosine

    def build_query(self, phrase: str) -> Query:
        vocabulary, phrase = self._vocabulary, normalize_phrase(phrase)
        if phrase in vocabulary.names:
            targets = self._select_embeddings(vocabulary.get_instance_names(phrase))
            return Query(targets, self._select_rivals([phrase]))
        targets = self._encoder.embed_phrases([phrase])
        head_name = vocabulary.find_head_name(phrase)
        rivals = self._select_rivals([head_name or phrase, *self._find_similar_names(targets)])
        if variants := list_colour_variants(phrase):
            pairs = zip(rivals, self._encoder.embed_phrases(variants), strict=True)
            rivals = TextEmbeddings(*map(np.concatenate, pairs))
        return Query(targets, rivals)

    def _find_similar_names(self, target: TextEmbeddings) -> list[str]:
        """By cosine after centring: without it, all prompts are close, as they share their first words."""
        centred = np.vstack(
            [self._embeddings.classifier, target.classifier]
        ) - self._embeddings.classifier.mean(axis=0)
        centred /= np.linalg.norm(centred, axis=1, keepdims=True)
        cosines = centred[:-1] @ centred[-1]
        return [self._vocabulary.names[index] for index in np.flatnonzero(cosines >= self._synonym_cosine)]

    def _select_rivals(self, synonyms: list[str]) -> TextEmbeddings:
        compatible = map(self._vocabulary.get_compatible_names, synonyms)
        return self._select_embeddings(set(self._vocabulary.names).difference(*compatible))

    def _select_embeddings(self, names: set[str]) -> TextEmbeddings:
        mask = np.array([name in names for name in self._vocabulary.names])
        return TextEmbeddings(*(matrix[mask] for matrix in self._embeddings))


def normalize_phrase(phrase: str) -> str:
    """Lower case, without punctuation or a leading article."""
    if len(phrase) > MAX_GOAL_CHARACTERS:
        raise InputError(f"The phrase has {len(phrase)} characters; the limit is {MAX_GOAL_CHARACTERS}.")
    normalized = re.sub(r"^(?:an?|the|my) ", "", clean(phrase.replace("-", " "))).replace("gray ", "grey ")
    if not any(character.isalnum() for character in normalized):
        raise InputError(f"The phrase {phrase!r} names no object. Try 'mug'.")
    return normalized


def list_colour_variants(phrase: str) -> list[str]:
    """'red mug' gives 'blue mug' and so on. Without these rivals, a mug of any colour would match."""
    match = _COLOUR_ADJECTIVE.search(phrase)
    if not match:
        return []
    return [
        phrase[: match.start()] + colour + phrase[match.end() :] for colour in COLOURS if colour != match[0]
    ]
