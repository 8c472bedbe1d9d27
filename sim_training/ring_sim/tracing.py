"""Runs agents over benchmark episodes as `evaluation` does, and keeps every step for a report."""

import functools
import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ring.errors import InputError
from ring.mission.status import State
from ring.motion.actions import DONE
from ring.motion.pose import Pose
from ring.perception.detection import Detection
from ring.report.model import MAX_RUNS, Episode, Run, Shape, Step
from ring.report.pictures import add_findings, by_priority, picture_of, pictures_each, telling_steps
from ring.report.scores import Outcome
from ring_sim import benchmark, wording
from ring_sim.agents import agents_checksum
from ring_sim.evaluation import AgentSpec, Job
from ring_sim.failures import Standpoint
from ring_sim.house.parts import Rect
from ring_sim.parallel import map_in_order
from ring_sim.supervised import SupervisedSearch
from ring_sim.task import Task

ON_THE_FLOOR_M = 0.1  # what begins higher stands on furniture, or hangs on a wall

StepView = tuple[Standpoint, tuple[Detection, ...] | None]


class Entrant(NamedTuple):
    name: str  # in the report
    agent: AgentSpec


class Traced(NamedTuple):
    episode: Episode
    outcomes: Sequence[Outcome]  # one for each entrant


def trace(entrants: Sequence[Entrant], jobs: Sequence[Job], workers: int) -> list[Traced]:
    runs = len(entrants) * len(jobs)
    if runs > MAX_RUNS:
        raise InputError(
            f"A report holds {MAX_RUNS:,} runs at most, and this has {runs:,}: lower --episodes."
        )
    checksum = functools.partial(agents_checksum, *(entrant.agent.policy for entrant in entrants))
    return map_in_order(functools.partial(_trace, entrants, pictures_each(runs)), jobs, workers, checksum)


def _trace(entrants: Sequence[Entrant], pictures: int, job: Job) -> Traced:
    drawn = job.draw()
    task = drawn.task
    runs, outcomes, paths = zip(*(_run(job, drawn, entrant) for entrant in entrants), strict=True)
    episode = Episode(f"{job.robot}/{job.number}", task.goal.name, job.robot, runs, len(drawn.expert_actions))
    facts = {"Goal": wording.plain(task.goal), "On its own, with every frame": _command(entrants, job)}
    filmed = [_with_pictures(run, path, episode, pictures) for run, path in zip(runs, paths, strict=True)]
    return Traced(replace(episode, runs=filmed, shapes=_floor_plan(task), facts=facts), outcomes)


def _run(job: Job, drawn: benchmark.Episode, entrant: Entrant) -> tuple[Run, Outcome, list[StepView]]:
    search, decide = job.start(drawn, entrant.agent)
    steps, path, detections = [], [], []
    supervised = search if isinstance(search, SupervisedSearch) else None
    while not search.is_over:
        path.append(Standpoint(search.task, search.pose))
        pose, began_s = search.pose, time.perf_counter()
        action, probabilities = decide()
        timings_ms = {"decision": 1000 * (time.perf_counter() - began_s)}
        search.step(action)
        decision = supervised.decision if supervised else None
        detections.append(decision.detections if decision else None)
        steps.append(
            Step(
                action,
                probabilities,
                pose=pose,
                collided=search.collided,
                timings_ms=timings_ms,
                explanation=decision.explanation if decision else "",
            )
        )
    ending = State.DONE if search.last_action == DONE else State.GAVE_UP
    run = Run(entrant.name, steps, ending.value, "", search.success, search.collisions, search.pose)
    if supervised and (decision := supervised.decision):
        target = decision.target if decision.is_verified else None
        run = replace(run, reason=f"found {target.describe_location()}" if target else "")
        run = add_findings(run, supervised.supervisor.get_map(), target, supervised.odometry_origin)
    return run, job.outcome(drawn, search, path), list(zip(path, detections, strict=True))


def _with_pictures(run: Run, path: Sequence[StepView], episode: Episode, count: int) -> Run:
    """Rendered again from the poses, since which steps matter is known only at the end."""
    steps = list(run.steps)
    for index in by_priority(len(steps), telling_steps(episode, run))[:count]:
        (task, pose), detections = path[index]
        frames = [task.scene.render(camera, pose).rgb for camera in task.embodiment.cameras]
        steps[index] = replace(steps[index], picture=picture_of(frames, detections))
    return replace(run, steps=steps)


def _floor_plan(task: Task) -> list[Shape]:
    house = task.scene.house
    shapes = [Shape("room", _corners(room.bounds, Pose()), room.kind) for room in house.rooms]
    for index, item in enumerate(task.scene.floor_plan_items):
        depth, width, _ = item.size
        corners = _corners(Rect(-depth / 2, -width / 2, depth / 2, width / 2), item.pose)
        if index in task.targets:
            shapes.append(Shape("target", corners, item.kind))
        elif item.kind == "wall":
            shapes.append(Shape("wall", corners))
        elif item.solid and item.z < ON_THE_FLOOR_M and item.kind != "floor":
            shapes.append(Shape("furniture", corners, item.kind))
    return shapes


def _corners(rect: Rect, frame: Pose) -> list[tuple[float, float]]:
    x0, y0, x1, y1 = rect
    return [frame.compose(Pose(*corner))[:2] for corner in ((x0, y0), (x1, y0), (x1, y1), (x0, y1))]


def _command(entrants: Sequence[Entrant], job: Job) -> str:
    options = {
        "--policy": entrants[0].agent.policy,
        "--control": entrants[0].agent.control,
        "--detector": entrants[0].agent.detector,
        "--world": job.world,
        "--goal": job.goal,
        "--against": entrants[1].agent.policy if len(entrants) > 1 else None,
        "--task": job.task,
        "--split": job.split,
        "--seed": job.seed,
        "--robot": job.robot,
        "--first": job.number,
        "--episodes": 1,
        "--report": "episode.html",
    }
    words = (str(word) for option in options.items() if option[1] is not None for word in option)
    flags = [] if entrants[0].agent.detector is None else ["--supervisor"]
    return shlex.join(["ring", "sim", "eval", *flags, *words])
