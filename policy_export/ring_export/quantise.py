"""Rewriting a float32 graph to multiply in 8 bits, or to compute in float16."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

from ring_export.builder import Builder, Floats, integers
from ring_export.rounding import INT8_MAX_LEVEL, round_weight

CONTRIB = "com.microsoft"
MIDDLE = 128  # the zero point of a signed value in a uint8
GELU_ZERO_POINT = 24  # a tenth of the range for what lies below zero
WEIGHT_ZERO = np.int8(0)  # spelt out, or older ONNX Runtimes cannot make the weights unsigned
MIXED_CHANNELS = 32
EVENED_INPUTS = 8  # two in each of a tower's first four layers, whose errors the others amplify
WIDEST_COVARIANCE = 1024  # calibration has too few tokens for a wider one
QUIET_MEAN_SQUARE = 1e-3  # a channel that calibration never woke is taken to be this large
TINY = 1e-12

Feed = Mapping[str, NDArray[Any]]


class Linear(NamedTuple):
    """A product with a constant matrix, and the addition of its bias."""

    product: NodeProto
    addition: NodeProto
    weight: TensorProto
    bias: TensorProto


class Spread(NamedTuple):
    """What calibration saw of a value: its shape, and figures for each channel."""

    shape: tuple[int, ...]
    mean: Floats
    mean_square: Floats
    lowest: Floats
    highest: Floats
    covariance: Floats | None


def to_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    """Inputs and outputs stay float32."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return convert_float_to_float16(model, keep_io_types=True, disable_shape_infer=True)


def with_float16_matrices(model: onnx.ModelProto) -> onnx.ModelProto:
    """Half the memory and the same arithmetic: each matrix is widened to float32 only while it is used."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    result = _without_nodes(model)
    node = Builder(result.graph, "h")
    for original in model.graph.node:
        halves = {
            name: numpy_helper.to_array(constants[name]).astype(np.float16)
            for name in original.input[:2]
            if _is_matrix(constants.get(name))
        }
        if original.op_type == "Gather" and halves:  # of an embedding table, only the rows that are looked up
            rows = node("Gather", halves[original.input[0]], original.input[1])
            node("Cast", rows, to=TensorProto.FLOAT, output=original.output[0])
            continue
        wide = {name: node("Cast", half, to=TensorProto.FLOAT) for name, half in halves.items()}
        result.graph.node.append(original)
        result.graph.node[-1].input[:] = [wide.get(name, name) for name in original.input]
    return _with_constants(result, constants)


def to_int8(
    model: onnx.ModelProto, feeds: Iterable[Feed], evened: int = 0, max_weight_level: int = INT8_MAX_LEVEL
) -> onnx.ModelProto:
    """Every biased linear layer over several tokens in 8 bits.

    Weights have a scale for each output channel, and the bias makes up for their mean rounding error.
    A value that a LayerNorm hands to linear layers alone has a fixed scale, as the norm bounds it. Any other
    gets a scale for each token as it runs, so that no image can take it out of range. The first `evened` of
    those also have their channels evened out, which takes a little time.
    """
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    readers: dict[str, list[NodeProto]] = defaultdict(list)
    for original in graph.node:
        for name in original.input:
            readers[name].append(original)
    layers = _linear_layers(graph, constants, readers)
    spreads = _calibrate(model, list(layers), feeds)
    # With one token there is little to gain, and that token is the state on which the action depends.
    layers = {name: group for name, group in layers.items() if spreads[name].shape[-2] > 1}
    replaced = {part.output[0] for group in layers.values() for layer in group for part in layer[:2]}

    result = _without_nodes(model)
    result.opset_import.append(helper.make_opsetid(CONTRIB, 1))
    node = Builder(result.graph, "q")
    for original in graph.node:
        name = original.output[0]
        if name in replaced and name not in layers:
            continue
        if original.op_type == "LayerNormalization" and 0 < len(layers.get(name, ())) == len(readers[name]):
            _with_fixed_scale(node, original, constants, layers[name], spreads[name], max_weight_level)
            continue
        if name not in replaced:
            result.graph.node.append(original)
        if name in layers:
            _with_token_scales(node, name, layers[name], spreads[name], evened > 0, max_weight_level)
            evened -= 1
    return _with_constants(result, constants)


def _without_nodes(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = helper.make_graph([], model.graph.name, model.graph.input, model.graph.output)
    return helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import)


def _with_constants(model: onnx.ModelProto, constants: Mapping[str, TensorProto]) -> onnx.ModelProto:
    """Adds those that its nodes read."""
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(tensor for name, tensor in constants.items() if name in used)
    return model


def _is_matrix(tensor: Any) -> bool:
    return tensor is not None and tensor.data_type == TensorProto.FLOAT and len(tensor.dims) == 2


def _linear_layers(
    graph: onnx.GraphProto, constants: Mapping[str, TensorProto], readers: Mapping[str, list[NodeProto]]
) -> dict[str, list[Linear]]:
    """By the name of the value that they read."""
    layers = defaultdict(list)
    for product in graph.node:
        if product.op_type != "MatMul" or not _is_matrix(constants.get(product.input[1])):
            continue
        match readers.get(product.output[0]):
            case [addition] if addition.op_type == "Add" and addition.input[1] in constants:
                weight, bias = constants[product.input[1]], constants[addition.input[1]]
                layers[product.input[0]].append(Linear(product, addition, weight, bias))
    return layers


def _calibrate(model: onnx.ModelProto, names: Sequence[str], feeds: Iterable[Feed]) -> dict[str, Spread]:
    if not names:
        return {}
    # Messages that follow each other merge, so this adds outputs without a copy of the weights.
    taps = onnx.ModelProto(graph=onnx.GraphProto(output=map(helper.make_empty_tensor_value_info, names)))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        model.SerializeToString() + taps.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    shapes, seen = {}, defaultdict(list)
    products: dict[str, Any] = defaultdict(int)
    for feed in feeds:
        for name, value in zip(names, session.run(names, feed), strict=True):
            tokens, shapes[name] = value.reshape(-1, value.shape[-1]), value.shape
            seen[name].append((tokens.mean(0), np.square(tokens).mean(0), tokens.min(0), tokens.max(0)))
            if tokens.shape[1] <= WIDEST_COVARIANCE:
                products[name] += tokens.T @ tokens / len(tokens)
    spreads = {}
    for name, rows in seen.items():
        means, squares, lows, highs = np.stack(rows, axis=1)
        mean = means.mean(0)
        covariance = products[name] / len(rows) - np.outer(mean, mean) if name in products else None
        spreads[name] = Spread(shapes[name], mean, squares.mean(0), lows.min(0), highs.max(0), covariance)
    return spreads


def _with_fixed_scale(
    node: Builder,
    norm: NodeProto,
    constants: Mapping[str, TensorProto],
    layers: list[Linear],
    spread: Spread,
    max_weight_level: int,
) -> None:
    """The norm's bias also takes away each channel's mean, and the layers' biases put it back."""
    gain, bias = (numpy_helper.to_array(constants[name]) for name in norm.input[1:])
    attributes = {entry.name: helper.get_attribute_value(entry) for entry in norm.attribute}
    centred = node(norm.op_type, norm.input[0], gain, bias - spread.mean, **attributes)
    reach = np.maximum(spread.highest - spread.mean, spread.mean - spread.lowest).max(initial=TINY)
    scale, zero = np.float32(reach / 127), np.uint8(MIDDLE)
    levels = node("QuantizeLinear", centred, scale, zero)
    for layer in layers:
        weight, bias = map(numpy_helper.to_array, layer[2:])
        weight_levels, weight_scales = round_weight(weight, spread.covariance, max_weight_level)
        operands = (
            levels,
            weight_levels,
            scale,
            weight_scales,
            zero,
            WEIGHT_ZERO,
            bias + spread.mean @ weight,
        )
        node("MatMulIntegerToFloat", *operands, domain=CONTRIB, output=layer.addition.output[0])


