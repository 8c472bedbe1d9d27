"""A replay, as a report's study and as text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ring.recording.footage import Moment
from ring.recording.layout import get_policy_label
from ring.recording.replay import Choice, Passenger
from ring.recording.results import Results
from ring.report.model import LOST, Episode, Run, Step, Study
from ring.report.recorded import episode_of, mishap_of
from ring.report.text import printable


def study_of(results: Results, pictures: Sequence[bytes], robot: str) -> Study:
    """Two policies stand side by side. One stands beside what was really done, where that is known."""
    passengers, name = results.passengers, results.name
    moments = [choice.moment for choice in passengers[0].choices]
    picture_at = {moment.number: picture for moment, picture in zip(moments, pictures, strict=True)}
    end_pose = results.footage.end_pose
    is_alone = len(passengers) == 1
    runs = [
        Run(
            label,
            _numbered({c.moment.number: _chosen(c, picture_at, is_alone) for c in rider.choices}),
            end_pose=end_pose,
        )
        for label, rider in zip(_labels(passengers), passengers, strict=True)
    ]
    facts = {"Seed": str(passengers[0].seed)} | results.footage.topics
    real = []
    if results.search:
        recorded = episode_of(results.search, name, pictures=0)
        (run,), robot, facts = recorded.runs, recorded.robot, {**recorded.facts, **facts}
        steps = [replace(step, picture=picture_at.get(number)) for number, step in enumerate(run.steps, 1)]
        real = [replace(run, policy=f"recorded: {run.policy}", steps=steps)]
        runs = [replace(replayed, search_map=run.search_map, target_m=run.target_m) for replayed in runs]
    elif driven := {m.number: _placed(Step(m.taken), m, picture_at) for m in moments if m.taken}:
        real = [Run("driver", _numbered(driven), end_pose=end_pose)]
    for run, passenger in zip(runs, passengers, strict=True):
        if verdict := _verdict(results, passenger):
            facts[f"Agreement of {run.policy}"] = verdict
    shown = [*real, *runs][-2:]
    episode = Episode(name, passengers[0].goal, robot, shown, facts=facts, warnings=results.warnings)
    return Study(f"Replay of {name}", [episode])


def text_of(results: Results) -> str:
    passengers, labels = results.passengers, _labels(results.passengers)
    has_driver = passengers[0].agreement.agreement is not None
    heading = {"recording": "recorded", "photos": "photo"}.get(
        results.footage.KIND, "driver" if has_driver else "time"
    )
    rows = [["step", heading, *(f"  {label}" for label in labels)]]
    for choices in zip(*(passenger.choices for passenger in passengers), strict=True):
        rows.append([str(choices[0].moment.number), _what_happened(choices[0].moment), *map(_cell, choices)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"{passengers[0].goal}, seed {passengers[0].seed}"]
    lines += [f"{use}: {topic}" for use, topic in results.footage.topics.items()]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    for label, passenger in zip(labels, passengers, strict=True):
        if verdict := _verdict(results, passenger):
            lines.append(f"{label} agrees at {verdict}")
    return "\n".join(map(printable, [*lines, *(f"warning: {warning}" for warning in results.warnings)]))


def _labels(passengers: Sequence[Passenger]) -> list[str]:
    labels = [get_policy_label(rider.identity) for rider in passengers]
    return labels if len(set(labels)) == len(labels) else [labels[0], f"{labels[1]} again"]


def _verdict(results: Results, passenger: Passenger) -> str:
    scores = passenger.agreement
    if scores.agreement is None:
        return ""
    count = sum(choice.agrees is not None for choice in passenger.choices)
    parts = [f"{round(scores.agreement * count)} of {count} steps ({scores.agreement:.0%})"]
    if scores.first_difference:
        parts.append(f"first differs at step {scores.first_difference}")
    if results.is_same_search(passenger):
        parts.append(
            f"the same bundle, with probabilities within {scores.largest_probability_difference or 0:.1e}"
        )
    else:
        parts.append(f"its likeliest action at {scores.top_agreement:.0%}")
        parts.append(f"mean probability of the action taken {scores.probability_of_taken:.2f}")
    return "; ".join(parts)


def _what_happened(moment: Moment) -> str:
    if moment.taken:
        return moment.taken + (f" ({moment.outcome})" if moment.outcome not in ("", "arrived") else "")
    return moment.file or ("lost" if moment.time_s is None else f"at {moment.time_s:.1f} s")


def _cell(choice: Choice) -> str:
    mark = "≠" if choice.agrees is False else " "
    source = "" if choice.decision.source == "policy" else f" {choice.decision.source}"
    probability = choice.probabilities.get(choice.action)  # None if the policy has no such action or goal
    return f"{mark} {choice.action:18} {'' if probability is None else f'{probability:.2f}'}{source}"


def _chosen(choice: Choice, picture_at: Mapping[int, bytes], is_alone: bool) -> Step:
    """Two policies leave no room for the recorded run, so they tell of its mishaps."""
    moment, timings_ms = choice.moment, {"decision": 1000 * choice.inference_s}
    mishap = "" if is_alone else mishap_of(moment.outcome, moment.reason)
    note = mishap and f"the recorded {moment.taken}: {mishap}"
    decision = choice.decision
    is_supervised = decision.source != "policy" or (decision.searched_area_m2, decision.detections) != (
        None,
        None,
    )
    step = Step(choice.action, choice.probabilities, note=note, timings_ms=timings_ms)
    return _placed(
        replace(step, explanation=decision.explanation if is_supervised else ""), moment, picture_at
    )


def _placed(step: Step, moment: Moment, picture_at: Mapping[int, bytes]) -> Step:
    return replace(step, picture=picture_at[moment.number], pose=moment.pose, time_s=moment.time_s)


def _numbered(steps: Mapping[int, Step]) -> list[Step]:
    """Lost steps keep their place, so that the page counts as the recording does."""
    return [steps.get(number, LOST) for number in range(1, max(steps) + 1)]
