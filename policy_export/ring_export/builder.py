"""Writing ONNX nodes by hand."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 18  # old enough for the ONNX Runtime builds that robots carry
IR_VERSION = 8

Floats = NDArray[np.float32]
Operand = str | NDArray[Any] | np.generic  # a value's name, or a constant


class Builder:
    """Appends nodes and constants to a graph, under names that begin with `prefix`."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self._graph = graph
        self._names = (f"{prefix}{number}" for number in itertools.count())

    def __call__(self, operator: str, *inputs: Operand, output: str | None = None, **attributes: Any) -> str:
        """Adds a node, and gives its output's name."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or next(self._names)
        self._graph.node.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def _constant(self, value: NDArray[Any] | np.generic) -> str:
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def empty_model(
    inputs: Mapping[str, tuple[int, Sequence[int | str]]],
    outputs: Mapping[str, tuple[int, Sequence[int | str]]],
) -> onnx.ModelProto:
    """Each input and output is an `onnx.TensorProto` type and a shape. A string is a dynamic axis."""
    takes, gives = (
        [helper.make_tensor_value_info(name, *kind) for name, kind in end.items()]
        for end in (inputs, outputs)
    )
    graph = helper.make_graph([], "ring", takes, gives)
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])


def integers(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
