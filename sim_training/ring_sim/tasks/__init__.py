"""SPOC's navigation tasks. Each public module here is one, named after it, and is found by that alone.

A module defines `NAMES`, `TEMPLATES` and `offers`, as `Kind` describes them. It may define `TURNS`, and
`TASK`, a subclass of `Task` with another rule for success, which it registers with `planner.viewpoints` and
`expert.solve`.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # `--help` lists the tasks without loading numba
    from ring_sim.house.parts import House
    from ring_sim.task import Goal, Task

TASKS = tuple(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


class Templates(NamedTuple):
    """Sentences with a place for each of a goal's slots, and `{find}` or `{go}` for a verb."""

    trained: Sequence[str]  # the first is the plain one
    held_out: Sequence[str]
    bare: str  # the category alone


class Kind(NamedTuple):
    names: Sequence[str]  # of its goals; episodes take them in turn
    templates: Templates
    offers: Callable[[House], Iterable[Goal]]  # every goal that is unambiguous in a house
    task: type[Task]
    turns: int  # how often training meets it, beside the others


@functools.cache
def kind_named(name: str) -> Kind:
    from ring_sim.task import Task

    module = importlib.import_module(f"{__name__}.{name}")
    task, turns = getattr(module, "TASK", Task), getattr(module, "TURNS", 2)
    return Kind(module.NAMES, module.TEMPLATES, module.offers, task, turns)
