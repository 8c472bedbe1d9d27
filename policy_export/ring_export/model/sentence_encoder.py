"""A light encoder of whole sentences. Its word vectors are pretrained, so new words land near known ones."""

import functools
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from ring_export.model.config import ModelConfig
from ring_export.model.fusion import FusionLayer

# Checkpoints rely on this file without storing it, so it must never change.
WORD_VECTORS_PATH = Path(__file__).with_name("word_vectors.npz")
LEVELS_PER_UNIT = 32  # of the stored bytes
GOAL_TOKENS = 5  # fusion reads these at every step, so they are few
BLURRED_SHARE, BLUR = 0.5, 1.4
STRAY_WORDS = (0, 0, 1, 2, 3)


@functools.cache
def word_vectors() -> tuple[tuple[str, ...], Tensor]:
    """The words, and a row of bytes for each after one of zeros, which pads."""
    with np.load(WORD_VECTORS_PATH) as stored:
        words, vectors = stored["words"].tobytes().decode().split(), stored["vectors"]
    return tuple(words), torch.from_numpy(np.pad(vectors, [(1, 0), (0, 0)]))


def with_stray_words(token_ids: Tensor, rng: Random) -> Tensor:
    """Random words, most where the verb stands, teach an encoder to pass over those that it has not met."""
    rows, length = [], token_ids.shape[1]
    for row in token_ids.tolist():
        words = list(filter(None, row))
        for _ in range(min(rng.choice(STRAY_WORDS), length - len(words))):
            words.insert(
                rng.choice([0, 1, rng.randint(0, len(words))]), rng.randint(1, len(word_vectors()[0]))
            )
        rows.append(words + [0] * (length - len(words)))
    return torch.tensor(rows)


class SentenceEncoder(nn.Module):
    """Token ids (N, length) to features (N, GOAL_TOKENS, channels)."""

    vectors: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.channels = width = config.width
        self.register_buffer("vectors", word_vectors()[1], persistent=False)
        self.projection = nn.Linear(self.vectors.shape[1], width)
        self.position = nn.Parameter(0.1 * torch.randn(config.text_length, width))
        self.queries = nn.Parameter(0.5 * torch.randn(GOAL_TOKENS, width))
        self.mixing, self.summing = (FusionLayer(width, config.heads, config.fusion_hidden) for _ in range(2))

    def forward(self, token_ids: Tensor) -> Tensor:
        words = self.vectors[token_ids].to(self.position.dtype) / LEVELS_PER_UNIT
        if self.training:  # a synonym is about this far off
            is_blurred = (torch.rand_like(words[..., :1]) < BLURRED_SHARE) & (token_ids[..., None] > 0)
            words = torch.where(
                is_blurred, (words + BLUR * torch.randn_like(words)) / (1 + BLUR**2) ** 0.5, words
            )
        tokens = self.projection(words) + self.position
        return self.summing(self.queries.expand(len(tokens), -1, -1), self.mixing(tokens, tokens))
