"""Shows footage to a policy, step by step, through the runtime that the robot uses."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from pydantic import ValidationError

from ring.devices import Device
from ring.errors import InputError
from ring.mission.agent import SearchAgent, load_detector, load_policy
from ring.mission.observation import Observation, SupervisorDecision
from ring.mission.range_exchange import RangeResponse
from ring.model_names import FRONTIER_POLICY, NO_DETECTOR
from ring.recording.footage import Footage, Moment
from ring.recording.layout import BundleIdentity, identify_detector
from ring.recording.progress import progress_bar
from ring.recording.search import RecordedSearch, RecordedStep
from ring.robots.embodiment import embodiment_values
from ring.robots.profile import Profile
from ring.sensing.images import Rgb


@dataclass(frozen=True)
class Choice:
    """What a policy would have done at one moment."""

    moment: Moment
    decision: SupervisorDecision
    inference_s: float

    @property
    def action(self) -> str:
        return self.decision.action

    @property
    def probabilities(self) -> dict[str, float]:
        return self.decision.probabilities

    @property
    def agrees(self) -> bool | None:
        return None if self.moment.taken is None else self.action == self.moment.taken


class Agreement(NamedTuple):
    """Over the steps at which it is known what was really done. All None if there is none."""

    agreement: float | None = None  # the share at which the sampled action is that one
    top_agreement: float | None = None  # the share at which the likeliest action is
    probability_of_taken: float | None = None  # its mean, which sampling adds no noise to
    first_difference: int | None = None  # a step's number
    largest_probability_difference: float | None = None  # from a recording's own


class Passenger:
    """A supervisor that chooses each step, and is then told which one was really taken.

    `robot` gives the policy its body. With `is_mapping`, it also describes the sensors to the supervisor.
    """

    def __init__(
        self,
        name: str,
        goal: str,
        seed: int,
        device: Device = "auto",
        robot: Profile | None = None,
        detector: str = NO_DETECTOR,
        is_mapping: bool = False,
    ) -> None:
        loaded_detector = load_detector(detector, device)
        policy = None if name == FRONTIER_POLICY else load_policy(name, loaded_detector, device)
        self.name, self.seed, self.profile = name, seed, robot if is_mapping else None
        self.identity = BundleIdentity.of(name, policy.manifest, policy.provider) if policy else None
        self.reads_body = bool(policy and policy.graphs.reads_body)
        if self.reads_body and robot is None:
            raise InputError(f"the policy {name} must be told the robot's body: give --robot or --config")
        self._body = embodiment_values(robot) if robot else None
        self._agent = SearchAgent(policy, loaded_detector)
        self.detector = identify_detector(detector)
        self.goal = self._agent.resolve_goal(goal)
        self.supervisor = self._agent.start(self.goal, seed, self.profile, self._body)
        self.choices: list[Choice] = []
        self.warnings = dict.fromkeys(policy.warnings if policy else ())  # in order, and once each

    def choose(self, moment: Moment, observation: Observation) -> None:
        policy, previous_action = self._agent.policy, moment.previous_action
        if policy and self.supervisor.step_count == (context_length := policy.manifest.context_length):
            self.supervisor = self._agent.start(self.goal, self.seed, self.profile, self._body)
            self._warn(f"remembers {context_length} steps, so it starts afresh after each so many")
        if policy and previous_action is not None and previous_action not in policy.manifest.actions:
            self._warn(f"has no action {previous_action!r}, and was fed its own choice in its place")
        # As on the robot, the supervisor is told only of an action that was not its own.
        if not self.supervisor.step_count or previous_action == self.choices[-1].action:
            previous_action = None
        started_s = time.perf_counter()
        decision = self.supervisor.step(replace(observation, previous_action=previous_action))
        self.choices.append(Choice(moment, decision, time.perf_counter() - started_s))

    @property
    def agreement(self) -> Agreement:
        judged = [choice for choice in self.choices if choice.moment.taken is not None]
        if not judged:
            return Agreement()
        differences = (
            abs(choice.probabilities.get(action, 0.0) - choice.moment.probabilities.get(action, 0.0))
            for choice in judged
            if choice.moment.probabilities
            for action in {*choice.probabilities, *choice.moment.probabilities}
        )
        return Agreement(
            fmean(bool(choice.agrees) for choice in judged),
            fmean(
                max(c.probabilities, key=c.probabilities.__getitem__, default=c.action) == c.moment.taken
                for c in judged
            ),
            fmean(choice.probabilities.get(choice.moment.taken or "", 0.0) for choice in judged),
            next((choice.moment.number for choice in judged if not choice.agrees), None),
            max(differences, default=None),
        )

    def _warn(self, warning: str) -> None:
        self.warnings[f"the policy {self.identity.name if self.identity else self.name} {warning}"] = None


class OwnFootage(Footage):
    """One of ring's own recordings."""

    KIND = "recording"

    def __init__(self, search: RecordedSearch) -> None:
        super().__init__()
        self.search, self.length = search, search.step_count
        self.end_pose = search.track[-1] if search.track else None
        self._numbers = [0]  # of the steps given
        self._range_response: RangeResponse | None = None  # of the latest one

    @property
    def robot(self) -> Profile | None:
        """None if this version cannot read its profile, which most policies do not need."""
        try:
            return Profile.model_validate(self.search.header.profile)
        except ValidationError:
            return None

    @property
    def first_step_out_of_context(self) -> int | None:
        """The first that follows a lost one."""
        return next((after for before, after in pairwise(self._numbers) if after != before + 1), None)

    @property
    def warnings(self) -> list[str]:
        warnings = self.search.warnings
        if number := self.first_step_out_of_context:
            warnings.append(
                f"from step {number} on, the policy lacks some of what it had seen, and may differ"
            )
        return warnings

    def build_observation(self, moment: Moment, images: list[Rgb]) -> Observation:
        if self._range_response is None:
            return Observation(images)
        return self._range_response.build_observation(images, self.search.was_blocked(moment.number - 1))

    def moments(self) -> Iterator[tuple[Moment, list[Rgb]]]:
        steps = {step.number: step for step in self.search.steps}
        for number in range(1, self.search.step_count + 1):
            self._range_response = self.search.read_ranges(number)
            has_ranges = self._range_response or not self.search.header.supervisor
            if has_ranges and (images := self.search.frames(number)):
                self._numbers.append(number)
                before = steps.get(number - 1)
                yield _moment(number, before.action if before else None, steps.get(number)), images


def _moment(number: int, previous_action: str | None, step: RecordedStep | None) -> Moment:
    if step is None:
        return Moment(number, previous_action)
    return Moment(
        number,
        previous_action,
        step.action,
        step.probabilities,
        step.outcome,
        step.reason,
        step.pose,
        step.time_s,
    )


def replay(footage: Footage, passengers: Sequence[Passenger], watch: Callable[[list[Rgb]], object]) -> None:
    """Only one moment's frames are in memory at a time: `watch` may keep something of them."""
    with ExitStack() as cleanup:
        bar = None
        for moment, images in footage.moments():
            if bar is None:  # not before, since the footage has bars of its own while it works out its length
                bar = cleanup.enter_context(progress_bar("replaying", footage.length, " steps"))
            observation = footage.build_observation(moment, images)
            for passenger in passengers:
                passenger.choose(moment, observation)
            watch(images)
            bar.update()
