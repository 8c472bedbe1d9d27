"""Pre-norm transformers as ONNX nodes, built from NumPy weights. Needs no torch.

The residual stream may be `rotated`: the same function, in a random orthogonal basis. SigLIP and CLIP have
a few channels twenty times the size of the rest, which would take up the range of an 8-bit number. The
rotation spreads them over all channels. It is folded into the weights, so it costs nothing at run time.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto

from ring_export.builder import Builder, Floats, Operand, empty_model, integers


class Norm(NamedTuple):
    """The parameters of a LayerNorm."""

    gain: Floats
    bias: Floats


class Affine(NamedTuple):
    """`x @ weight + bias`."""

    weight: Floats
    bias: Floats

    def fold_norm(self, norm: Norm) -> "Affine":
        """This layer, with the gain and bias of the preceding `norm` folded in."""
        return Affine(norm.gain[:, None] * self.weight, norm.bias @ self.weight + self.bias)


class Block(NamedTuple):
    """A pre-norm transformer layer, whose norms have no gain or bias."""

    query_key_value: Affine
    attention_output: Affine
    mlp_input: Affine
    mlp_output: Affine


class Transformer(NamedTuple):
    blocks: Sequence[Block]
    output_norm: Norm
    head_count: int
    epsilon: float
    uses_quick_gelu: bool = False


class TransformerBuilder:
    """Adds the nodes of a transformer whose residual stream has shape (batch * tokens, channels).

    The input and output projections are `Gemm` nodes, which quantisation leaves in floating point.
    """

    def __init__(self, node: Builder, transformer: Transformer, rotated: bool = False) -> None:
        self._node, self._transformer = node, transformer
        self._channels = len(transformer.output_norm.gain)
        self._head_width = self._channels // transformer.head_count
        self._rotation = build_rotation(self._channels) if rotated else None

    def add_blocks(
        self, inputs: str, embedding: Affine, sequence_shape: Operand, attention_mask: str | None = None
    ) -> str:
        """Returns the last layer's normalised tokens. `sequence_shape` is (batch, tokens); one may be -1."""
        node = self._node
        heads_shape = node(
            "Concat", sequence_shape, integers(self._transformer.head_count, self._head_width), axis=0
        )
        tokens = node("Gemm", inputs, *self._rotate_output(embedding))
        for block in self._transformer.blocks:
            projection = self._rotate_input(block.query_key_value)
            attended = self._add_attention(self.add_norm(tokens), projection, heads_shape, attention_mask)
            tokens = node(
                "Add", tokens, self._add_linear(attended, self._rotate_output(block.attention_output))
            )
            hidden = self._add_linear(self.add_norm(tokens), self._rotate_input(block.mlp_input))
            hidden = (
                add_quick_gelu(node, hidden) if self._transformer.uses_quick_gelu else add_gelu(node, hidden)
            )
            tokens = node("Add", tokens, self._add_linear(hidden, self._rotate_output(block.mlp_output)))
        return self.add_norm(tokens)

    def add_output(self, tokens: str, projection: Affine | None = None) -> str:
        """Applies the output norm's gain and bias in the model's own basis, then any `projection`."""
        norm = self._transformer.output_norm
        layer = projection.fold_norm(norm) if projection else Affine(np.diag(norm.gain), norm.bias)
        return self._node("Gemm", tokens, *self._rotate_input(layer))

    def add_norm(self, tokens: str) -> str:
        """A LayerNorm without gain or bias."""
        gain, bias = np.ones(self._channels, np.float32), np.zeros(self._channels, np.float32)
        return self._node("LayerNormalization", tokens, gain, bias, epsilon=self._transformer.epsilon)

    def _rotate_input(self, layer: Affine) -> Affine:
        return layer if self._rotation is None else Affine(self._rotation.T @ layer.weight, layer.bias)

    def _rotate_output(self, layer: Affine) -> Affine:
        return layer if self._rotation is None else Affine(*(part @ self._rotation for part in layer))

    def _add_linear(self, inputs: str, layer: Affine) -> str:
        return self._node("Add", self._node("MatMul", inputs, layer.weight), layer.bias)

    def _add_attention(self, tokens: str, layer: Affine, heads_shape: str, mask: str | None) -> str:
        node, gains = self._node, np.array([self._head_width**-0.5, 1, 1], np.float32)
        parts = zip(np.split(layer.weight, 3, axis=1), np.split(layer.bias, 3), gains, strict=True)
        queries, keys, values = (
            node("Reshape", self._add_linear(tokens, Affine(gain * weight, gain * bias)), heads_shape)
            for weight, bias, gain in parts
        )
        scores = node(
            "MatMul",
            node("Transpose", queries, perm=(0, 2, 1, 3)),
            node("Transpose", keys, perm=(0, 2, 3, 1)),
        )
        weights = node("Softmax", node("Add", scores, mask) if mask else scores)
        attended = node("MatMul", weights, node("Transpose", values, perm=(0, 2, 1, 3)))
        return node("Reshape", node("Transpose", attended, perm=(0, 2, 1, 3)), integers(-1, self._channels))


def add_gelu(node: Builder, inputs: str) -> str:
    """The exact form, in the pattern that ONNX Runtime fuses."""
    gate = node("Add", node("Erf", node("Div", inputs, np.float32(math.sqrt(2)))), np.float32(1))
    return node("Mul", node("Mul", inputs, gate), np.float32(0.5))


def add_quick_gelu(node: Builder, inputs: str) -> str:
    return node("Mul", inputs, node("Sigmoid", node("Mul", inputs, np.float32(1.702))))


def build_rotation(channels: int) -> Floats:
    """A fixed, random orthogonal matrix that preserves a token's mean, and so commutes with LayerNorm."""
    spans = np.random.default_rng(0).standard_normal((2, channels, channels))
    spans[:, :, 0] = 1  # two orthonormal bases that share their first vector
    first, second = (np.linalg.qr(span)[0] for span in spans)
    return (first @ second.T).astype(np.float32)


def build_siglip_text_graph(
    transformer: Transformer, token_embeddings: Floats, position_embeddings: Floats, projection: Affine
) -> onnx.ModelProto:
    """`token_ids` (1, length) to `features`: every token, then the pooled embedding."""
    length, channels = position_embeddings.shape
    model = empty_model(
        {"token_ids": (TensorProto.INT64, (1, length))},
        {"features": (TensorProto.FLOAT, (1, length + 1, channels))},
    )
    node = Builder(model.graph, "t")
    builder = TransformerBuilder(node, transformer)
    embedded = node("Gather", token_embeddings, node("Squeeze", "token_ids", integers(0)))
    embedding = Affine(np.eye(channels, dtype=np.float32), position_embeddings)
    tokens = builder.add_output(builder.add_blocks(embedded, embedding, integers(1, length)))
    pooled = node("Gemm", node("Gather", tokens, integers(length - 1)), *projection)
    node("Unsqueeze", node("Concat", tokens, pooled, axis=0), integers(0), output="features")
    return model
