"""What recording costs the policy node, with a 1280×720 camera of pure noise and five steps a second.

python tests/recording/recorder_cost.py
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import bags

from ring.mission.agent import SearchAgent
from ring.mission.decider import Decider
from ring.mission.messages import Capture
from ring.mission.observation import Observation
from ring.mission.status import State, Status

STEPS, PERIOD_S = 100, 0.2


def run(recorder):
    decider, frame = Decider(SearchAgent(bags.shipped_policy()), 0), bags.picture(0, 720, 1280)
    steps_s, started_cpu_s = [], time.process_time()
    for step in range(STEPS):
        capture, status, started_s = Capture(1, step), Status(State.RUNNING, 1, "mug", step), time.monotonic()
        if recorder:
            recorder.note_status(status, 0)
            recorder.note_frames(capture, [frame], [step])
        output = decider.decide(status, Observation([frame]))
        if recorder:
            recorder.note_decision(capture, output)
        steps_s.append(time.monotonic() - started_s)
        time.sleep(max(0, PERIOD_S - steps_s[-1]))
    if recorder:
        recorder.close()
    cpu_s = (time.process_time() - started_cpu_s) / STEPS
    return f"frame to action, median {1000 * median(steps_s):.1f} ms; CPU {1000 * cpu_s:.1f} ms a step"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for _ in range(2):
            print("without: ", run(None))
            print("recording:", run(bags.new_recorder(Path(folder))))
        print(
            f"{max(file.stat().st_size for file in Path(folder).rglob('*.mcap')) / STEPS / 1e6:.1f} MB a step"
        )
