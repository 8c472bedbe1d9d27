"""The loaded models, and which of them takes a goal."""

import contextlib
import re

from numpy.typing import ArrayLike

from ring.devices import Device
from ring.errors import InputError
from ring.mission.supervisor import Query, Supervisor
from ring.model_names import DEFAULT_DETECTOR, NO_DETECTOR
from ring.perception.detection import ObjectDetector
from ring.policy import Policy, goals
from ring.robots import Profile
from ring.robots.embodiment import embodiment_values

# The kinds of goal that one image can verify. For a room or a relation, only the policy can say `done`.
VERIFIABLE_KINDS = ("object", "description")


def load_detector(source: str, device: Device = "auto", threads: int | None = None) -> ObjectDetector | None:
    """`source` is "default", "none" or a directory."""
    if source == NO_DETECTOR:
        return None
    from ring.perception.detector import Detector

    return Detector.load(source, device=device, threads=threads)


def load_policy(
    name: str, detector: ObjectDetector | None, device: Device = "auto", threads: int | None = None
) -> Policy:
    """A box-conditioned bundle shares `detector`, and loads the default one if that is None."""
    return Policy.load(name, threads, device, detector=detector or DEFAULT_DETECTOR)


class SearchAgent:
    """`policy` is None for `frontier`. Unsupervised, the policy's decisions pass through unchanged."""

    def __init__(
        self, policy: Policy | None, detector: ObjectDetector | None = None, is_supervised: bool = True
    ) -> None:
        if not is_supervised and (detector or not policy):
            raise InputError("A detector, and the policy 'frontier', require the supervisor.")
        self.policy, self.detector, self.is_supervised = policy, detector, is_supervised

    def resolve_goal(self, text: str) -> str:
        """The sentence to pass to `start`. Raises InputError if no loaded model takes it."""
        if self.policy and not (self.detector and goals.kind_of(text) in VERIFIABLE_KINDS):
            return self.policy.resolve_goal(text)
        return goals.resolve(text, None, VERIFIABLE_KINDS)

    def start(
        self,
        goal: str,
        seed: int | None = None,
        profile: Profile | None = None,
        body: ArrayLike | None = None,
    ) -> Supervisor:
        """`body` is what the policy is told of the robot, and defaults to the `profile`'s."""
        goal, episode, query = self.resolve_goal(goal), None, None
        if self.detector and goals.kind_of(goal) in VERIFIABLE_KINDS:
            phrase = goals.get_noun_phrase(goal, VERIFIABLE_KINDS)
            query = Query(self.detector, re.sub(r"^(?:nearest|closest) ", "", phrase))
        if self.policy and self._is_known_to_policy(goal):
            episode = self.policy.start(
                goal, seed, embodiment_values(profile) if profile and body is None else body
            )
        return Supervisor(episode, query, profile if self.is_supervised else None, seed)

    def _is_known_to_policy(self, goal: str) -> bool:
        """A goal outside the policy's vocabulary is left to the supervisor alone."""
        with contextlib.suppress(InputError):
            return self.policy is not None and bool(self.policy.resolve_goal(goal))
        return False
