"""What a report shows, whether it came from the simulator, a trial series or a replay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ring.motion.pose import Pose

MAX_RUNS = 2000  # in one report: the whole benchmark, for two policies


@dataclass(frozen=True, slots=True)
class Step:
    """One decision. Whatever is not known is left out."""

    action: str
    probabilities: Mapping[str, float] = field(default_factory=dict)
    picture: bytes | None = None  # of the frames it was made on, from `pictures.picture_of`
    pose: Pose | None = None  # where it was made, in any frame that the episode's runs share
    collided: bool = False  # in carrying it out
    note: str = ""  # why it was not carried out as asked, such as what the guard saw
    time_s: float | None = None  # since the run began
    timings_ms: Mapping[str, float] = field(default_factory=dict)  # by name, such as "decision"
    explanation: str = ""  # who chose `action` and why, under the supervisor


LOST = Step("unknown", note="lost from the recording")  # keeps the later steps' numbers right


class MapImage(NamedTuple):
    """The supervisor's map. Its rows go along the y axis of `corner`, which is in the frame of the poses."""

    png: bytes
    corner: Pose
    size_m: tuple[float, float]


@dataclass(frozen=True)
class Run:
    """What one policy, or a driver, did in an episode."""

    policy: str
    steps: Sequence[Step]
    ending: str = ""  # a final state of /ring/status, if known
    reason: str = ""
    success: bool | None = None  # from the simulator or an operator, never from `done` alone
    collisions: int | None = None
    end_pose: Pose | None = None  # after the last step
    search_map: MapImage | None = None
    target_m: tuple[float, float] | None = None  # the position that a verified arrival reported


class Shape(NamedTuple):
    """An outline on the map, in metres."""

    kind: str  # room, wall, furniture or target
    corners: Sequence[tuple[float, float]]
    label: str = ""


@dataclass(frozen=True)
class Episode:
    """A goal and a start, with one run, or two to compare step by step."""

    name: str
    goal: str
    robot: str
    runs: Sequence[Run]
    shortest_steps: int | None = None
    shapes: Sequence[Shape] = ()
    facts: Mapping[str, str] = field(default_factory=dict)  # shown as they are, such as the seed
    warnings: Sequence[str] = ()

    @property
    def first_difference(self) -> int | None:
        """The index of the first step at which the two runs chose differently."""
        if len(self.runs) < 2:
            return None
        pairs = zip(self.runs[0].steps, self.runs[1].steps, strict=False)
        differing = (a.action != b.action and LOST.action not in (a.action, b.action) for a, b in pairs)
        return next((index for index, differs in enumerate(differing) if differs), None)


@dataclass(frozen=True)
class Study:
    """All that one report holds."""

    title: str
    episodes: Sequence[Episode]
    facts: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
