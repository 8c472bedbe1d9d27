"""The detector's four ONNX graphs, built from OWL-ViT's and SigLIP's Hugging Face weights without torch.

docs/detector.md lists their inputs and outputs.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto
from PIL import Image
from safetensors import safe_open

from ring_export.builder import Builder, Floats, empty_model, integers
from ring_export.transformer import (
    Affine,
    Block,
    Norm,
    Transformer,
    TransformerBuilder,
    add_gelu,
    build_siglip_text_graph,
)

CLIP_PIXEL_MEAN = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
CLIP_PIXEL_STD = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)
# config.json omits the values that equal these defaults of the model type.
CONFIG_DEFAULTS = {
    "siglip": {"num_attention_heads": 12, "num_hidden_layers": 12, "layer_norm_eps": 1e-6},
    "owlvit": {"num_hidden_layers": 12, "layer_norm_eps": 1e-5},
}


class PretrainedWeights:
    """A model directory in the Hugging Face layout: `config.json` and `model.safetensors`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._config = json.loads((directory / "config.json").read_text(encoding="utf-8"))
        self._tensors: Any = safe_open(directory / "model.safetensors", framework="numpy")

    def get_tensor(self, name: str) -> Floats:
        return self._tensors.get_tensor(name)

    def get_affine(self, name: str) -> Affine:
        weight = self.get_tensor(f"{name}.weight")
        return Affine(weight.reshape(len(weight), -1).T, self.get_tensor(f"{name}.bias"))

    def get_norm(self, name: str) -> Norm:
        return Norm(self.get_tensor(f"{name}.weight"), self.get_tensor(f"{name}.bias"))

    def get_transformer(self, prefix: str, config_key: str, output_norm: str) -> Transformer:
        model_type = self._config["model_type"]
        config = CONFIG_DEFAULTS[model_type] | self._config[config_key]
        return Transformer(
            [
                self._get_block(f"{prefix}.encoder.layers.{index}")
                for index in range(config["num_hidden_layers"])
            ],
            self.get_norm(f"{prefix}.{output_norm}"),
            config["num_attention_heads"],
            config["layer_norm_eps"],
            uses_quick_gelu=model_type == "owlvit",
        )

    def _get_block(self, layer: str) -> Block:
        weight, bias = (
            np.concatenate([self.get_tensor(f"{layer}.self_attn.{part}_proj.{kind}") for part in "qkv"])
            for kind in ("weight", "bias")
        )
        return Block(
            Affine(weight.T, bias).fold_norm(self.get_norm(f"{layer}.layer_norm1")),
            self.get_affine(f"{layer}.self_attn.out_proj"),
            self.get_affine(f"{layer}.mlp.fc1").fold_norm(self.get_norm(f"{layer}.layer_norm2")),
            self.get_affine(f"{layer}.mlp.fc2"),
        )


def get_proposal_input_size(owl: PretrainedWeights) -> tuple[int, int]:
    """The side of OWL-ViT's square input and of one patch, in pixels."""
    prefix = "owlvit.vision_model.embeddings"
    patch_px = owl.get_tensor(f"{prefix}.patch_embedding.weight").shape[-1]
    return patch_px * round((len(owl.get_tensor(f"{prefix}.position_embedding.weight")) - 1) ** 0.5), patch_px


