"""Drives a search's steps under the guard: look, judge, set off, and go on judging."""

import math

from ring.motion.actions import Motion
from ring.motion.chaining import AHEAD, OVERSHOOT_M
from ring.motion.controller import Outcome, StepController
from ring.motion.guard.bumps import Bump
from ring.motion.guard.guard import Guard
from ring.motion.guard.head import Gaze, Glance, has_head
from ring.motion.guard.lookout import Lookout
from ring.motion.guard.shape import end_of
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState, Velocity, clamp
from ring.robots import Profile
from ring.sensing.ranges import DepthImage

_OLDEST_S = 0.8  # a backstop: a silent sensor is a fault well before this
_FRESH_WAIT_S = 5.0
_LEAST_AHEAD_M = 0.001  # so that the guard takes a robot past its goal to be going forward still


class Pilot:
    """Call `update` with every state, and send what it returns. `outcome` is set when a step has ended.

    A chained step has arrived once it is near its end, and goes on moving. The step that follows takes
    over at speed if it is forward too, and the guard has no doubt. Any other waits for rest.

    A head that carries the guard's camera keeps the policy's tilt only at rest: tilted, it would miss
    a table top or a shelf. It returns to its resting pitch for each step, and tilts again for the frame.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile, self._is_guarded = profile, not profile.guard.drive_unguarded
        self.guard = Guard(profile)
        self._lookout = Lookout(Gaze(profile.cameras[0].pitch_down_deg)) if profile.head else None
        self._may_glance, self._tilt_deg = has_head(profile), 0.0
        self._motion: Motion | None = None
        self._step: StepController | None = None
        self._last_step: StepController | None = None
        self._stale_s: float | None = None
        self._is_chained = False
        self.outcome: Outcome | None = None
        self.reason = ""

    @property
    def profile(self) -> Profile:
        return self._profile

    @property
    def glance(self) -> Glance:
        return self._lookout.glance if self._lookout else Glance()

    def begin_search(self) -> None:
        self.halt()
        self._last_step, self._tilt_deg = None, 0.0
        if self._lookout:
            self._lookout.reset()
        self.guard.begin_search()

    @property
    def goal(self) -> Pose | None:
        """Of the step under way, in the odometry's frame."""
        return self._step.goal if self._step else None

    @property
    def rolling_goal(self) -> Pose | None:
        """Where the next step starts, if a chained step has reported its arrival and is still moving."""
        step = self._step
        return step.goal if step and step.is_near_end and not step.outcome else None

    def check_motions(self) -> dict[str, str]:
        """The reason for each of `MOTIONS` that the guard would refuse as the next step. No side effects."""
        return self.guard.check_motions(self.rolling_goal)

    def begin_step(self, motion: Motion, may_chain: bool = False) -> None:
        """`Motion()` comes to rest, and then looks around."""
        last_step = self._step
        if self._motion and last_step and last_step.stalled_at:
            self.guard.add_bump(Bump(last_step.stalled_at, end_of(self._motion), last_step.reason))
        self.halt()
        self._motion, self._last_step = motion, last_step
        must_tilt_again = self._tilt_deg and self._is_guarded and self._may_glance
        may_chain = may_chain and self._profile.drive.chain_steps and not must_tilt_again
        self._is_chained = may_chain and motion == AHEAD

    def begin_look(self, down_rad: float) -> None:
        """Comes to rest, then tilts a movable head: at most that far either way from its resting pitch."""
        self.begin_step(Motion())
        down_deg = round(math.degrees(down_rad))
        self._tilt_deg = clamp(self._tilt_deg + down_deg, abs(down_deg))

    def halt(self) -> None:
        self._motion = self._step = self._stale_s = self.outcome = None
        self.reason = ""
        if self._lookout:
            self._lookout.look((), 0.0)

    def add_gaze(self, gaze: Gaze, clock_s: float) -> None:
        if self._lookout:
            self._lookout.add_gaze(gaze, clock_s)

    def add_depth(self, index: int, image: DepthImage) -> bool:
        """Whether it could be used: the head was still, and the pose is known."""
        if not self._lookout or self._profile.guard.depth[index].camera != 0:
            return self.guard.add_depth(index, image)
        gaze = self._lookout.gaze_at(image.stamp_s)
        if gaze is None or not self.guard.add_depth(index, image, gaze):
            return False
        self._lookout.image_taken(image.stamp_s)
        return True

    def update(self, state: BaseState) -> Velocity:
        self.guard.add_state(state)
        motion, last = self._motion, self._last_step
        if motion is None:
            return STOP
        if self._is_guarded and (fault := self.guard.odometry_fault):
            self.halt()
            self.outcome, self.reason = Outcome.STUCK, fault
            return STOP
        if self._step:
            self._watch(self._step, motion, state)
        elif last and last.is_near_end and not last.outcome:
            if not self._take_over(last, state):
                last.finish()
                self._watch(last, AHEAD, state)
                return last.update(state)
        elif last and last.is_near_end and last.outcome not in (Outcome.ARRIVED, Outcome.BLOCKED):
            self.outcome, self.reason = last.outcome, f"in the step before, {last.reason}"
        elif not any(motion) or self._has_looked(motion, state):
            self._set_off(motion, state)
        if (step := self._step) is None:
            return STOP
        velocity = step.update(state)
        if step.is_near_end:
            self.outcome = Outcome.ARRIVED
        elif step.outcome and not self.outcome and self._may_report(step.outcome, motion, state):
            self.outcome, self.reason = step.outcome, step.reason
        return velocity

    def _set_off(self, motion: Motion, state: BaseState) -> None:
        self._step = step = StepController(self._profile, motion, state, self._last_step)
        end = _remaining(step, motion, state)
        if self._is_guarded and any(motion) and (hazard := self.guard.hazard(end)):
            step.block(self.guard.add_advice(hazard, motion))
        else:
            self._chain(step, end)

    def _take_over(self, last: StepController, state: BaseState) -> bool:
        end = last.goal.compose(end_of(AHEAD)).relative_to(state.pose)
        if not (self._is_chained and last.may_extend and self._is_plain(end)):
            return False
        last.extend(state)
        self._step = last
        self._chain(last, end)
        return True

    def _chain(self, step: StepController, end: Pose) -> None:
        """It rolls on only into a whole further step that is free, so near things it stops as any step."""
        if self._is_chained:
            step.chain(may_roll_on=self._is_plain(end.compose(end_of(AHEAD))))

    def _is_plain(self, end: Pose) -> bool:
        """Whether the guard would let the robot go to `end`, with no wait and no glance."""
        return not self._is_guarded or (
            self.guard.age_s <= _OLDEST_S / 2
            and (not self._may_glance or self.guard.has_seen_floor(end))
            and not self.guard.hazard(end)
        )

    def _watch(self, step: StepController, motion: Motion, state: BaseState) -> None:
        if step.outcome or not (self._is_guarded and any(motion)):
            return
        if self.guard.age_s > _OLDEST_S:
            step.block("the guard has no recent range reading")
            return
        end = _remaining(step, motion, state)
        if step.is_rolling_on:
            if not self.guard.hazard_underway(end._replace(x=max(end.x + OVERSHOOT_M, _LEAST_AHEAD_M))):
                return
            step.finish()
        if step.is_chained:
            end = end._replace(x=max(end.x, _LEAST_AHEAD_M))
        if hazard := self.guard.hazard_underway(end):
            step.block(hazard)

    def _may_report(self, outcome: Outcome, motion: Motion, state: BaseState) -> bool:
        """Where a frame is to follow, only once the head is the policy's again."""
        if outcome not in (Outcome.ARRIVED, Outcome.BLOCKED):
            return True
        if lookout := self._lookout:
            lookout.tilt(self._tilt_deg, state.stamp_s)
            if not lookout.has_tilted(state.stamp_s):
                self._time_out_if(lookout.problem(state.stamp_s))
                return False
        return any(motion) or self._has_looked(motion, state)

    def _has_looked(self, motion: Motion, state: BaseState) -> bool:
        if not self._is_guarded:
            return True
        lookout = self._lookout if self._may_glance else None
        if lookout and any(motion):
            lookout.untilt(state.stamp_s)
        if lookout and lookout.is_busy:
            self._time_out_if(lookout.problem(state.stamp_s))
            return False
        if self.guard.age_s > _OLDEST_S / 2:
            self._stale_s = state.stamp_s if self._stale_s is None else self._stale_s
            if state.stamp_s - self._stale_s > _FRESH_WAIT_S:
                self._time_out_if("the guard has no recent range reading from a known pose")
            return False
        self._stale_s = None
        if lookout:
            lookout.look(self.guard.glances_before(end_of(motion)), state.stamp_s)
        return not (lookout and lookout.is_busy)

    def _time_out_if(self, problem: str) -> None:
        if problem:
            self.halt()
            self.outcome, self.reason = Outcome.TIMED_OUT, problem


def _remaining(step: StepController, motion: Motion, state: BaseState) -> Pose:
    """To the step's goal, which lies behind while a stalled step is undone."""
    left = step.goal.relative_to(state.pose)
    return Pose(yaw=left.yaw) if motion.turn_rad else left
