"""Limits on a YAML document's size after alias expansion, and on its depth."""

import math
from typing import Any, ClassVar

import yaml
from yaml.composer import Composer

_MAX_DEPTH = 32
_NODE_SIZE = 32  # in characters


class YamlLimitError(yaml.YAMLError):
    pass


class BoundedComposer(Composer):
    """Mixin for a PyYAML loader. Nested aliases can expand a 1 kB file to billions of values."""

    MAX_EXPANDED_SIZE: ClassVar[int]  # scalar characters, plus `_NODE_SIZE` per node

    def compose_document(self) -> yaml.Node | None:
        self._depth, self._total_size = 0, 0.0
        self._node_sizes: dict[yaml.Node, float] = {}
        return super().compose_document()

    def compose_node(self: Any, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event, start_size = self.peek_event(), self._total_size
        line_number = event.start_mark.line + 1
        if self._depth >= _MAX_DEPTH:
            raise YamlLimitError(f"it is nested more than {_MAX_DEPTH} levels deep on line {line_number}")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            self._total_size += self._node_sizes.get(node, math.inf)  # a recursive alias has no size yet
        else:
            self._total_size += _NODE_SIZE + len(getattr(event, "value", ""))
            self._node_sizes[node] = self._total_size - start_size
        if self._total_size > self.MAX_EXPANDED_SIZE:
            raise YamlLimitError(f"it holds too many values by line {line_number}, with its aliases expanded")
        return node
