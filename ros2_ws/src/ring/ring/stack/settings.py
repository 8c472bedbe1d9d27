"""The launch arguments, and the one list of nodes that they start.

Standard library only: `ros2 launch` imports this under the system's Python.
"""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from typing import cast, get_args

from ring.devices import Device
from ring.errors import InputError
from ring.model_names import DEFAULT_DETECTOR, FRONTIER_POLICY, NO_DETECTOR

SIMULATOR = "simulator"
TOUR_STEPS = 1000  # to visit every room, as in the SPOC supplement

ARGUMENTS = {
    "robot": "a built-in profile, such as stretch, locobot or go1",
    "config": "a profile file: changes to the robot's profile, or a whole one",
    "policy": "a bundle's directory, 'official' (the default on a robot), 'sim' (the default in simulation) "
    "or 'frontier' (the supervisor alone, with no learned policy)",
    "supervisor": "verify arrivals, and explore while the policy makes no progress: on by default",
    "detector": "'default', 'none' or a detector's directory; 'none' by default in the generated houses",
    # Not `device`: a launch file that includes ours may have one of its own, for a camera.
    "policy_device": "auto (the default), cpu or cuda. With cuda, ring stops rather than use the CPU",
    "sim": "add a simulated robot in place of the vendor's driver",
    "world": "with sim, an MJCF scene file to use instead of a generated house",
    "namespace": "a ROS namespace for ring's topics and the profile's",
    "max_steps": "decisions before a search gives up: 300, or 600 in a generated house, or 1000 for a tour",
    "seed": "seeds the policy's sampling and, in simulation, picks the benchmark episode",
    "dry_run": "decide, but send no command and call no vendor service",
    "record": "write one bag for each search, with every frame that the policy saw",
    "record_dir": "the folder for those bags: ./recordings by default. Giving it turns recording on",
}
# glibc would hand each frame's buffers back to the kernel, and faulting them in again costs 3 ms a copy.
_KEEP_BUFFERS = {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}
# Other unknown names may belong to a launch file that includes ours.
_SOUNDS_LIKE_OURS = re.compile(r"^(dry|config|record|no[_-]?supervisor|(use_)?sim(?!_time))", re.IGNORECASE)