def build_proposal_image_graph(owl: PretrainedWeights) -> onnx.ModelProto:
    """One box for each patch of an image that fills the top left part of OWL-ViT's square input.

    OWL-ViT was trained on images padded to a square at the bottom and right. Omitting the padding's patches
    keeps the aspect ratio and the position embeddings, and saves their share of the computation.
    """
    prefix = "owlvit.vision_model"
    side_px, patch_px = get_proposal_input_size(owl)
    grid_size = side_px // patch_px
    kernel = owl.get_tensor(f"{prefix}.embeddings.patch_embedding.weight")
    positions = owl.get_tensor(f"{prefix}.embeddings.position_embedding.weight")
    class_projection = owl.get_affine("class_head.dense0")
    model = empty_model(
        {"pixels": (TensorProto.FLOAT, (1, 3, "height", "width"))},
        {
            "boxes": (TensorProto.FLOAT, ("boxes", 4)),
            "embeddings": (TensorProto.FLOAT, ("boxes", len(class_projection.bias))),
            "logit_offsets": (TensorProto.FLOAT, ("boxes", 1)),
        },
    )
    node = Builder(model.graph, "t")
    transformer = owl.get_transformer(prefix, "vision_config", "post_layernorm")
    builder = TransformerBuilder(node, transformer, rotated=True)

    # CLIP's normalisation of pixels that range from -1 to 1, folded into the convolution.
    pixel_gain, pixel_bias = 0.5 / CLIP_PIXEL_STD, (0.5 - CLIP_PIXEL_MEAN) / CLIP_PIXEL_STD
    convolution = kernel * pixel_gain[:, None, None], kernel.sum(axis=(2, 3)) @ pixel_bias
    patch_grid = node("Conv", "pixels", *convolution, strides=(patch_px, patch_px))
    grid_shape = node("Shape", patch_grid, start=2)

    def select_cells(table: Floats) -> str:
        cells = node("Slice", table.reshape(grid_size, grid_size, -1), integers(0, 0), grid_shape)
        return node("Flatten", cells, axis=2)

    patches = node("Add", node("Transpose", node("Flatten", patch_grid, axis=2)), select_cells(positions[1:]))
    class_token = owl.get_tensor(f"{prefix}.embeddings.class_embedding") + positions[:1]
    tokens = builder.add_norm(node("Concat", class_token, patches, axis=0))
    input_norm = owl.get_norm(f"{prefix}.pre_layernorm")
    tokens = builder.add_blocks(tokens, Affine(np.diag(input_norm.gain), input_norm.bias), integers(1, -1))
    tokens = builder.add_output(tokens)
    patches = node("Slice", tokens, integers(1), integers(len(positions)))
    features = node("Mul", patches, node("Gather", tokens, integers(0)))
    features = node("LayerNormalization", features, *owl.get_norm("layer_norm"), epsilon=transformer.epsilon)

    scales = node(
        "Add", node("Elu", node("Gemm", features, *owl.get_affine("class_head.logit_scale"))), np.float32(1)
    )
    directions = node("LpNormalization", node("Gemm", features, *class_projection))
    node("Mul", directions, scales, output="embeddings")
    node(
        "Mul",
        node("Gemm", features, *owl.get_affine("class_head.logit_shift")),
        scales,
        output="logit_offsets",
    )

    hidden = add_gelu(node, node("Gemm", features, *owl.get_affine("box_head.dense0")))
    hidden = add_gelu(node, node("Gemm", hidden, *owl.get_affine("box_head.dense1")))
    box_logits = node("Gemm", hidden, *owl.get_affine("box_head.dense2"))
    centres_and_sizes = node("Sigmoid", node("Add", box_logits, select_cells(_compute_box_bias(grid_size))))
    to_corners = np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)).astype(np.float32) * grid_size
    cell_counts = node("Cast", node("Gather", grid_shape, integers(1, 0, 1, 0)), to=TensorProto.FLOAT)
    corners = node("Div", node("Gemm", centres_and_sizes, to_corners), cell_counts)
    node("Clip", corners, np.float32(0), np.float32(1), output="boxes")
    return model


def _compute_box_bias(grid_size: int) -> Floats:
    """The logits of each patch's default box: centre x, centre y, width and height."""
    rows, columns = np.indices((grid_size, grid_size)) + 1
    fractions = np.stack([columns, rows, np.ones_like(rows), np.ones_like(rows)], axis=-1) / grid_size
    return (np.log(fractions + 1e-4) - np.log1p(1e-4 - fractions)).astype(np.float32)


def build_proposal_text_graph(owl: PretrainedWeights) -> onnx.ModelProto:
    """A unit embedding for each row of `token_ids`, read at the end token, which has the largest id."""
    prefix = "owlvit.text_model"
    positions = owl.get_tensor(f"{prefix}.embeddings.position_embedding.weight")
    projection = owl.get_tensor("owlvit.text_projection.weight").T
    max_length, channels = positions.shape
    model = empty_model(
        {"token_ids": (TensorProto.INT64, ("texts", "length"))},
        {"embeddings": (TensorProto.FLOAT, ("texts", projection.shape[1]))},
    )
    node = Builder(model.graph, "t")
    builder = TransformerBuilder(node, owl.get_transformer(prefix, "text_config", "final_layer_norm"))
    shape, length = node("Shape", "token_ids"), node("Shape", "token_ids", start=1)
    embedded = node("Gather", owl.get_tensor(f"{prefix}.embeddings.token_embedding.weight"), "token_ids")
    embedded = node("Flatten", node("Add", embedded, node("Slice", positions, integers(0), length)), axis=2)
    full_mask = np.triu(np.full((1, max_length, max_length), -np.inf, np.float32), 1)
    causal_mask = node(
        "Slice", full_mask, integers(0, 0), node("Concat", length, length, axis=0), integers(1, 2)
    )
    identity = Affine(np.eye(channels, dtype=np.float32), np.zeros(channels, np.float32))
    tokens = builder.add_blocks(embedded, identity, shape, causal_mask)
    tokens = node("Reshape", tokens, node("Concat", shape, integers(channels), axis=0))
    end_tokens = node("GatherND", tokens, node("ArgMax", "token_ids", axis=1), batch_dims=1)
    pooled = builder.add_output(end_tokens, Affine(projection, np.zeros(projection.shape[1], np.float32)))
    node("LpNormalization", pooled, output="embeddings")
    return model


