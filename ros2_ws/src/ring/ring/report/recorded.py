"""One of ring's own recordings, as an episode of a report."""

from dataclasses import replace

from ring.mission.status import State
from ring.motion.actions import DONE
from ring.motion.controller import Outcome
from ring.motion.pose import Pose
from ring.recording.layout import get_policy_label
from ring.recording.search import RecordedSearch, RecordedStep
from ring.report.model import LOST, Episode, Run, Step
from ring.report.pictures import add_findings, by_priority, picture_of


def episode_of(search: RecordedSearch, name: str, pictures: int) -> Episode:
    """Decodes the frames of so many steps at most. Lost steps keep their place, and so still count."""
    header, recorded = search.header, {step.number - 1: step for step in search.steps}
    steps = [
        _step(recorded[index], header.supervisor) if index in recorded else LOST
        for index in range(search.step_count)
    ]
    first_mishap = next((index for index, step in enumerate(steps) if step.note), None)
    for index in by_priority(len(steps), [first_mishap])[:pictures]:
        if index in recorded and (frames := search.frames(index + 1)):
            steps[index] = replace(
                steps[index], picture=picture_of(frames, recorded[index].decision.detections)
            )
    ending = "" if search.state in (State.STARTING, State.RUNNING) else search.state
    end_pose = search.track[-1] if search.track else None
    run = Run(get_policy_label(header.policy), steps, ending, search.reason, end_pose=end_pose)
    last = search.steps[-1].decision if search.steps else None
    target = last.target if last and last.action == DONE else None
    run = add_findings(run, search.search_map, target, Pose().relative_to(search.start_pose))
    robot = f"{header.robot} (simulated)" if header.sim else header.robot
    facts = {"Started": header.started, "Seed": str(header.seed), "Bundle": header.policy_name}
    if header.detector:
        facts["Detector"] = header.detector.name
    dry_run = ["this was a dry run, in which ring did not drive"] if header.dry_run else []
    return Episode(name, header.goal, robot, [run], facts=facts, warnings=[*dry_run, *search.warnings])


def mishap_of(outcome: str, reason: str) -> str:
    return "" if outcome == Outcome.ARRIVED else ": ".join(filter(None, (outcome, reason)))


def _step(step: RecordedStep, is_supervised: bool) -> Step:
    return Step(
        step.action,
        step.probabilities,
        pose=step.pose,
        note=mishap_of(step.outcome, step.reason),
        time_s=step.time_s,
        timings_ms={"decision": 1000 * step.inference_s},
        explanation=f"{step.decision.source}: {step.decision.reason}" if is_supervised else "",
    )
