import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from ring.errors import InputError
from ring.perception.boxes import (
    compute_iou,
    crop_isolated,
    crop_with_context,
    suppress_nested_boxes,
    suppress_non_maxima,
)
from ring.perception.detector import Detector, locate_detector
from ring.perception.models import TextEmbeddings, to_proposal_pixels
from ring.perception.queries import QueryBuilder, list_colour_variants
from ring.perception.vocabulary import Vocabulary
from ring_export.detector import PROPOSAL, read_classes

VOCABULARY = Vocabulary(read_classes())
edges = st.lists(st.floats(0, 1, width=32), min_size=2, max_size=2).map(sorted)
boxes = st.tuples(edges, edges).map(lambda pair: np.array(pair, np.float32).T.ravel())


@pytest.fixture(scope="module")
def detector(tiny_detector_directory):
    return Detector.load(tiny_detector_directory, threads=1)


def test_detect_returns_several_distinct_boxes_by_descending_confidence(detector):
    detections = detector.detect(data.coffee(), ["Mug", "zebra crossing"])
    confidences = [detection.confidence for detection in detections]
    assert confidences == sorted(confidences, reverse=True)
    assert 0 < confidences[-1] < confidences[0] < 1
    for phrase in ("Mug", "zebra crossing"):
        phrase_boxes = np.array([detection.box for detection in detections if detection.goal == phrase])
        assert 1 < len(phrase_boxes) <= detector.manifest.proposal.max_candidates
        assert ((phrase_boxes >= 0) & (phrase_boxes <= 1)).all()
        assert np.triu(compute_iou(phrase_boxes, phrase_boxes), 1).max() <= detector.manifest.proposal.max_iou


def test_detections_do_not_depend_on_other_phrases(detector):
    alone = detector.detect(data.coffee(), ["mug"])
    together = [
        entry for entry in detector.detect(data.coffee(), ["bed", "mug", "cat"]) if entry.goal == "mug"
    ]
    assert [entry.box for entry in together] == [entry.box for entry in alone]
    assert [entry.confidence for entry in together] == pytest.approx(
        [entry.confidence for entry in alone], abs=1e-5
    )


def test_detect_is_deterministic_across_threads(detector):
    images = [data.coffee(), data.astronaut()] * 4
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(lambda image: detector.detect(image, ["green teapot"]), images))
    assert actual == [detector.detect(image, ["green teapot"]) for image in images]


def test_detect_classifies_no_crop_when_no_proposal_reaches_min_score(detector, monkeypatch):
    proposal = detector.manifest.proposal.model_copy(update={"min_score": 100.0})
    monkeypatch.setattr(detector, "manifest", detector.manifest.model_copy(update={"proposal": proposal}))
    monkeypatch.setattr(detector.image_encoder, "embed_crops", lambda *_: pytest.fail("classified a crop"))
    assert detector.detect(data.coffee(), ["mug"]) == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 3)])
def test_detect_accepts_extreme_image_shapes(detector, shape):
    assert detector.detect(np.zeros((*shape, 3), np.uint8), ["mug", "bed", "très longue phrase " * 20])


@pytest.mark.parametrize(
    ("image", "phrases", "expected_message"),
    [
        (np.zeros((8, 8), np.uint8), ["mug"], "RGB uint8"),
        (np.zeros((8, 8, 3), np.uint8), "mug", "sequence of strings"),
        (np.zeros((8, 8, 3), np.uint8), ["?!"], "names no object"),
        (np.zeros((8, 8, 3), np.uint8), ["mug " * 200], "the limit is 500"),
    ],
)
def test_detect_rejects_bad_input(detector, image, phrases, expected_message):
    with pytest.raises(InputError, match=expected_message):
        detector.detect(image, phrases)


@pytest.mark.parametrize("open_detector", [locate_detector, Detector.load])
def test_missing_detector_error_names_export_command(open_detector, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    for source in ("default", tmp_path):
        with pytest.raises(InputError, match="ring export detector"):
            open_detector(source)


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"format": "ring-bundle"}, "no detector"),
        ({"sha256": {"../other": ""}}, "sha256 must list"),
        ({"classes": [{"synonyms": ["mug"]}]}, "classes differ"),
    ],
)
def test_load_rejects_invalid_manifest(tiny_detector_directory, tmp_path, fields, expected_message):
    path = shutil.copytree(tiny_detector_directory, tmp_path / "detector") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    with pytest.raises(InputError, match=expected_message):
        Detector.load(path.parent)


def test_load_rejects_truncated_or_missing_file(tiny_detector_directory, tmp_path):
    path = shutil.copytree(tiny_detector_directory, tmp_path / "detector") / "classifier_image.onnx"
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"classifier_image\.onnx does not match its checksum"):
        Detector.load(path.parent)
    path.unlink()
    with pytest.raises(InputError, match=r"classifier_image\.onnx is missing"):
        locate_detector(path.parent)