@dataclass(frozen=True)
class Settings:
    robot: str = ""
    config: str = ""
    policy: str = ""
    sim: bool = False
    namespace: str = ""
    max_steps: int | None = None
    seed: int | None = None
    dry_run: bool = False
    sim_goal: str = ""  # a goal that the simulated house must offer
    sim_full_frames: bool = False  # the simulated cameras send as many pixels as real ones
    sampling_seed: int | None = None  # in place of `seed`, which then only picks the episode
    record: bool = False
    record_dir: str = ""
    policy_device: Device = "auto"
    supervisor: bool = True
    detector: str = ""  # as typed; `resolved_detector` applies the default
    world: str = ""
    launcher_pid: int = field(default_factory=os.getpid)

    def __post_init__(self) -> None:
        if self.world and not self.sim:
            raise InputError(f"world is {self.world!r}, which requires the simulator: add sim:=true or --sim")
        if not self.supervisor and not self.has_bundle:
            raise InputError(f"policy {FRONTIER_POLICY!r} requires the supervisor, but supervisor is false")
        if not self.supervisor and self.detector not in ("", NO_DETECTOR):
            raise InputError(f"detector {self.detector!r} requires the supervisor, but supervisor is false")

    @classmethod
    def from_arguments(cls, text: Mapping[str, str]) -> "Settings":
        """From what was typed for each of `ARGUMENTS`; empty means the default."""
        return cls(
            robot=text["robot"],
            config=text["config"],
            policy=text["policy"],
            policy_device=_device(text["policy_device"].lower() or "auto"),
            sim=_flag("sim", text["sim"]),
            namespace=checked_namespace(text["namespace"]),
            max_steps=_number("max_steps", text["max_steps"], minimum=1),
            seed=_number("seed", text["seed"], minimum=0),
            dry_run=_flag("dry_run", text["dry_run"]),
            supervisor=_flag("supervisor", text["supervisor"] or "true"),
            detector=text["detector"],
            world=text["world"],
        ).recording(_flag("record", text["record"]) if text["record"] else None, text["record_dir"])

    def recording(self, record: bool | None, record_dir: str) -> "Settings":
        """With None for `record`, a folder turns recording on."""
        return replace(self, record=bool(record_dir) if record is None else record, record_dir=record_dir)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def bundle(self) -> str:
        return self.policy or ("sim" if self.sim else "official")

    @property
    def has_bundle(self) -> bool:
        return self.policy != FRONTIER_POLICY

    @property
    def uses_generated_house(self) -> bool:
        return self.sim and not self.world

    @property
    def resolved_detector(self) -> str:
        """`DEFAULT_DETECTOR`, `NO_DETECTOR` or a directory."""
        if self.detector:
            return self.detector
        return DEFAULT_DETECTOR if self.supervisor and not self.uses_generated_house else NO_DETECTOR

    @property
    def has_detector(self) -> bool:
        return self.resolved_detector != NO_DETECTOR

    @property
    def watched_nodes(self) -> list[str]:
        """In the order that data flows, so that the first complaint is the cause of the others."""
        return ["camera", "odometry", "policy", *([] if self.dry_run else ["controller", "base"])]

    @property
    def nodes(self) -> list[str]:
        return [*self.watched_nodes, "watchdog", *([SIMULATOR] if self.sim else [])]

    def step_budget(self, context_length: int | None, goal_kind: str = "object") -> int:
        """`context_length` is the bundle's, or None without a bundle."""
        if self.max_steps is None:
            default_steps = 600 if self.uses_generated_house else 300
            return min(
                TOUR_STEPS if goal_kind == "room_visit" else default_steps, context_length or TOUR_STEPS
            )
        if context_length and self.max_steps > context_length:
            raise InputError(
                f"max_steps is {self.max_steps}, but this policy remembers only {context_length}"
            )
        return self.max_steps


def node_environment() -> dict[str, str]:
    """What to add to a node's, which must be set before it starts. The owner's own values stand."""
    return {name: os.environ.get(name, value) for name, value in _KEEP_BUFFERS.items()}


def refuse_misspellings(argv: list[str]) -> None:
    """`ros2 launch` accepts any argument, so `dryrun:=true` would drive the robot."""
    for name in (argument.partition(":=")[0] for argument in argv):
        if name not in ARGUMENTS and (meant := get_close_matches(name.lower(), ARGUMENTS, 1, cutoff=0.8)):
            raise InputError(f"there is no launch argument {name!r}; did you mean {meant[0]!r}?")
        if name not in ARGUMENTS and _SOUNDS_LIKE_OURS.search(name):
            raise InputError(f"there is no launch argument {name!r}; there are: {', '.join(ARGUMENTS)}")


def checked_namespace(text: str) -> str:
    """'r1' and '/r1/' give '/r1'; the root is empty."""
    name = text.strip("/")
    if name and not re.fullmatch(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise InputError(f"the namespace {text!r} must be letters, digits and underscores, a letter first")
    return f"/{name}" if name else ""


def _flag(name: str, text: str) -> bool:
    if text.lower() in ("true", "1", "yes", "on"):
        return True
    if text.lower() in ("false", "0", "no", "off", ""):
        return False
    raise InputError(f"{name} must be true or false, not {text!r}")


def _device(text: str) -> Device:
    if text not in get_args(Device):
        raise InputError(f"policy_device must be one of {', '.join(get_args(Device))}, not {text!r}")
    return cast(Device, text)


def _number(name: str, text: str, minimum: int) -> int | None:
    if text and not (re.fullmatch(r"[0-9]{1,9}", text) and int(text) >= minimum):
        raise InputError(f"{name} must be a whole number from {minimum} to 999999999, not {text!r}")
    return int(text) if text else None
