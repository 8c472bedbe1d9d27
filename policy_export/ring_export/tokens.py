"""Goal text to token ids, by the tokenizer of an exported bundle."""

import functools
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from ring.policy import goal_kinds, goals
from ring.policy.tokenizer import TOKENIZERS, Tokenizer
from ring_export.model import ModelConfig, siglip
from ring_export.model.sentence_encoder import word_vectors


def tokenizer_kind(config: ModelConfig) -> Literal["siglip", "words"]:
    return "siglip" if config.text_encoder == "siglip" else "words"


def tokenizer_model(config: ModelConfig) -> bytes:
    """The contents of the bundle's tokenizer file."""
    if config.text_encoder == "siglip":
        return siglip.tokenizer_model()
    words = config.vocabulary if config.text_encoder == "words" else word_vectors()[0]
    return "".join(f"{word}\n" for word in words).encode()


def reads_any_text(config: ModelConfig) -> bool:
    return config.text_encoder == "siglip"


def tokenize_goals(config: ModelConfig, texts: Sequence[str]) -> Tensor:
    """Token ids (len(texts), text_length) for goals in any wording that a bundle accepts, such as 'mug'."""
    known, tokenizer = None if reads_any_text(config) else config.goals, _tokenizer(config)
    kinds = config.goal_kinds if known else tuple(goal_kinds.EXAMPLES)  # data may have any wording

    def sentence(text: str) -> str:
        # Training must meet each wording of a longer goal, where a bundle would give it the usual one.
        is_kept = known and (kind := goals.kind_of(text)) != "object" and kind in kinds
        return text if is_kept else goals.resolve(text, known, kinds)

    return torch.tensor([tokenizer.encode(sentence(text)) for text in texts])


@functools.lru_cache(maxsize=1)
def _tokenizer(config: ModelConfig) -> Tokenizer:
    return TOKENIZERS[tokenizer_kind(config)](tokenizer_model(config), config.text_length)