def build_named_query(phrase, similar_name=None):
    """Target and rival names, from orthogonal embeddings. Only `similar_name` is close to a new phrase."""
    names = [*VOCABULARY.names, "unlisted"]
    identity = np.eye(len(names), dtype=np.float32)

    class FakeTextEncoder:
        def embed_phrases(self, phrases):
            rows = identity[[names.index(similar_name or "unlisted")] * len(phrases)]
            return TextEmbeddings(rows, rows)

    builder = QueryBuilder(VOCABULARY, TextEmbeddings(identity[:-1], identity[:-1]), FakeTextEncoder(), 0.7)
    query = builder.build_query(phrase)
    return (
        [names[index] for index in part.classifier.argmax(axis=1)] for part in (query.targets, query.rivals)
    )


@pytest.mark.parametrize(
    ("phrase", "similar_name", "compatible", "rival"),
    [
        ("the Sofa", None, {"couch", "settee"}, "armchair"),
        ("TV", None, {"television", "computer monitor", "monitor"}, "microwave"),
        ("garbage can", None, {"trash can", "bin"}, "vase"),
        ("mug", None, {"cup", "coffee cup"}, "drinking glass"),
        ("armchair", None, {"chair"}, "office chair"),
        ("leather armchairs by the bed", None, {"armchair", "chair"}, "bed"),
        ("telly", "television", {"television", "tv", "monitor"}, "laptop"),
    ],
)
def test_query_excludes_compatible_names_from_rivals(phrase, similar_name, compatible, rival):
    _, rivals = build_named_query(phrase, similar_name)
    assert rival in rivals
    assert not compatible.intersection(rivals)


def test_query_targets_include_subtypes_but_not_supertypes():
    assert "armchair" in next(build_named_query("chair"))
    assert next(build_named_query("armchair")) == ["armchair"]


def test_other_colours_are_rivals_of_coloured_phrase():
    variants = list_colour_variants("big red mug")
    assert "big blue mug" in variants
    assert "big red mug" not in variants
    assert list_colour_variants("orange") == list_colour_variants("shredded paper") == []
    _, rivals = build_named_query("big red mug")
    assert rivals.count("unlisted") == len(variants)


@pytest.mark.parametrize(("size", "expected"), [((640, 360), (448, 768)), ((360, 640), (768, 448))])
def test_proposal_input_keeps_aspect_ratio(size, expected):
    assert to_proposal_pixels(Image.new("RGB", size), PROPOSAL).shape == (1, 3, *expected)


def test_iou_of_known_boxes():
    others = np.array([[0, 0, 0.5, 0.5], [0.25, 0, 0.75, 0.5], [0.6, 0.6, 1, 1]])
    assert compute_iou(others[:1], others)[0] == pytest.approx([1, 1 / 3, 0])


@given(st.lists(boxes, min_size=1, max_size=12).map(np.stack))
def test_suppression_removes_only_boxes_that_overlap_a_better_one(candidates):
    kept = suppress_non_maxima(candidates, -np.arange(len(candidates)), 0.5, len(candidates))
    overlaps = compute_iou(candidates, candidates) > 0.5
    for index in range(len(candidates)):
        assert (index in kept) == (not any(overlaps[index, other] for other in kept if other < index))


def test_nested_box_is_removed_only_inside_a_better_one():
    whole, part, neighbour = [0, 0, 0.5, 1], [0.1, 0.1, 0.3, 0.3], [0.4, 0, 0.7, 1]
    candidates = np.array([part, whole, neighbour])
    assert suppress_nested_boxes(candidates, np.array([0.8, 0.9, 0.7])) == [1, 2]
    assert suppress_nested_boxes(candidates, np.array([0.9, 0.8, 0.7])) == [0, 1, 2]


@given(boxes)
def test_crops_contain_no_pixel_from_outside_image(box):
    image = Image.new("RGB", (61, 37), "white")
    assert (crop_with_context(image, box, 16) == 255).all()
    assert 255 in crop_isolated(image, box, 16)
    assert set(np.unique(crop_isolated(image, box, 16))) <= {128, 255}


def test_context_crop_is_square_and_isolated_crop_hides_surroundings():
    pixels = np.random.default_rng(0).integers(0, 256, (200, 400, 3), np.uint8)
    image, box = Image.fromarray(pixels), np.array([0.25, 0.25, 0.375, 0.3125])  # 50 × 12.5 pixels
    expected = image.resize((60, 60), Image.Resampling.BICUBIC, (95, 26.25, 155, 86.25))
    np.testing.assert_array_equal(crop_with_context(image, box, 60), expected)
    is_padding = (crop_isolated(image, box, 60) == 128).all(axis=(1, 2))
    assert np.flatnonzero(~is_padding).tolist() == list(range(22, 37))


@pytest.mark.parametrize(
    ("min_log_odds", "expected"), [(1e3, [crop_with_context]), (-1e3, [crop_with_context, crop_isolated])]
)
def test_second_crop_is_classified_only_for_promising_boxes(detector, monkeypatch, min_log_odds, expected):
    classifier = detector.manifest.classifier.model_copy(update={"second_crop_min_log_odds": min_log_odds})
    monkeypatch.setattr(detector, "manifest", detector.manifest.model_copy(update={"classifier": classifier}))
    embed_crops = Mock(wraps=detector.image_encoder.embed_crops)
    monkeypatch.setattr(detector.image_encoder, "embed_crops", embed_crops)
    detector.detect(data.coffee(), ["mug", "cup"])
    assert [call.args[2] for call in embed_crops.call_args_list] == expected
