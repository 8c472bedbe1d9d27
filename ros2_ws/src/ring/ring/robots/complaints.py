"""A profile's validation errors, each as its field, what is wrong and the fix."""

import reprlib
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ring.robots.profile import Profile

_MAX_ERROR_COUNT = 20
_NUMBER = "write a plain number such as 0.25, with a point and no unit: the field's name gives the unit"
_SECTION = "write its fields indented below it, with a space after each colon (or null, if it is optional)"
_FIXES = {
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "finite_number": _NUMBER,
    "int_parsing": "write a whole number",
    "int_from_float": "write a whole number",
    "bool_parsing": "write true or false",
    "bool_type": "write true or false",
    "string_pattern_mismatch": "write a ROS name: letters, digits and underscores, parted by slashes",
    "model_type": _SECTION,
    "tuple_type": "write a list: in square brackets, or with '- ' before each entry",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length}",
    "literal_error": "choose {expected}",
    "greater_than": "make it more than {gt:g}",
    "greater_than_equal": "make it at least {ge:g}",
    "less_than": "make it less than {lt:g}",
    "less_than_equal": "make it at most {le:.3g}",
}


def complaints(error: ValidationError) -> Iterator[str]:
    faults = error.errors()
    # A list whose entries were rejected is also reported as too short.
    parents = {fault["loc"][:length] for fault in faults for length in range(len(fault["loc"]))}
    faults = [fault for fault in faults if fault["loc"] not in parents]
    yield from (" ".join(_complaint(fault).splitlines()) for fault in faults[:_MAX_ERROR_COUNT])
    if len(faults) > _MAX_ERROR_COUNT:
        yield f"and {len(faults) - _MAX_ERROR_COUNT} more errors"


def _complaint(fault: ErrorDetails) -> str:
    kind, place = fault["type"], fault["loc"]
    field = ".".join(map(str, place))
    if kind == "value_error":
        return f"{field}: {fault['ctx']['error']}".removeprefix(": ")
    if kind == "missing":
        needed = [name for name, about in _fields_at(place).items() if about.is_required()]
        return f"{field} is missing: add it" + (f", with {', '.join(needed)}" if needed else "")
    if kind in ("extra_forbidden", "invalid_key"):
        return f"{field} is not a field: {_meant(str(place[-1]), place[:-1])}"
    fix = _FIXES[kind].format(**fault.get("ctx", {})) if kind in _FIXES else fault["msg"].lower()
    return f"{field} is {reprlib.repr(fault['input'])}: {fix}"


def _meant(name: str, section: tuple[str | int, ...]) -> str:
    if name[:1].isdigit():
        return "write decimals with a point, not a comma"
    if ":" in name:
        return "put a space after the colon"
    homes = [home for home in Profile.model_fields if name in _fields_at((home,))]
    if len(homes) == 1:
        return f"indent it under {homes[0]}"
    known = list(_fields_at(section))
    close = get_close_matches(name.lower(), known, 1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


def _fields_at(place: tuple[str | int, ...]) -> dict[str, Any]:
    """The fields of the section at `place`; none where a value belongs."""
    fields: dict[str, Any] = Profile.model_fields
    for name in place:
        if isinstance(name, str):
            fields = _fields_in(fields[name].annotation) if name in fields else {}
    return fields


def _fields_in(annotation: Any) -> dict[str, Any]:
    inner = get_args(annotation)
    if inner:
        return next(filter(None, map(_fields_in, inner)), {})
    is_section = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation.model_fields if is_section else {}
