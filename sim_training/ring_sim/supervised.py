"""An episode under the supervisor and the guard. Both get only simulated sensors and slipping odometry."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ring.errors import InputError
from ring.mission.agent import SearchAgent, load_detector, load_policy
from ring.mission.observation import GIVE_UP, Observation, SupervisorDecision, capture_ranges
from ring.model_names import FRONTIER_POLICY
from ring.motion.pose import Pose
from ring.perception.detection import Detection
from ring.robots.embodiment import embodiment_values
from ring_sim import wording
from ring_sim.benchmark import Episode
from ring_sim.embodiment import ROBOTS
from ring_sim.guard.searches import GuardedSearch
from ring_sim.profiles import load_benchmark_profile
from ring_sim.search import Search, bundle_draws
from ring_sim.task import SUCCESS_PIXELS

GROUND_TRUTH = "ground-truth"
DETECTOR_LONG_SIDE = 640


class GroundTruthDetector:
    """Boxes every target that the success rule would count as visible. It gives a ceiling, never a score."""

    threshold = 0.5

    def __init__(self, search: Search) -> None:
        self._search = search

    def detect(self, image: NDArray[np.uint8], phrases: Sequence[str]) -> list[Detection]:
        task = self._search.task
        ids = task.scene.render(task.embodiment.cameras[0], self._search.pose).ids
        detections = []
        for target in task.goal.targets:
            rows, columns = np.nonzero(ids == target)
            if len(rows) >= SUCCESS_PIXELS:
                corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
                left, top, right, bottom = np.divide(corners, 2 * ids.shape[::-1]).tolist()
                detections.append(Detection(phrases[0], 0.99, (left, top, right, bottom)))
        return detections


@functools.cache
def load_models(policy: str, detector: str) -> SearchAgent:
    """With `GROUND_TRUTH` the result has no detector, since that one belongs to an episode."""
    loaded = None if detector == GROUND_TRUTH else load_detector(detector, threads=1)
    return SearchAgent(None if policy == FRONTIER_POLICY else load_policy(policy, loaded, threads=1), loaded)


class SupervisedSearch(GuardedSearch):
    def __init__(
        self, robot: str, episode: Episode, policy: str, detector: str, seed: str, is_enforced: bool = True
    ) -> None:
        if robot not in ROBOTS:
            raise InputError(
                f"The supervisor needs a robot's sensors: --robot is one of {', '.join(ROBOTS)}."
            )
        sampling_seed, _ = bundle_draws(seed, episode.task.goal)
        super().__init__(robot, episode, np.random.default_rng(sampling_seed), is_enforced)
        agent = load_models(policy, detector)
        self._needs_large_image = agent.detector is not None
        if detector == GROUND_TRUTH:
            agent = SearchAgent(agent.policy, GroundTruthDetector(self))
        body = embodiment_values(self.task.embodiment)
        self.supervisor = agent.start(
            wording.plain(self.task.goal), sampling_seed, load_benchmark_profile(robot), body
        )
        self.decision: SupervisorDecision | None = None
        self.policy_steps = 0

    @property
    def is_over(self) -> bool:
        return super().is_over or self.last_action == GIVE_UP

    def decide(self) -> tuple[str, Mapping[str, float]]:
        scene, cameras = self.task.scene, self.task.embodiment.cameras
        images = (
            [scene.render_rgb(camera, self.pose) for camera in cameras] if self.supervisor.has_policy else []
        )
        blocked_motions = self._robot.check_motions() if self._is_enforced else {}
        observation = Observation(
            images,
            capture_ranges(self._robot.guard, self._robot.odometry, blocked_motions),
            tilt_deg=math.degrees(self._tilt_rad),
            was_blocked=self.collided,
        )
        if self._needs_large_image or not images:
            camera = cameras[0].resized(DETECTOR_LONG_SIDE) if self._needs_large_image else cameras[0]
            observation = replace(observation, detector_image=scene.render_rgb(camera, self.pose))
        self.decision = decision = self.supervisor.step(observation)
        self.policy_steps += decision.source == "policy"
        return decision.action, decision.probabilities

    def step(self, action: str) -> None:
        if action == GIVE_UP:
            self.steps, self.last_action, self.collided = self.steps + 1, action, False
        else:
            super().step(action)

    @property
    def odometry_origin(self) -> Pose:
        """In the scene's frame, as the current pose implies it. Only for display."""
        return self.pose.compose(Pose().relative_to(self._robot.odometry))

    @property
    def position_error_m(self) -> float | None:
        """Of a success: from the reported position, taken relative to the robot, to a target's box."""
        if not (self.success and self.decision and self.decision.target and self.decision.target.position_m):
            return None
        x_m, y_m, z_m = self.decision.target.position_m
        point_m = np.array([*self.pose.compose(Pose(x_m, y_m).relative_to(self._robot.odometry))[:2], z_m])
        return min(math.dist(point_m, point_m.clip(*box)) for box in self.task.target_boxes)
