"""What `/ring/status` says."""

from dataclasses import dataclass
from enum import Enum


class State(str, Enum):
    STARTING = "starting"
    IDLE = "idle"
    RUNNING = "running"
    DONE = "done"
    GAVE_UP = "gave_up"
    CANCELLED = "cancelled"
    FAULT = "fault"


@dataclass(frozen=True)
class Status:
    state: State = State.STARTING
    search: int = 0  # counts searches; a rejected goal is not one
    goal: str = ""  # as encoded
    step: int = 0  # decisions so far, `done` included
    action: str = ""  # the latest decision
    reason: str = ""
    explanation: str = ""  # who chose `action`, and why
    searched_area_m2: float | None = None  # None without a map
    # Of the target, once the detector has verified the arrival. The position is in the odometry frame.
    confidence: float | None = None
    position_m: tuple[float, float, float] | None = None

    @property
    def is_verified(self) -> bool:
        return self.confidence is not None

    @property
    def is_final(self) -> bool:
        return self.state not in (State.STARTING, State.IDLE, State.RUNNING)
