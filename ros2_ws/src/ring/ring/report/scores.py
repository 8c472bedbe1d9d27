"""The figures by which searches are judged, in simulation and on a robot."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Z_95 = 1.959964

Scores = dict[str, Any]


class Outcome(NamedTuple):
    robot: str
    episode: int
    goal: str
    success: bool
    steps: int
    expert_steps: int | None  # of the shortest way, if known
    collisions: int
    failure: str | None = None  # why it missed, where the simulator has judged that
    position_error_m: float | None = (
        None  # from the position that the supervisor reported to the target's box
    )
    policy_steps: int | None = None  # under the supervisor, the steps that the policy chose

    @property
    def sel(self) -> float | None:
        """Success weighted by episode length. A miss scores 0 however long the way was."""
        if not self.success:
            return 0.0
        return None if self.expert_steps is None else self.expert_steps / max(self.expert_steps, self.steps)

    @property
    def sc(self) -> float:
        """Success weighted by collisions."""
        return self.success / (1 + self.collisions)


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """A 95% interval for a share, which stays sensible near 0 and 1."""
    middle = successes + Z_95**2 / 2
    half = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    return max((middle - half) / (trials + Z_95**2), 0.0), min((middle + half) / (trials + Z_95**2), 1.0)


def score(outcomes: Sequence[Outcome]) -> Scores:
    """SEL is None unless every success has its shortest way, and the collision rate is None without steps."""
    count, steps = len(outcomes), sum(outcome.steps for outcome in outcomes)
    found = sum(outcome.success for outcome in outcomes)
    sels = [outcome.sel for outcome in outcomes if outcome.sel is not None]
    return {
        "episodes": count,
        "success": found / count,
        "success_interval": wilson_interval(found, count),
        "sel": sum(sels) / count if len(sels) == count else None,
        "sc": sum(outcome.sc for outcome in outcomes) / count,
        "collision_rate": sum(outcome.collisions for outcome in outcomes) / steps if steps else None,
        "safe_episodes": sum(outcome.collisions == 0 for outcome in outcomes) / count,
        "mean_steps": steps / count,
    }


def score_with_intervals(outcomes: Sequence[Outcome]) -> Scores:
    """No mean of values from 0 to 1 varies more than a share does, so Wilson's interval is safe for all."""
    scores, count = score(outcomes), len(outcomes)
    for name in ("sel", "sc", "safe_episodes"):
        mean = scores[name]
        scores[f"{name}_interval"] = None if mean is None else wilson_interval(mean * count, count)
    return scores | {"collision_rate_interval": _collision_rate_interval(outcomes)}


def _collision_rate_interval(outcomes: Sequence[Outcome]) -> tuple[float, float] | None:
    """Collisions come in bursts, so steps are not independent trials: Korn and Graubard's effective count."""
    from scipy.special import stdtrit

    count, steps = len(outcomes), sum(outcome.steps for outcome in outcomes)
    collisions = sum(outcome.collisions for outcome in outcomes)
    if count < 2 or collisions >= steps:
        return None
    rate = collisions / steps
    variance = count / (count - 1) * sum((o.collisions - rate * o.steps) ** 2 for o in outcomes) / steps**2
    effective_steps = min(rate * (1 - rate) / variance, steps) if variance else steps
    effective_steps *= (Z_95 / float(stdtrit(count - 1, 0.975))) ** 2
    return wilson_interval(rate * effective_steps, effective_steps)


def score_by(
    outcomes: Sequence[Outcome], field: str, scorer: Callable[[Sequence[Outcome]], Scores] = score
) -> dict[str, Scores]:
    values = dict.fromkeys(getattr(outcome, field) for outcome in outcomes)
    return {value: scorer([o for o in outcomes if getattr(o, field) == value]) for value in values}


def breakdown(outcomes: Sequence[Outcome], scorer: Callable[[Sequence[Outcome]], Scores] = score) -> Scores:
    """The scores of all outcomes, with `by_robot` and `by_goal`."""
    return scorer(outcomes) | {
        f"by_{field}": score_by(outcomes, field, scorer) for field in ("robot", "goal")
    }


def compare(pairs: Sequence[tuple[bool, bool]]) -> dict[str, Any]:
    """Two policies' successes on the same episodes. McNemar's exact test looks at those that only one won."""
    first, second = (sum(pair == only for pair in pairs) for only in ((True, False), (False, True)))
    tail = sum(math.comb(first + second, wins) for wins in range(min(first, second) + 1))
    return {"only_first": first, "only_second": second, "p_value": min(2 * tail / 2 ** (first + second), 1.0)}
