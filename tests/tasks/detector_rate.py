"""How often the detector agrees with the simulator's boxes, in the validation houses.

python tests/tasks/detector_rate.py [DETECTOR]
"""

import sys

from ring.perception.boxes import compute_iou
from ring.perception.detector import Detector
from ring.policy.detector import BestBoxDetector
from ring_sim.benchmark import HEADLINE_ROBOTS
from ring_sim.boxes import TrueBoxes
from ring_sim.evaluation import jobs_for
from ring_sim.search import Search

MIN_IOU = 0.3


def get_boxes(detector, task, pose):
    """The detected box and the true box in the first camera, each of shape (1, 4)."""
    frame = task.scene.render(task.embodiment.cameras[0], pose)
    return detector.find(task.goal.category, [frame.rgb])[:1], TrueBoxes(task).in_frames([frame])[:1]


if __name__ == "__main__":
    detector, hits, false_alarms = BestBoxDetector(Detector.load(*sys.argv[1:], threads=1)), [], []
    for job in jobs_for(HEADLINE_ROBOTS, 15, "validation", 0):
        task, actions = job.draw()
        search = Search(task)
        for action in actions:
            search.step(action)
        hits.append(compute_iou(*get_boxes(detector, task, search.pose)).item() >= MIN_IOU)
        detected_box, true_box = get_boxes(detector, task, task.start)
        if not true_box.any():
            false_alarms.append(detected_box.any())
    print(f"Where the expert stops, it boxed the target in {sum(hits)} of {len(hits)} views.")
    print(f"At starts that show no such object, it drew a box in {sum(false_alarms)} of {len(false_alarms)}.")
