"""Chooses each step of a search from the policy's proposal, the detector and the map."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ring.errors import InputError, RingError
from ring.mapping.explorer import Explorer
from ring.mapping.navigator import Navigator
from ring.mission.observation import GIVE_UP, Observation, RangeSnapshot, RgbImage, SupervisorDecision
from ring.mission.progress import UNVERIFIED_LIMITS, VERIFIED_LIMITS, ProgressMonitor
from ring.mission.verifier import Verifier
from ring.mission.visual_servo import steer_to_detection
from ring.motion.actions import DONE, MOTIONS
from ring.motion.guard.overhead import Overhead
from ring.motion.guard.placement import describe_placement
from ring.perception.camera import CameraPose, build_color_camera, unproject_depth, unproject_scan
from ring.perception.detection import Detection, ObjectDetector
from ring.perception.position import RangeProjection
from ring.policy import Decision, Episode
from ring.robots import Profile

_PHONE_HALF_TANGENT = math.tan(math.radians(68 / 2))  # along the long side of a phone's main camera
_MIN_ALTERNATIVE_PROBABILITY = 0.02
_UNCONFIRMED_DONE = "the detector does not confirm the policy's done"


class Query(NamedTuple):
    detector: ObjectDetector
    phrase: str


class _StepRecord(NamedTuple):
    action: str
    was_detected: bool


class Supervisor:
    """Made by `SearchAgent.start`. The same seed and observations give the same decisions.

    With no `query` nothing is verified, and with no `profile` or no ranges nothing is mapped.
    """

    def __init__(
        self, episode: Episode | None, query: Query | None, profile: Profile | None, seed: int | None
    ) -> None:
        self._episode, self._query, self._profile = episode, query, profile
        self._wait_steps = 0
        self._history: list[_StepRecord] = []
        self._progress = ProgressMonitor(VERIFIED_LIMITS if query else UNVERIFIED_LIMITS)
        self._navigator = Navigator(profile, seed) if profile else None
        self._explorer = Explorer(self._navigator) if self._navigator else None
        self._verifier = None
        if query and profile and self._navigator:
            self._verifier = Verifier(*query, self._navigator, profile.body.pivot_ahead_m)
        self.target_image: RgbImage | None = None  # in which the latest decision's target has its box

    @property
    def step_count(self) -> int:
        return len(self._history)

    @property
    def has_policy(self) -> bool:
        return self._episode is not None

    def get_map(self) -> Overhead | None:
        return self._navigator.map.to_grid() if self._navigator and self._navigator.has_map else None

    def step(self, observation: Observation) -> SupervisorDecision:
        previous_action = observation.previous_action or (self._history[-1].action if self._history else None)
        proposal = None
        if episode := self._episode:
            proposal = episode.step(
                observation.images, previous_action if previous_action in episode.actions else None
            )
        try:
            if observation.ranges and self._navigator:
                decision = self._decide_with_map(observation, observation.ranges, proposal, previous_action)
            else:
                decision = self._decide_without_map(observation, proposal)
        except Exception:
            if episode:
                episode.undo()
            raise
        self._history.append(_StepRecord(decision.action, bool(decision.detections)))
        if proposal:
            return replace(decision, proposed_action=proposal.action, probabilities=proposal.probabilities)
        return decision

    def undo(self) -> None:
        """Reverts the last step of a search that has no map."""
        if self._navigator and self._navigator.has_map:
            raise RingError("A step cannot be undone once it has updated the map.")
        if not self._history:
            raise InputError("There is no step to undo.")
        self._history.pop()
        if self._episode:
            self._episode.undo()

    def _decide_with_map(
        self,
        observation: Observation,
        ranges: RangeSnapshot,
        proposal: Decision | None,
        previous_action: str | None,
    ) -> SupervisorDecision:
        navigator, explorer, verifier = self._navigator, self._explorer, self._verifier
        assert navigator and explorer and self._profile
        if observation.was_blocked and navigator.has_map and previous_action in MOTIONS:
            navigator.record_stall(previous_action)
        image = _get_detector_image(observation)
        camera = build_color_camera(
            self._profile,
            observation.image_pose or ranges.pose,
            image.shape[1] / image.shape[0],
            observation.tilt_deg,
        )
        depth_points_m = [
            unproject_depth(depth, CameraPose.from_mount(mount, pose)) for depth, mount, pose in ranges.depth
        ]
        scan_points_m = [
            unproject_scan(scan, CameraPose.from_mount(mount, pose)) for scan, mount, pose in ranges.scans
        ]
        depth_m, scan_m = (
            np.concatenate([np.empty((0, 3)), *points]) for points in (depth_points_m, scan_points_m)
        )
        gain_m2 = navigator.update(ranges.pose, camera, ranges.local_map, depth_m, ranges.blocked_motions)

        decision, accepted = self._wait_for_intruder(ranges, previous_action), None
        if verifier:
            projection = RangeProjection(camera, depth_m, scan_m)
            detections = verifier.update(image, projection, proposal is not None and proposal.action == DONE)
            accepted = None if detections is None else self._select_accepted(detections)
            if not decision and (choice := verifier.select_action(projection)):
                decision = SupervisorDecision(choice[0], "verifier", choice[1], target=verifier.get_target())
            self.target_image = verifier.target_image if decision and decision.target else None
        decision = decision or self._search(proposal, gain_m2, ranges)
        if decision.source != "explorer" or observation.previous_action:
            explorer.interrupt()
        return replace(decision, detections=accepted, searched_area_m2=navigator.map.searched_area_m2)

    def _wait_for_intruder(
        self, ranges: RangeSnapshot, previous_action: str | None
    ) -> SupervisorDecision | None:
        """Repeats a forward step that a person has blocked. The guard refuses it, so the search waits."""
        assert self._navigator and self._profile
        reason = ranges.blocked_motions.get("move_ahead")
        is_waiting = self._navigator.has_intruder or self._wait_steps > 0
        # It stops short of the number of blocked steps that ends a search, to look for a way round.
        if (
            reason
            and is_waiting
            and previous_action == "move_ahead"
            and self._wait_steps < self._profile.limits.blocked_steps - 2
        ):
            self._wait_steps += 1
            return SupervisorDecision("move_ahead", "explorer", f"waiting for the way to clear: {reason}")
        self._wait_steps = 0
        return None

    def _search(self, proposal: Decision | None, gain_m2: float, ranges: RangeSnapshot) -> SupervisorDecision:
        """With no track to approach, the policy drives while it makes progress, and else the explorer."""
        navigator, explorer, progress = self._navigator, self._explorer, self._progress
        assert navigator and explorer and self._profile
        reason = "no policy takes this goal"
        if proposal:
            if proposal.action == DONE and not self._query:
                return _accept_proposal(proposal)
            refusal = _UNCONFIRMED_DONE if proposal.action == DONE else ""
            if proposal.action in navigator.blocked_actions:
                cause = ranges.blocked_motions.get(proposal.action, "it was blocked here before")
                refusal = f"the guard would refuse {proposal.action}: {cause}"
            progress.update(gain_m2, refusal)
            if not (progress.takeover_reason or refusal):
                return _accept_proposal(proposal)
            if not progress.takeover_reason:
                action = _select_alternative(proposal, navigator.blocked_actions)
                if action and proposal.probabilities[action] >= _MIN_ALTERNATIVE_PROBABILITY:
                    return SupervisorDecision(action, "policy", f"its next choice, since {refusal}")
                progress.start_takeover(refusal, is_refusal=True)
            reason = progress.takeover_reason
        if action := explorer.select_action():
            return SupervisorDecision(action, "explorer", f"exploring, since {reason}")
        if explorer.is_trapped:
            return SupervisorDecision(GIVE_UP, "explorer", describe_placement(self._profile))
        if self._query and self._verifier and self._verifier.has_unreachable_target:
            reason = f"the {self._query.phrase} was seen, but no path leads near enough to it"
            return SupervisorDecision(GIVE_UP, "verifier", reason)
        return SupervisorDecision(GIVE_UP, "explorer", "everything within reach has been searched")

    def _decide_without_map(self, observation: Observation, proposal: Decision | None) -> SupervisorDecision:
        accepted, is_policy_done = None, proposal is not None and proposal.action == DONE
        self.target_image = None
        if self._query:
            image = _get_detector_image(observation)
            accepted = self._select_accepted(self._query.detector.detect(image, [self._query.phrase]))
            was_detected = bool(self._history) and self._history[-1].was_detected
            if result := steer_to_detection(
                accepted, self._get_half_tangents(image), was_detected, is_policy_done
            ):
                self.target_image = image
                return SupervisorDecision(
                    result.action, "verifier", result.reason, detections=accepted, target=result.target
                )
        if proposal and not (is_policy_done and self._query):
            return replace(_accept_proposal(proposal), detections=accepted)
        if proposal and (action := _select_alternative(proposal, ())):
            return SupervisorDecision(
                action, "policy", f"its next choice, since {_UNCONFIRMED_DONE}", detections=accepted
            )
        # Without a map or a policy, only turning is known to be safe.
        if sum(record.action == "rotate_left" for record in self._history[-12:]) < 12:
            return SupervisorDecision(
                "rotate_left", "explorer", "looking around, without a map", detections=accepted
            )
        return SupervisorDecision(
            GIVE_UP, "explorer", "it is not visible from here, and there is no map", detections=accepted
        )

    def _select_accepted(self, detections: list[Detection]) -> tuple[Detection, ...]:
        assert self._query
        return tuple(
            detection for detection in detections if detection.confidence >= self._query.detector.threshold
        )

    def _get_half_tangents(self, image: RgbImage) -> tuple[float, float]:
        height, width = image.shape[:2]
        vertical = _PHONE_HALF_TANGENT * height / max(height, width)
        if self._profile:
            vertical = math.tan(math.radians(self._profile.cameras[0].vertical_fov_deg) / 2)
        return vertical * width / height, vertical


def _get_detector_image(observation: Observation) -> RgbImage:
    return observation.images[0] if observation.detector_image is None else observation.detector_image


def _accept_proposal(proposal: Decision) -> SupervisorDecision:
    reason = "the policy believes that it has arrived" if proposal.action == DONE else "the policy's choice"
    return SupervisorDecision(proposal.action, "policy", reason)


def _select_alternative(proposal: Decision, blocked_actions: Collection[str]) -> str | None:
    """The policy's likeliest motion that is not blocked."""
    motions = [
        action for action in proposal.probabilities if action in MOTIONS and action not in blocked_actions
    ]
    return max(motions, key=proposal.probabilities.__getitem__, default=None)
