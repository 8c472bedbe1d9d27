"""Writing a model as the ONNX graphs that `ring.policy.graphs` runs."""

import itertools
import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from ring.policy.detector import BOXES_SHAPE
from ring.policy.graphs import CACHE_PREFIX, NEXT_PREFIX
from ring.policy.precisions import graph_file
from ring.robots import embodiment
from ring_export import towers
from ring_export.builder import OPSET
from ring_export.model import KeysValues, RingModel
from ring_export.model.siglip import SiglipImageEncoder, SiglipTextEncoder

Tensors = dict[str, Tensor]

log = logging.getLogger(__name__)


@torch.no_grad()
def write_graphs(model: RingModel, folder: Path) -> None:
    """Write the graphs for a batch of one. The encoders stand alone, as they hold nearly all the work."""
    config, empty_cache = model.config, model.empty_cache(1)

    def write(name: str, function: Callable[[Tensors], Tensors], example: Tensors) -> Tensors:
        log.info("Writing %s.onnx", name)
        path, encoder = folder / graph_file(name), getattr(model, name, None)
        if isinstance(encoder, SiglipImageEncoder):
            return _save_tower(towers.image_tower(encoder), path)
        if isinstance(encoder, SiglipTextEncoder):
            return _save_tower(towers.text_tower(encoder), path)
        return _export(_Traceable(model, function, list(example)), example, path)

    def adapt_goal(inputs: Tensors) -> Tensors:
        goal = model.text_adapter(inputs["features"])
        fused = model.with_body(goal, inputs["body"]) if config.embodiment_token else goal
        return {"goal": fused, **_flatten("goal_", model.decoder.read_goal(goal))}

    def decode(inputs: Tensors) -> Tensors:
        goal = _gather("goal_", inputs, config.decoder_layers)
        cache = _gather(CACHE_PREFIX, inputs, len(empty_cache))
        cache = [KeysValues(keys.clone(), values.clone()) for keys, values in cache]  # `step` writes in place
        fused = model.with_boxes(inputs["goal"], inputs["boxes"]) if config.box_tokens else inputs["goal"]
        state = model.fuse(fused, inputs["camera1"], inputs["camera2"])
        belief = model.decoder.step(state, inputs["previous_action"], inputs["time"], goal, cache)
        outputs = {"state": state, "belief": belief, "logits": model.actor(belief)}
        return outputs | _flatten(NEXT_PREFIX + CACHE_PREFIX, cache)

    token_ids = {"token_ids": torch.ones(1, config.text_length, dtype=torch.int64)}
    text = write("text_encoder", lambda x: {"features": model.text_encoder(x["token_ids"])}, token_ids)
    body = {"body": torch.zeros(1, len(embodiment.NAMES))} if config.embodiment_token else {}
    goal = write("goal_adapter", adapt_goal, text | body)
    pixels = {"pixels": torch.zeros(1, 3, config.image_size, config.image_size)}
    image = write("image_encoder", lambda x: {"features": model.image_encoder(x["pixels"])}, pixels)
    tokens = write("image_adapter", lambda x: {"tokens": model.adapt_image(x["features"])}, image)["tokens"]
    step = {
        "camera1": tokens,
        "camera2": tokens.clone(),  # the tracer would merge two inputs that are one tensor
        "previous_action": torch.tensor([config.start_action]),
        "time": torch.tensor([0]),
    }
    if config.box_tokens:
        step["boxes"] = torch.zeros(1, *BOXES_SHAPE)
    write("decoder", decode, step | goal | _flatten(CACHE_PREFIX, empty_cache))


def _save_tower(tower: onnx.ModelProto, path: Path) -> Tensors:
    """Gives an example of its output."""
    onnx.save(tower, path)
    (output,) = tower.graph.output
    return {output.name: torch.zeros([axis.dim_value for axis in output.type.tensor_type.shape.dim])}


class _Traceable(nn.Module):
    """A function of named tensors as the exporter wants it: a module that owns its weights."""

    def __init__(self, model: nn.Module, function: Callable[[Tensors], Tensors], names: list[str]) -> None:
        super().__init__()
        self.model, self.function, self.names = model, function, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(dict(zip(self.names, inputs, strict=True))).values())


def _export(module: _Traceable, example: Tensors, path: Path) -> Tensors:
    outputs = module.function(example)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # the exporter's notes on its own internals
        program = torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=list(outputs),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with this machine's paths in them
    program.save(path, external_data=False)
    return {name: value.contiguous() for name, value in outputs.items()}


def _flatten(prefix: str, layers: Sequence[KeysValues]) -> Tensors:
    return dict(zip(_names(prefix, len(layers)), itertools.chain(*layers), strict=True))


def _gather(prefix: str, tensors: Tensors, layers: int) -> list[KeysValues]:
    flat = [tensors[name] for name in _names(prefix, layers)]
    return [KeysValues(*pair) for pair in zip(flat[::2], flat[1::2], strict=True)]


def _names(prefix: str, layers: int) -> list[str]:
    return [f"{prefix}{field}_{layer}" for layer in range(layers) for field in KeysValues._fields]