def _with_token_scales(
    node: Builder, name: str, layers: list[Linear], spread: Spread, evened: bool, max_weight_level: int
) -> None:
    weights = [numpy_helper.to_array(layer.weight) for layer in layers]
    if evened:
        name, weights, spread = _evened(node, name, weights, spread)
    mean, lowest, highest = spread.mean, float(spread.lowest.min()), float(spread.highest.max())
    if -lowest < highest / 4 and not evened:  # after ReLU or GELU, which have a floor
        zero, sizes = (GELU_ZERO_POINT if lowest < 0 else 0), name
        least_scale = max(-lowest / GELU_ZERO_POINT, TINY)
    else:
        zero, sizes, least_scale = MIDDLE, node("Abs", name), TINY
    largest = node("ReduceMax", sizes, integers(-1))
    scales = node("Max", node("Div", largest, np.float32(255 - zero)), np.float32(least_scale))
    token_scales = node("Reshape", scales, integers(-1))
    zero_points = node("Expand", np.uint8(zero), node("Shape", token_scales))
    levels = node("QuantizeLinear", name, token_scales, zero_points, axis=-2)
    for layer, weight in zip(layers, weights, strict=True):
        weight_levels, weight_scales = round_weight(weight, spread.covariance, max_weight_level)
        bias = numpy_helper.to_array(layer.bias) + mean @ weight - (mean @ weight_levels) * weight_scales
        operands = (levels, weight_levels, np.float32(1), weight_scales, np.uint8(zero), WEIGHT_ZERO)
        product = node("Mul", node("MatMulIntegerToFloat", *operands, domain=CONTRIB), scales)
        node("Add", product, bias, output=layer.addition.output[0])


def _evened(
    node: Builder, name: str, weights: list[Floats], spread: Spread
) -> tuple[str, list[Floats], Spread]:
    """The value, the weights that read it, and its mean and covariance, with no channel standing out.

    Each channel shares its size equally with its weights. A Hadamard matrix then mixes neighbours.
    """
    weight_rms = np.sqrt(np.square(np.hstack(weights)).mean(axis=1) + TINY)
    gains: Floats = np.sqrt(weight_rms / np.sqrt(spread.mean_square + QUIET_MEAN_SQUARE))
    mixer = (hadamard(MIXED_CHANNELS) / np.sqrt(MIXED_CHANNELS)).astype(np.float32)  # its own inverse
    blocks = node("Reshape", node("Mul", name, gains), integers(-1, MIXED_CHANNELS))
    mixed = node("Reshape", node("MatMul", blocks, mixer), node("Shape", name))

    def mix(rows: Floats) -> Floats:
        return (mixer @ rows.reshape(len(rows) // MIXED_CHANNELS, MIXED_CHANNELS, -1)).reshape(rows.shape)

    covariance = None if spread.covariance is None else mix(mix(spread.covariance * np.outer(gains, gains)).T)
    spread = spread._replace(mean=mix(spread.mean * gains), covariance=covariance)
    return mixed, [mix(weight / gains[:, None]) for weight in weights], spread
