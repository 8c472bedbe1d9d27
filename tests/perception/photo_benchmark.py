"""The detector's recall, false alarms and calibration on photos with COCO annotations.

python tests/perception/photo_benchmark.py DIRECTORY [--split tuning --fit] [--cache DIRECTORY]

DIRECTORY holds the photos and `annotations.json`, in which each image has a `set`. Photos from
coco-train2017, which the models may have been trained on, are the tuning split. The others are held out.
Every photo is queried with every category name, exactly as the annotations spell it.
"""

import argparse
import hashlib
import json
import pickle
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from ring.files import replacing
from ring.perception.boxes import compute_iou, suppress_nested_boxes
from ring.perception.detector import Detector, compute_confidences
from ring.perception.manifest import Calibration
from ring.recording.photos import decode_photo

MIN_OBJECT_SIDE_PX = 24
MATCH_IOU = 0.5
BACKGROUND_IOU = 0.1  # boxes between this and MATCH_IOU are parts or groups, and calibration ignores them
TUNING_FALSE_ALARM_RATE = 0.007  # below the target of 1%, which a new sample must also meet
CONFIDENCE_BIN_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9)


class Pair(NamedTuple):
    """One photo and one category name."""

    name: str
    true_boxes: np.ndarray
    is_large: np.ndarray  # for each true box
    boxes: np.ndarray
    features: np.ndarray


def load_pairs(directory, split, detector, cache_directory=None):
    annotations = json.loads((directory / "annotations.json").read_text())
    names = {category["id"]: category["name"] for category in annotations["categories"]}
    objects = defaultdict(list)
    for annotation in annotations["annotations"]:
        objects[annotation["image_id"], names[annotation["category_id"]]].append(annotation["bbox"])
    images = [
        image for image in annotations["images"] if (image["set"] == "coco-train2017") == (split == "tuning")
    ]
    pairs = []
    for image in tqdm(images, unit="photo", mininterval=5):
        candidates = find_candidates(
            detector, directory / image["file_name"], list(names.values()), cache_directory
        )
        for name in names.values():
            corners, sizes = np.split(np.reshape(objects[image["id"], name], (-1, 4)), 2, axis=1)
            true_boxes = np.hstack([corners, corners + sizes]) / ([image["width"], image["height"]] * 2)
            empty = np.empty((0, 4)), np.empty((0, len(detector.manifest.calibration.weights)))
            pairs.append(
                Pair(name, true_boxes, sizes.min(axis=1) >= MIN_OBJECT_SIDE_PX, *candidates.get(name, empty))
            )
    return pairs


def find_candidates(detector, path, names, cache_directory):
    """The cache survives a new calibration, but does not notice a change to the code."""
    if cache_directory is None:
        return detector.find_candidates(decode_photo(path), names)
    key = detector.manifest.model_dump_json(exclude={"calibration", "provenance"}) + repr(names)
    cache_path = cache_directory / f"{hashlib.sha256(key.encode() + path.read_bytes()).hexdigest()}.pickle"
    if not cache_path.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        with replacing(cache_path) as temporary_path:
            temporary_path.write_bytes(pickle.dumps(find_candidates(detector, path, names, None)))
    return pickle.loads(cache_path.read_bytes())


def label_candidates(pairs):
    """The features of each box that is clearly right or clearly wrong, and whether it is right."""
    features = np.concatenate([pair.features for pair in pairs])
    ious = np.concatenate([compute_iou(pair.boxes, pair.true_boxes).max(axis=1, initial=0) for pair in pairs])
    is_clear = (ious >= MATCH_IOU) | (ious < BACKGROUND_IOU)
    return features[is_clear], ious[is_clear] >= MATCH_IOU


def fit_calibration(pairs):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression().fit(*label_candidates(pairs))
    weights, bias = model.coef_[0].round(3), model.intercept_[0].round(3)
    absent = [
        expit(pair.features @ weights + bias).max(initial=0) for pair in pairs if not len(pair.true_boxes)
    ]
    threshold = round(np.quantile(absent, 1 - TUNING_FALSE_ALARM_RATE), 3)
    return Calibration(weights=weights.tolist(), bias=bias, threshold=threshold)


def count_matches(true_boxes, boxes):
    """Each of `boxes`, in order, matches at most one true box that is still unmatched."""
    ious, count = compute_iou(boxes, true_boxes), 0
    for row in ious:
        if row.max(initial=0) >= MATCH_IOU:
            ious[:, row.argmax()] = 0
            count += 1
    return count


def compute_metrics(pairs, calibration):
    false_alarms, counts = [], defaultdict(list)
    for pair in pairs:
        confidences = compute_confidences(pair.features, calibration)
        kept = suppress_nested_boxes(pair.boxes, confidences)
        accepted = pair.boxes[kept][confidences[kept] >= calibration.threshold]
        if not len(pair.true_boxes):
            false_alarms.append(len(accepted) > 0)
        elif pair.is_large.any():
            match_count = count_matches(pair.true_boxes[pair.is_large], accepted)
            counts[pair.name].append(
                (match_count, pair.is_large.sum(), match_count > 0, len(accepted) > 0, 1)
            )
    matched, objects, located, reported, photos = np.array(
        [np.sum(rows, axis=0) for rows in counts.values()]
    ).T
    features, labels = label_candidates(pairs)
    confidences = compute_confidences(features, calibration)
    bins = np.digitize(confidences, CONFIDENCE_BIN_EDGES)
    return {
        "category_count": len(counts),
        "object_count": int(objects.sum()),
        "present_pair_count": int(photos.sum()),
        "object_recall": np.mean(matched / objects),
        "located_pair_recall": np.mean(located / photos),
        "pair_recall": np.mean(reported / photos),
        "absent_pair_count": len(false_alarms),
        "false_alarm_rate": np.mean(false_alarms),
        "objects_by_category": {
            name: f"{a} of {b}" for name, a, b in zip(counts, matched, objects, strict=True)
        },
        "reliability": [
            {
                "box_count": int(mask.sum()),
                "confidence": confidences[mask].mean(),
                "precision": labels[mask].mean(),
            }
            for mask in (bins == index for index in np.unique(bins))
        ],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument("--split", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--fit", action="store_true", help="fit a new calibration, and score that")
    parser.add_argument("--detector", default="default")
    parser.add_argument("--cache", type=Path, help="keep each photo's candidates in this directory")
    args = parser.parse_args()
    if args.fit and args.split != "tuning":
        parser.error("--fit requires --split tuning")
    detector = Detector.load(args.detector, threads=1)
    pairs = load_pairs(args.directory, args.split, detector, args.cache)
    calibration = fit_calibration(pairs) if args.fit else detector.manifest.calibration
    print(
        json.dumps({"calibration": calibration.model_dump()} | compute_metrics(pairs, calibration), indent=2)
    )
