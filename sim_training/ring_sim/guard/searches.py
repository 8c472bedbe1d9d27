"""What the guard costs a policy that searches."""

import numpy as np

from ring.motion.actions import MOTIONS
from ring_sim.agents import load_agent
from ring_sim.benchmark import Episode
from ring_sim.guard.ideal import IdealRobot
from ring_sim.search import Search


class GuardedSearch(Search):
    """The benchmark's rules, its coarse grid included. To the policy, a refused step is like a collision."""

    def __init__(
        self, robot: str, episode: Episode, rng: np.random.Generator, is_enforced: bool = True
    ) -> None:
        super().__init__(episode.task)
        self._robot = IdealRobot(robot, self.task.scene, self.pose, rng)
        self._is_enforced, self.refusals = is_enforced, 0  # unenforced, the guard only maps

    def step(self, action: str) -> None:
        if action in MOTIONS and self._robot.hazard(MOTIONS[action]) and self._is_enforced:
            self.steps, self.refusals = self.steps + 1, self.refusals + 1
            self.last_action, self.collided = action, True
        else:
            super().step(action)
        if self.collided:
            self._robot.stay()
        elif action in MOTIONS:
            self._robot.move(MOTIONS[action], self._robot.slipped(MOTIONS[action]))


def finished(search: Search, agent: str, episode: Episode, seed: str) -> Search:
    decide = load_agent(agent, None)(episode, search, seed)
    while not search.is_over:
        search.step(decide()[0])
    return search
