"""Profiles from YAML: a built-in robot, with a user's file laid over it."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ring.bounded_yaml import BoundedComposer, YamlLimitError
from ring.errors import InputError
from ring.robots.complaints import complaints
from ring.robots.profile import Profile

PROFILES = Path(__file__).with_name("profiles")
_LARGEST_BYTES = 64 * 1024


class _Loader(BoundedComposer, yaml.SafeLoader):
    """YAML as people mean it, where PyYAML would read something else without a word."""

    MAX_EXPANDED_SIZE = 4 * _LARGEST_BYTES

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """A key with nothing after it changes nothing. Of two equal keys, neither may be dropped."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            line_number = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.YAMLError(f"the key on line {line_number} is a list or a section, not a name")
            if key.value in seen:
                raise yaml.YAMLError(f"it has {key.value!r} twice: merge line {line_number} into the first")
            seen.add(key.value)
        fields = super().construct_mapping(node, deep)
        if node.flow_style:  # in braces a lone key is a slip, such as the 5 of `{a: 0,5}`
            return fields
        blank = [key.value for key, value in node.value if value.value == "" and value.tag.endswith("null")]
        return {key: value for key, value in fields.items() if key not in blank}

    def construct_text(self, node: yaml.ScalarNode) -> str:
        """Left for the field to judge, or `yes` would pass for 1 m."""
        # Joins the surrogate pairs that JSON escapes leave, and raises ValueError on a lone surrogate.
        return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")

    def construct_decimal(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 takes 030 for 24 and 1:30 for 90."""
        text = self.construct_text(node)
        return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else text

    def construct_float(self, node: yaml.ScalarNode) -> float | str:
        """YAML 1.1 takes 0:0.5 for 0.5. Text that is no decimal number is left for the field to reject."""
        text = self.construct_text(node)
        try:
            return float(text)
        except ValueError:
            return text


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_float)
for _kind in ("bool", "str", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _Loader.construct_text)


def robot_names() -> list[str]:
    return sorted(path.stem for path in PROFILES.glob("*.yaml"))


def load_profile(robot: str = "", config: str = "", is_simulated: bool = False) -> Profile:
    """`config` holds changes to the robot that it `extends`, or else to `robot`, or a whole profile."""
    if not robot and not config:
        raise InputError(f"name a robot ({', '.join(robot_names())}) or give a profile file as config")
    fields = _with_parent(_read(Path(config).expanduser()) if config else {}, robot, is_simulated)
    try:
        return Profile.model_validate(fields)
    except ValidationError as error:
        raise InputError(
            f"{config or robot} is not a valid profile: {'; '.join(complaints(error))}"
        ) from None


def _built_in(robot: str) -> dict[str, Any]:
    if robot not in robot_names():
        raise InputError(f"there is no robot called {robot!r}; choose from {', '.join(robot_names())}")
    return _with_parent(_read(PROFILES / f"{robot}.yaml"))


def _with_parent(
    fields: dict[str, Any], default_parent: str = "", is_simulated: bool = False
) -> dict[str, Any]:
    parent = fields.pop("extends", default_parent)
    # A launch file names its first robot, and a file may pick a variant of that one.
    if default_parent in robot_names() and parent in robot_names() and not parent.startswith(default_parent):
        raise InputError(f"the profile extends {parent}, but the robot is {default_parent}: make them agree")
    if is_simulated and f"{parent}_mast" in robot_names():  # the benchmark's LoCoBots have the paper's mast
        parent = f"{parent}_mast"
    return _merged(_built_in(parent), fields) if parent else fields


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Sections merge field by field; lists and values are replaced."""
    merged = dict(under)
    for key, value in over.items():
        both_sections = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _merged(under[key], value) if both_sections else value
    # Whatever enlarges a round base may have corners, so a resized body does not inherit its shape.
    if "shape" not in over and over.keys() & {"width_m", "length_m"}:
        merged.pop("shape", None)
    return merged


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_BYTES + 1)
        if len(content) > _LARGEST_BYTES:
            raise InputError(f"{path} is over {_LARGEST_BYTES // 1024} kB, which is too large for a profile")
        if pasted := re.search(rb"(?m)^[^#\n]*\xc2\xa0", content):  # as web pages leave them
            line = content.count(b"\n", 0, pasted.end()) + 1
            raise InputError(f"{path} has a no-break space on line {line}: type an ordinary space there")
        fields = yaml.load(content, _Loader)  # bytes: a byte-order mark picks the encoding
    except OSError as error:
        raise InputError(f"cannot read the profile {path}: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not plain text at byte {error.position}: save it as UTF-8") from None
    except YamlLimitError as error:
        raise InputError(f"{path} is too large for a profile: {error}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        hint = " (indent with spaces, not tabs)" if b"\t" in content else ""
        raise InputError(f"{path} is not valid YAML{hint}: {' '.join(str(error).split())}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path} must hold sections such as 'drive:' or 'cameras:'")
    return fields