def build_classifier_image_graph(siglip: PretrainedWeights, crop_size_px: int) -> onnx.ModelProto:
    """An embedding for each crop, scaled so that its product with a unit text embedding is a logit."""
    kernel = siglip.get_tensor("vision_model.embeddings.patch_embedding.weight")
    channels, patch_px = len(kernel), kernel.shape[-1]
    grid_size = crop_size_px // patch_px
    model = empty_model(
        {"pixels": (TensorProto.FLOAT, ("crops", 3, crop_size_px, crop_size_px))},
        {"embeddings": (TensorProto.FLOAT, ("crops", channels))},
    )
    node = Builder(model.graph, "t")
    transformer = siglip.get_transformer("vision_model", "vision_config", "post_layernorm")
    builder = TransformerBuilder(node, transformer, rotated=True)
    patches = node("Reshape", "pixels", integers(-1, 3, grid_size, patch_px, grid_size, patch_px))
    patches = node("Flatten", node("Transpose", patches, perm=(0, 2, 4, 1, 3, 5)), axis=3)
    embedded = node("Gemm", patches, *siglip.get_affine("vision_model.embeddings.patch_embedding"))
    positions = _resize_positions(
        siglip.get_tensor("vision_model.embeddings.position_embedding.weight"), grid_size
    )
    embedded = node("Add", node("Reshape", embedded, integers(-1, grid_size**2, channels)), positions)
    identity = Affine(np.eye(channels, dtype=np.float32), np.zeros(channels, np.float32))
    tokens = builder.add_blocks(node("Flatten", embedded, axis=2), identity, integers(-1, grid_size**2))

    # Attention pooling has one constant query, so each head's score is a linear function of a token.
    head, head_count = "vision_model.head", transformer.head_count
    weights = np.split(siglip.get_tensor(f"{head}.attention.in_proj_weight").T, 3, axis=1)
    biases = np.split(siglip.get_tensor(f"{head}.attention.in_proj_bias"), 3)
    query = (siglip.get_tensor(f"{head}.probe").ravel() @ weights[0] + biases[0]) * (
        channels // head_count
    ) ** -0.5
    score_weight = (weights[1] * query).reshape(channels, head_count, -1).sum(axis=2)
    scores = builder.add_output(tokens, Affine(score_weight, np.zeros(head_count, np.float32)))
    scores = node("Reshape", scores, integers(-1, grid_size**2, head_count, 1))
    values = builder.add_output(tokens, Affine(weights[2], biases[2]))
    values = node("Reshape", values, integers(-1, grid_size**2, head_count, channels // head_count))
    pooled = node("ReduceSum", node("Mul", node("Softmax", scores, axis=1), values), integers(1))
    pooled = node("Gemm", node("Flatten", pooled), *siglip.get_affine(f"{head}.attention.out_proj"))
    mlp_input = siglip.get_affine(f"{head}.mlp.fc1").fold_norm(siglip.get_norm(f"{head}.layernorm"))
    hidden = add_gelu(node, node("Gemm", builder.add_norm(pooled), *mlp_input))
    pooled = node("Add", pooled, node("Gemm", hidden, *siglip.get_affine(f"{head}.mlp.fc2")))
    node(
        "Mul", node("LpNormalization", pooled), np.exp(siglip.get_tensor("logit_scale")), output="embeddings"
    )
    return model


def _resize_positions(positions: Floats, grid_size: int) -> Floats:
    """Position embeddings (patches, channels), resampled to a grid of `grid_size` patches a side."""
    original_size = round(len(positions) ** 0.5)
    identity = Image.fromarray(np.eye(original_size, dtype=np.float32))
    resampling = np.asarray(identity.resize((original_size, grid_size), Image.Resampling.BICUBIC))
    return np.kron(resampling, resampling) @ positions


def build_classifier_text_graph(siglip: PretrainedWeights) -> onnx.ModelProto:
    return build_siglip_text_graph(
        siglip.get_transformer("text_model", "text_config", "final_layer_norm"),
        siglip.get_tensor("text_model.embeddings.token_embedding.weight"),
        siglip.get_tensor("text_model.embeddings.position_embedding.weight"),
        siglip.get_affine("text_model.head"),
    )
