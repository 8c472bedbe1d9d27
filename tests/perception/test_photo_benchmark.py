import numpy as np
import pytest
from perception.photo_benchmark import Pair, compute_metrics

from ring_export.detector import CALIBRATION

LEFT, ALMOST_LEFT, RIGHT = [0, 0, 0.4, 1], [0.05, 0, 0.45, 1], [0.6, 0, 1, 1]


def build_pair(name, true_boxes, accepted_boxes, rejected_boxes=(), is_large=True):
    logits = [100] * len(accepted_boxes) + [-100] * len(rejected_boxes)
    boxes = np.reshape([*accepted_boxes, *rejected_boxes], (-1, 4))
    features = np.outer(logits, CALIBRATION.weights)
    return Pair(name, np.reshape(true_boxes, (-1, 4)), np.full(len(true_boxes), is_large), boxes, features)


def test_metrics_average_over_categories_and_match_each_box_once():
    pairs = [
        build_pair("cup", [LEFT, ALMOST_LEFT], [LEFT]),
        build_pair("cup", [LEFT], [RIGHT], [LEFT]),
        build_pair("bed", [RIGHT], [RIGHT]),
        build_pair("fork", [LEFT], [RIGHT], is_large=False),
        build_pair("bed", [], [LEFT, RIGHT]),
        *[build_pair("cup", [], [], [LEFT])] * 3,
    ]
    metrics = compute_metrics(pairs, CALIBRATION)
    assert metrics["object_recall"] == pytest.approx((1 / 3 + 1) / 2)
    assert metrics["located_pair_recall"] == pytest.approx((1 / 2 + 1) / 2)
    assert (metrics["pair_recall"], metrics["false_alarm_rate"], metrics["category_count"]) == (1, 0.25, 2)
