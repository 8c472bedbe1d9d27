"""`ring sim eval`: its figures, a comparison of two policies, and its report."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ring.cli.command import Report
from ring.errors import InputError
from ring.model_names import DEFAULT_DETECTOR, FRONTIER_POLICY, NO_DETECTOR
from ring.report.scores import Outcome, Scores, breakdown, compare
from ring.report.text import score_table
from ring_sim.agents import load_agent
from ring_sim.benchmark import HEADLINE_ROBOTS
from ring_sim.evaluation import AgentSpec, Job, evaluate, jobs_for
from ring_sim.failures import STOPPED_WRONGLY, failure_table, score_with_failures
from ring_sim.supervised import GROUND_TRUTH

EPISODES = 200  # of `object` for each robot, and of any other task in all
WORLD_ROBOTS, WORLD_EPISODES = ("stretch", "locobot"), 20
POSITION_TOLERANCE_M = 0.3


def run(args: argparse.Namespace) -> Report:
    agent = _build_agent_spec(args)
    name = agent.label
    entrants = [(name, agent)]
    if args.against:
        entrants.append((f"{name}, again" if args.against == name else args.against, AgentSpec(args.against)))
        load_agent(args.against)  # a bad name fails before the other policy's hours are spent

    jobs = _list_jobs(args)
    if args.report:
        outcomes = _evaluate_and_report(args, jobs, entrants)
    else:
        outcomes = [evaluate(spec, jobs, args.workers, args.resume) for _, spec in entrants]
    if args.world and not jobs[0].draw().task.is_scored:
        return _report_unscored(args.world, outcomes[0])
    fields = _fields(outcomes[0])
    if not args.against:
        return Report(fields, _tables(fields))

    other, other_name = _fields(outcomes[1]), entrants[1][0]
    comparison = compare([(a.success, b.success) for a, b in zip(*outcomes, strict=True)])
    verdict = (
        f"{name} alone succeeded in {comparison['only_first']} episodes, and {other_name} alone in "
        f"{comparison['only_second']} (McNemar's exact test, p = {comparison['p_value']:.3g})"
    )
    text = f"{name}\n{_tables(fields)}\n\n{other_name}\n{_tables(other)}\n\n{verdict}"
    return Report(fields | {"against": other, "comparison": comparison}, text)


def _build_agent_spec(args: argparse.Namespace) -> AgentSpec:
    if not (args.supervisor or args.detector or args.policy == FRONTIER_POLICY):
        return AgentSpec(args.policy, args.control)
    if args.control:
        raise InputError(f"--control {args.control} applies to a policy alone, without the supervisor.")
    detector = args.detector or (DEFAULT_DETECTOR if args.world else NO_DETECTOR)
    if args.policy == FRONTIER_POLICY and detector == NO_DETECTOR:
        raise InputError(
            f"--policy {FRONTIER_POLICY} cannot recognize a goal: add --detector default or {GROUND_TRUTH}."
        )
    return AgentSpec(args.policy, detector=detector)


def _list_jobs(args: argparse.Namespace) -> list[Job]:
    if args.world and args.task != "object":
        raise InputError(f"--world has only the task object, and not {args.task}.")
    if args.resume and args.report:
        raise InputError("--resume saves outcomes and not steps, so it cannot be combined with --report.")
    robots = [args.robot] if args.robot else WORLD_ROBOTS if args.world else HEADLINE_ROBOTS
    episodes = (
        WORLD_EPISODES if args.world else EPISODES if args.task == "object" else EPISODES // len(robots)
    )
    jobs = jobs_for(robots, args.episodes or episodes, args.split, args.seed, args.first, args.task)
    return [
        job._replace(world=str(args.world.resolve()) if args.world else None, goal=args.goal) for job in jobs
    ]


def _report_unscored(world: Path, outcomes: Sequence[Outcome]) -> Report:
    rows = [
        {name: getattr(outcome, name) for name in ("robot", "episode", "goal", "steps", "collisions")}
        | {"is_done": outcome.failure == STOPPED_WRONGLY}
        for outcome in outcomes
    ]
    done_count = sum(row["is_done"] for row in rows)
    text = f"{world} has no objects.json: unscored. {done_count} of {len(rows)} searches ended in done."
    return Report({"episodes": len(rows), "success": None, "outcomes": rows}, text)


def _score_outcomes(outcomes: Sequence[Outcome]) -> Scores:
    scores = score_with_failures(outcomes)
    scores["wrong_done"] = scores["failures"][STOPPED_WRONGLY] / len(outcomes)
    errors_m = [outcome.position_error_m for outcome in outcomes if outcome.position_error_m is not None]
    if errors_m:  # a success without a position counts as inaccurate
        accurate_count = sum(error_m <= POSITION_TOLERANCE_M for error_m in errors_m)
        scores["accurate_positions"] = accurate_count / sum(outcome.success for outcome in outcomes)
    return scores


def _fields(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return breakdown(outcomes, _score_outcomes) | {"outcomes": [each._asdict() for each in outcomes]}


def _tables(fields: dict[str, Any]) -> str:
    """The scores come last, where the eye lands."""
    sections = [failure_table(fields)] if fields["success"] < 1 else []
    if (fraction := fields.get("accurate_positions")) is not None:
        sections.append(
            f"{fraction:.1%} of successes give a position within {POSITION_TOLERANCE_M} m of a target's box."
        )
    return "\n\n".join([*sections, score_table(fields)])


def _evaluate_and_report(
    args: argparse.Namespace, jobs: Sequence[Job], entrants: Sequence[tuple[str, AgentSpec]]
) -> list[list[Outcome]]:
    from ring.report.files import write_reports
    from ring.report.model import Study
    from ring_sim.tracing import Entrant, trace

    traced = trace([Entrant(*entrant) for entrant in entrants], jobs, args.workers)
    title = " against ".join(name for name, _ in entrants) + ", in simulation"
    robots = dict.fromkeys(job.robot for job in jobs)
    facts = {"Task": args.task, "Split": args.split, "Seed": str(args.seed), "Robots": ", ".join(robots)}
    handicap = f"Pictures and goals here are the true ones, which {args.control} kept from {args.policy}."
    study = Study(title, [each.episode for each in traced], facts, [handicap] if args.control else [])
    write_reports(args.report, study)
    return [[each.outcomes[side] for each in traced] for side in range(len(entrants))]
