"""Holds the supervisor across the steps of a search."""

import secrets
import time
from dataclasses import dataclass

from ring.errors import InputError
from ring.mission.agent import SearchAgent
from ring.mission.messages import Drill
from ring.mission.observation import Observation, RgbImage, SupervisorDecision
from ring.mission.status import Status
from ring.motion.actions import DONE, MOTIONS
from ring.motion.guard.overhead import Overhead
from ring.robots import Profile

DRILL_GOAL = "calibration"
_LONGEST_DRILL = 60


@dataclass(frozen=True)
class StepOutput:
    """Shares no mutable state with the supervisor, so that another thread may read it."""

    decision: SupervisorDecision
    inference_s: float = 0.0
    search_map: Overhead | None = None
    target_image: RgbImage | None = None  # in which `decision.target.box` lies


class Decider:
    def __init__(self, agent: SearchAgent, seed: int | None, profile: Profile | None = None) -> None:
        self._agent, self._seed, self._profile = agent, seed, profile
        self._first_seed = secrets.randbelow(9 * 10**8)
        self._drills: dict[int, tuple[str, ...]] = {}

    def seed_of(self, search: int) -> int:
        """Every search has one, so that a recording of it can be replayed."""
        return self._first_seed + search if self._seed is None else self._seed

    def prescribe(self, search: int, drill: Drill) -> None:
        """That one search takes the drill's steps, and not the supervisor's."""
        if len(drill.actions) > _LONGEST_DRILL or not set(drill.actions) <= MOTIONS.keys():
            raise InputError(f"a drill is at most {_LONGEST_DRILL} steps, each one of {', '.join(MOTIONS)}")
        self._drills = {search: (*drill.actions, DONE)}

    def decide(self, status: Status, observation: Observation) -> StepOutput:
        """The next step of the search that `status` describes."""
        if drill := self._drills.get(status.search):
            return StepOutput(SupervisorDecision(drill[status.step], "policy", "the calibration sequence"))
        started_s = time.monotonic()
        if status.step == 0:
            self._supervisor = self._agent.start(status.goal, self.seed_of(status.search), self._profile)
        decision = self._supervisor.step(observation)
        search_map = self._supervisor.get_map()
        return StepOutput(decision, time.monotonic() - started_s, search_map, self._supervisor.target_image)
