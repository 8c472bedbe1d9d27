"""What the nodes tell each other."""

from dataclasses import dataclass, field
from typing import Literal

from ring.mission.observation import Source, Target
from ring.mission.status import Status
from ring.motion.controller import Outcome
from ring.perception.detection import Detection


@dataclass(frozen=True)
class Order:
    """What the base may do now. The default forbids motion; a search's step 0 comes to rest."""

    search: int = 0
    step: int = 0
    action: str = ""
    may_chain: bool = False  # a forward step may report its arrival while it still moves


@dataclass(frozen=True)
class StepResult:
    order: Order
    outcome: Outcome
    reason: str = ""  # what the guard found in the way


@dataclass(frozen=True)
class Takeover:
    """Someone else has taken the robot during a search."""

    search: int
    reason: str


@dataclass(frozen=True)
class Drill:
    """Asks for a search whose decisions are these, to measure the steps."""

    actions: tuple[str, ...]


@dataclass(frozen=True)
class GoalRequest:
    """A goal from one of ring's own clients, which is answered by a `GoalReply`."""

    request_id: str
    text: str
    lease_id: str = ""  # if set, the search ends unless the client keeps publishing this value
    may_restart: bool = True  # if false, a running search for the same goal continues, under `lease_id`
    drill: Drill | None = None
    delay_s: float = 0.0  # between the user sending the goal and the publication of this message


@dataclass(frozen=True)
class GoalReply:
    request_id: str
    status: Status  # after the request was handled
    rejection_reason: str = ""
    is_invalid: bool = False  # rejected for its content, so a retry would fail too
    is_repeat: bool = False  # the search was already running


@dataclass(frozen=True)
class Capture:
    """Asks each camera for one new frame, which comes back with `label` as its frame id."""

    search: int
    step: int

    @property
    def label(self) -> str:
        return f"search_{self.search}_step_{self.step}"


@dataclass(frozen=True)
class Decided:
    """For onlookers: the decision on a capture's frames, and how the policy had squared them."""

    capture: Capture
    action: str
    probabilities: dict[str, float]
    inference_s: float
    image_size: int
    resize: Literal["stretch", "pad"]
    frame_s: float = 0.0  # the stamp of the newest of those frames
    # As in `SupervisorDecision`:
    source: Source = "policy"
    reason: str = ""
    proposed_action: str | None = None
    detections: tuple[Detection, ...] | None = None
    target: Target | None = None
    searched_area_m2: float | None = None


@dataclass(frozen=True)
class Beat:
    """A node's sign of life. The watchdog's carries its verdict on all of them."""

    node: str
    pid: int
    problem: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
