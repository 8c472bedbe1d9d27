"""What a replay is fed, whatever it came from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from ring.mission.observation import Observation
from ring.motion.pose import Pose
from ring.sensing.images import Rgb


@dataclass(frozen=True)
class Moment:
    """A point at which there was a step to choose, and what is known of what was really done."""

    number: int  # from 1; lost ones leave gaps
    previous_action: str | None = None  # None leaves the policy to believe in its own last choice
    taken: str | None = None
    probabilities: Mapping[str, float] = field(default_factory=dict)  # behind `taken`
    outcome: str = ""
    reason: str = ""
    pose: Pose | None = None  # from the starting pose
    time_s: float | None = None  # from the start
    file: str = ""  # of a photo


class Footage(ABC):
    KIND: ClassVar[str]

    def __init__(self) -> None:
        self.length: int | None = None  # moments, where that is known beforehand
        self.topics: dict[str, str] = {}  # by their use
        self.end_pose: Pose | None = None
        self._warnings: list[str] = []

    @property
    def warnings(self) -> list[str]:
        """Complete once `moments` has run out."""
        return self._warnings

    def build_observation(self, moment: Moment, images: list[Rgb]) -> Observation:
        """For the moment that `moments` has just yielded."""
        return Observation(images)

    @abstractmethod
    def moments(self) -> Iterator[tuple[Moment, list[Rgb]]]:
        """Each with its upright frames, which are decoded only now."""
