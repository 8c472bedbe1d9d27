"""Downloads the real models (2.1 GB). A short vocabulary and no int8 keep the export quick."""

import shutil

import numpy as np
from skimage import data

from ring.perception.boxes import compute_iou
from ring.perception.detector import Detector
from ring_export import detector

CLASS_NAMES = {"cup", "spoon", "bowl", "plate", "table", "cat", "dog", "sofa", "wall", "vase"}
SPOON_BOX = (0.54, 0.16, 0.71, 0.82)  # model-labelled


def test_pretrained_detector_finds_present_objects_and_no_absent_one(tmp_path, monkeypatch):
    classes = tuple(entry for entry in detector.read_classes() if entry.synonyms[0] in CLASS_NAMES)
    monkeypatch.setattr(detector, "read_classes", lambda: classes)
    detector.export_detector(tmp_path / "detector", use_int8=False)
    exported = Detector.load(tmp_path / "detector")
    phrases = ["cup", "teaspoon", "cat", "sofa", "bicycle"]
    coffee, cat = (
        [
            detection
            for detection in exported.detect(image, phrases)
            if detection.confidence >= exported.threshold
        ]
        for image in (data.coffee(), data.chelsea())
    )
    shutil.rmtree(tmp_path / "detector")  # over a gigabyte
    assert {detection.goal for detection in coffee} == {"cup", "teaspoon"}
    assert {detection.goal for detection in cat} == {"cat"}
    spoon_boxes = np.array([detection.box for detection in coffee if detection.goal == "teaspoon"])
    assert compute_iou(spoon_boxes, np.array([SPOON_BOX])).max() > 0.5
