"""Small studies and recordings, made without a simulator or a policy."""

import numpy as np

from ring.mission.decider import StepOutput
from ring.mission.messages import Capture, Order, StepResult
from ring.mission.observation import SupervisorDecision
from ring.mission.status import State, Status
from ring.motion.actions import ACTIONS, MOTIONS
from ring.motion.controller import Outcome
from ring.motion.pose import Pose
from ring.recording.layout import BundleIdentity, Header
from ring.recording.recorder import Recorder
from ring.report.model import Episode, Run, Step, Study
from ring.report.pictures import picture_of

MARKUP = '</script></title><!--<script><img src=x onerror="document.title=1"> $index & "ü'
FORMULA = '=HYPERLINK("x","y");+1\n@SUM(A1)'
AHEAD, LEFT, RIGHT, DONE = "move_ahead", "rotate_left", "rotate_right", "done"


def frame(number):
    return np.full((18, 32, 3), 20 * number % 256, np.uint8)


def chances(action):
    return {name: 0.7 if name == action else 0.05 for name in ACTIONS}


def run_of(policy, actions, success=None, collide_at=()):
    pose, steps = Pose(), []
    for index, action in enumerate(actions):
        picture, collided = picture_of([frame(index)]), index in collide_at
        steps.append(
            Step(action, chances(action), picture, pose, collided, timings_ms={"decision": 5 + index})
        )
        if action in MOTIONS and not collided:
            pose = pose.compose(Pose(MOTIONS[action].forward_m, 0, MOTIONS[action].turn_rad))
    return Run(policy, steps, "done", "", success, None if success is None else len(collide_at), pose)


def paired(name="first", goal="mug", robot="go1", policy="old", success=True):
    old = run_of(policy, [AHEAD, AHEAD, LEFT, AHEAD, DONE], success=False, collide_at=[3])
    new = run_of("new", [AHEAD, AHEAD, RIGHT, AHEAD, AHEAD, AHEAD, AHEAD, DONE], success)
    return Episode(name, goal, robot, [old, new], shortest_steps=4)


def full_of(text):
    """With `text` wherever a user's text can be."""
    noted = Run(text, [Step(text, {text: 1.0}, note=text, timings_ms={text: 1.0})], text, text, False, 0)
    episode = Episode(text, text, text, [noted], facts={text: text}, warnings=[text])
    return Study(text, [episode, paired(text, text, text, text)], {text: text}, [text])


def record(bag, steps, state=State.DONE, goal="mug", robot="go1", digest="ab" * 32, **flags):
    """As the policy node does. The second step is blocked; a `state` of None is a killed run."""
    policy = BundleIdentity(name="official", digest=digest, actions=ACTIONS, precision="fp32", provider="CPU")
    shared = {"ring_version": "0", "launcher_pid": 1, "profile": {}, "cameras": 1}
    header = Header(robot=robot, policy=policy, **shared, **{"sim": False, "dry_run": False} | flags)
    folder = bag.parent / ".recorder"
    recorder = Recorder(folder, header, lambda goal: 300)
    recorder.note_status(Status(State.RUNNING, 1, goal), seed=0)
    for index in range(steps):
        action = DONE if state is State.DONE and index == steps - 1 else AHEAD
        recorder.note_frames(Capture(1, index), [frame(index)], [100.0 + index])
        recorder.note_decision(
            Capture(1, index),
            StepOutput(SupervisorDecision(action, "policy", "", action, chances(action)), 0.25),
        )
        outcome = (Outcome.BLOCKED, "a chair") if index == 1 else (Outcome.ARRIVED, "")
        recorder.note_result(StepResult(Order(1, index + 1, action), *outcome))
    if state:
        recorder.note_status(Status(state, 1, goal, steps), seed=0)
    recorder.close(timeout_s=60)
    (written,) = folder.iterdir()
    return written.rename(bag)
