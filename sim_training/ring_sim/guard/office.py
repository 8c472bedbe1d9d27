"""`ring bench guard --office`: how many steps that a real robot drove without contact the guard refuses."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ring.motion.actions import MOTIONS
from ring.motion.guard import Guard
from ring.motion.pose import Pose
from ring.motion.state import BaseState
from ring.robots import Profile
from ring.sensing.ranges import DepthImage
from ring_sim.guard.office_data import OFFICE_PROFILE, Reading, load_office_readings, load_states

MAX_REFUSED_PERCENT = 3.0
_STEP_M, _STEP_RAD = MOTIONS["move_ahead"].forward_m, MOTIONS["rotate_left"].turn_rad
_SETTING_OFF_M = 0.005


def split_into_steps(states: Sequence[BaseState]) -> dict[float, Pose]:
    """Cut the path wherever it has covered a step's distance or angle. Each end, by its start's stamp."""
    steps, start = {}, states[0]
    for state in states:
        end = state.pose.relative_to(start.pose)
        distance_m = math.hypot(end.x, end.y)
        if distance_m >= _STEP_M or abs(end.yaw) >= _STEP_RAD:
            steps[start.stamp_s], start = end, state
        elif not steps and math.dist(state.pose[:2], states[0].pose[:2]) < _SETTING_OFF_M:
            start = state  # the first step begins after the first readings
    return steps


def count_refusals(profile: Profile, readings: Iterable[Reading], steps: dict[float, Pose]) -> Counter[str]:
    """By reason, without its numbers. The guard has only the readings from before each step's start."""
    guard, refusals = Guard(profile), Counter[str]()
    for reading in readings:
        if isinstance(reading, BaseState):
            guard.add_state(reading)
            if reading.stamp_s in steps and (
                reason := guard.odometry_fault or guard.hazard(steps[reading.stamp_s])
            ):
                refusals[re.split(r" \d", reason)[0]] += 1
        elif isinstance(reading, DepthImage):
            guard.add_depth(0, reading)
        elif profile.guard.lasers:
            guard.add_scan(0, reading)
    return refusals


def measure_refusals(data_directory: Path) -> list[dict[str, Any]]:
    steps = split_into_steps(load_states(data_directory))
    results: list[dict[str, Any]] = []
    depth_only = OFFICE_PROFILE.model_copy(
        update={"guard": OFFICE_PROFILE.guard.model_copy(update={"lasers": ()})}
    )
    for name, profile in (("office_refused", OFFICE_PROFILE), ("office_refused_without_laser", depth_only)):
        refusals = count_refusals(profile, load_office_readings(data_directory), steps)
        percent = round(100 * refusals.total() / len(steps), 2)
        unit = f"% of {len(steps)} steps"
        results.append(
            {"name": name, "ours": percent, "baseline": None, "unit": unit, "counts": dict(refusals)}
        )
    results[0]["met"] = results[0]["ours"] <= MAX_REFUSED_PERCENT
    return results
