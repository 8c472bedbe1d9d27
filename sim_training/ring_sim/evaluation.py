"""Runs an agent over benchmark episodes. `ring.report.scores` scores the outcomes."""

import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ring.errors import InputError
from ring.files import replacing
from ring.motion.actions import DONE
from ring.perception.manifest import locate_detector
from ring.policy.bundle import sha256
from ring.report.scores import Outcome
from ring.stack.settings import NO_DETECTOR
from ring_sim.agents import Decide, agents_checksum, load_agent
from ring_sim.benchmark import Episode, draw_episode
from ring_sim.failures import Standpoint, failure_of
from ring_sim.parallel import as_finished
from ring_sim.search import Search, agent_seed
from ring_sim.supervised import GROUND_TRUTH, SupervisedSearch


class AgentSpec(NamedTuple):
    policy: str
    control: str | None = None
    detector: str | None = None  # None scores the policy alone; "none" is the supervisor without a detector

    @property
    def label(self) -> str:
        if self.detector is None:
            return f"{self.policy} with {self.control}" if self.control else self.policy
        return f"{self.policy} under the supervisor, detector {self.detector}"


class Job(NamedTuple):
    """Names an episode."""

    split: str
    robot: str
    number: int
    seed: int
    task: str = "object"
    world: str | None = None  # an MJCF file, instead of the split's generated houses
    goal: str | None = None  # instead of the next category

    def draw(self) -> Episode:
        if self.world:
            from ring_sim.world.episodes import draw_world_episode

            return draw_world_episode(self.world, self.robot, self.number, self.seed, self.goal)
        return draw_episode(self.split, self.robot, self.number, self.seed, self.goal, self.task)

    def start(self, episode: Episode, agent: AgentSpec) -> tuple[Search, Decide]:
        seed = agent_seed(self.seed, self.robot, self.number)
        if agent.detector is not None:
            supervised = SupervisedSearch(self.robot, episode, agent.policy, agent.detector, seed)
            return supervised, supervised.decide
        search, start_agent = Search(episode.task), load_agent(agent.policy, agent.control)
        try:
            return search, start_agent(episode, search, seed)
        except InputError:
            if not self.world or self.goal:
                raise
            search.max_steps = 0  # a category of the scene that the policy does not know is a miss
            return search, lambda: (DONE, {})

    def outcome(self, episode: Episode, search: Search, path: Sequence[Standpoint]) -> Outcome:
        counts = search.steps, len(episode.expert_actions), search.collisions
        failure = failure_of(search, path)
        outcome = Outcome(self.robot, self.number, episode.task.goal.name, search.success, *counts, failure)
        if isinstance(search, SupervisedSearch):
            return outcome._replace(
                position_error_m=search.position_error_m, policy_steps=search.policy_steps
            )
        return outcome


def jobs_for(
    robots: Sequence[str], episodes: int, split: str, seed: int, first: int = 0, task: str = "object"
) -> list[Job]:
    """`episodes` for each robot, numbered from `first`."""
    numbers = range(first, first + episodes)
    return [Job(split, robot, number, seed, task) for number in numbers for robot in robots]


def evaluate(
    agent: AgentSpec, jobs: Sequence[Job], workers: int, resume_directory: Path | None = None
) -> list[Outcome]:
    """Each finished episode is saved in `resume_directory`, and an episode that is there is not run again."""
    checksum = functools.partial(agents_checksum, agent.policy)
    outcomes, paths = dict[Job, Outcome](), dict[Job, Path]()
    if resume_directory:
        resume_directory.mkdir(parents=True, exist_ok=True)
        prefix = json.dumps([agent, checksum(), *map(sha256, _list_input_files(agent, jobs))])
        for job in jobs:
            paths[job] = (
                resume_directory
                / f"{hashlib.sha256((prefix + json.dumps(job)).encode()).hexdigest()[:24]}.json"
            )
        outcomes = {job: _read_outcome(path) for job, path in paths.items() if path.exists()}
    pending = [job for job in jobs if job not in outcomes]
    for index, outcome in as_finished(functools.partial(_run, agent), pending, workers, checksum):
        outcomes[pending[index]] = outcome
        if resume_directory:
            with replacing(paths[pending[index]]) as temporary_path:
                temporary_path.write_text(json.dumps(outcome._asdict()))
    return [outcomes[job] for job in jobs]


def _list_input_files(agent: AgentSpec, jobs: Sequence[Job]) -> list[Path]:
    """Besides the policy's, the files whose change makes a saved outcome stale."""
    worlds = sorted({Path(job.world) for job in jobs if job.world})
    paths = [*worlds, *(world.with_name("objects.json") for world in worlds)]
    if agent.detector not in (None, NO_DETECTOR, GROUND_TRUTH):
        paths.append(locate_detector(str(agent.detector)) / "manifest.json")
    return [path for path in paths if path.is_file()]


def _read_outcome(path: Path) -> Outcome:
    try:
        return Outcome(**json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path} is not an episode's outcome ({error}). Delete it to run that episode again."
        ) from error


def _run(agent: AgentSpec, job: Job) -> Outcome:
    episode = job.draw()
    search, decide = job.start(episode, agent)
    path = []
    while not search.is_over:
        path.append(Standpoint(search.task, search.pose))
        search.step(decide()[0])
    return job.outcome(episode, search, path)
