"""A study as plain data. The JSON file is this, and the page and the CSV files are made from it."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ring.report.model import Episode, Run, Step, Study
from ring.report.scores import Outcome, Scores, breakdown, compare, score_with_intervals

FORMAT_VERSION = 1

Data = dict[str, Any]


def summary_of(study: Study) -> Data:
    """All but the steps and the maps."""
    pairs = [[run.success for run in episode.runs] for episode in study.episodes if len(episode.runs) == 2]
    judged = [(first, second) for first, second in pairs if first is not None and second is not None]
    return {
        "format_version": FORMAT_VERSION,
        "title": study.title,
        "facts": dict(study.facts),
        "warnings": list(study.warnings),
        "scores": scores_by_policy(study),
        "comparison": compare(judged) if judged else None,
        "episodes": [_episode_summary(episode) for episode in study.episodes],
    }


def details_of(episode: Episode) -> Data:
    """What `summary_of` leaves out."""
    shapes = [
        shape._asdict() | {"corners": [[_rounded(x, 2), _rounded(y, 2)] for x, y in shape.corners]}
        for shape in episode.shapes
    ]
    return {"traces": [trace_of(run.steps) for run in episode.runs], "shapes": shapes}


def scores_by_policy(study: Study) -> list[Scores]:
    """Of the runs that someone judged."""
    outcomes = defaultdict(list)
    for number, episode in enumerate(study.episodes):
        for run in episode.runs:
            if outcome := outcome_of(episode, run, number):
                outcomes[run.policy].append(outcome)
    return [{"policy": name} | breakdown(each, score_with_intervals) for name, each in outcomes.items()]


def outcome_of(episode: Episode, run: Run, number: int = 0) -> Outcome | None:
    if run.success is None or run.collisions is None:
        return None
    return Outcome(
        episode.robot,
        number,
        episode.goal,
        run.success,
        len(run.steps),
        episode.shortest_steps,
        run.collisions,
    )


def trace_of(steps: Sequence[Step]) -> dict[str, list[Any]]:
    """Columns with a value for each step. Those that hold nothing are left out."""
    columns: dict[str, list[Any]] = {
        "action": [step.action for step in steps],
        "collided": [step.collided for step in steps],
        "note": [step.note or None for step in steps],
        "explanation": [step.explanation or None for step in steps],
        "time_s": [_rounded(step.time_s, 3) for step in steps],
        "x_m": [step.pose and _rounded(step.pose.x, 3) for step in steps],
        "y_m": [step.pose and _rounded(step.pose.y, 3) for step in steps],
        "yaw_deg": [step.pose and _rounded(math.degrees(step.pose.yaw), 1) for step in steps],
    }
    for name in dict.fromkeys(name for step in steps for name in step.probabilities):
        columns[f"p_{name}"] = [_rounded(step.probabilities.get(name), 4) for step in steps]
    for name in dict.fromkeys(name for step in steps for name in step.timings_ms):
        columns[f"{name}_ms"] = [_rounded(step.timings_ms.get(name), 1) for step in steps]
    return {
        name: values
        for name, values in columns.items()
        if name in ("action", "collided") or any(value is not None for value in values)
    }


def _episode_summary(episode: Episode) -> Data:
    difference = episode.first_difference
    return {
        "name": episode.name,
        "goal": episode.goal,
        "robot": episode.robot,
        "shortest_steps": episode.shortest_steps,
        "first_different_step": None if difference is None else difference + 1,
        "facts": dict(episode.facts),
        "warnings": list(episode.warnings),
        "runs": [_run_summary(run, outcome_of(episode, run)) for run in episode.runs],
    }


def _run_summary(run: Run, outcome: Outcome | None) -> Data:
    points = [pose[:2] for pose in (*(step.pose for step in run.steps), run.end_pose) if pose]
    decisions_ms = [step.timings_ms["decision"] for step in run.steps if "decision" in step.timings_ms]
    end = run.end_pose
    return {
        "policy": run.policy,
        "success": run.success,
        "ending": run.ending,
        "reason": run.reason,
        "steps": len(run.steps),
        "collisions": run.collisions,
        "sel": outcome and _rounded(outcome.sel, 4),
        "sc": outcome and _rounded(outcome.sc, 4),
        "distance_m": _rounded(sum(math.dist(*leg) for leg in pairwise(points)), 2) if points else None,
        "median_decision_ms": _rounded(statistics.median(decisions_ms), 1) if decisions_ms else None,
        "end_x_m": end and _rounded(end.x, 3),
        "end_y_m": end and _rounded(end.y, 3),
        "end_yaw_deg": end and _rounded(math.degrees(end.yaw), 1),
    }


def _rounded(value: float | None, digits: int) -> float | None:
    """JSON has no NaN, which a damaged recording may hold."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None
