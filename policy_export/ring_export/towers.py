"""SigLIP's torch towers as ONNX graphs, built from their weights. Tracing them takes ten times as long."""

from typing import Any

import onnx
import torch
from onnx import TensorProto
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from ring_export.builder import Builder, Floats, empty_model, integers
from ring_export.model.siglip import POOLED_GRID, SiglipImageEncoder, SiglipTextEncoder
from ring_export.transformer import (
    Affine,
    Block,
    Norm,
    Transformer,
    TransformerBuilder,
    build_siglip_text_graph,
)


def image_tower(encoder: SiglipImageEncoder, rotated: bool = False) -> onnx.ModelProto:
    tower = encoder.tower
    size_px, patch_px = tower.patch_embed.img_size[0], tower.patch_embed.patch_size[0]
    side, channels = size_px // patch_px, encoder.channels
    shape = (1, channels, *POOLED_GRID)
    model = empty_model(
        {"pixels": (TensorProto.FLOAT, (1, 3, size_px, size_px))}, {"features": (TensorProto.FLOAT, shape)}
    )
    node = Builder(model.graph, "t")
    blocks = [
        Block(
            _to_affine(block.attn.qkv).fold_norm(_to_norm(block.norm1)),
            _to_affine(block.attn.proj),
            _to_affine(block.mlp.fc1).fold_norm(_to_norm(block.norm2)),
            _to_affine(block.mlp.fc2),
        )
        for block in tower.blocks
    ]
    transformer = Transformer(blocks, _to_norm(tower.norm), tower.blocks[0].attn.num_heads, tower.norm.eps)
    builder = TransformerBuilder(node, transformer, rotated)
    patches = node("Reshape", "pixels", integers(3, side, patch_px, side, patch_px))
    patches = node("Reshape", node("Transpose", patches, perm=(1, 3, 0, 2, 4)), integers(side**2, -1))
    weight, bias = _to_affine(tower.patch_embed.proj)
    embedding = Affine(weight, bias + _to_array(tower.pos_embed[0]))
    tokens = builder.add_blocks(patches, embedding, integers(1, side**2))
    # Pooling is an average, so it can come before the last norm's gain and bias.
    pooling = adaptive_avg_pool2d(torch.eye(side**2).reshape(-1, side, side), POOLED_GRID).flatten(1).T
    features = builder.add_output(node("MatMul", _to_array(pooling), tokens))
    node("Reshape", node("Transpose", features), integers(*shape), output="features")
    return model


def text_tower(encoder: SiglipTextEncoder) -> onnx.ModelProto:
    tower = encoder.tower
    layers = tower.transformer.resblocks
    blocks = [
        Block(
            Affine(_to_array(block.attn.in_proj_weight).T, _to_array(block.attn.in_proj_bias)).fold_norm(
                _to_norm(block.ln_1)
            ),
            _to_affine(block.attn.out_proj),
            _to_affine(block.mlp.c_fc).fold_norm(_to_norm(block.ln_2)),
            _to_affine(block.mlp.c_proj),
        )
        for block in layers
    ]
    return build_siglip_text_graph(
        Transformer(blocks, _to_norm(tower.ln_final), layers[0].attn.num_heads, tower.ln_final.eps),
        _to_array(tower.token_embedding.weight),
        _to_array(tower.positional_embedding),
        _to_affine(tower.text_projection),
    )


def _to_affine(linear: Any) -> Affine:
    return Affine(_to_array(linear.weight.flatten(1)).T, _to_array(linear.bias))


def _to_norm(norm: nn.LayerNorm) -> Norm:
    return Norm(_to_array(norm.weight), _to_array(norm.bias))


def _to_array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()
