import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from perception.tiny_models import CROP_SIZE_PX, IMAGE_SIZE_PX, use_tiny_models
from PIL import Image
from skimage import data

from ring.cli import main
from ring.errors import RingError
from ring.perception.boxes import crop_with_context
from ring.perception.detector import Detector
from ring.perception.models import TextEncoder, load_proposal_tokenizer, to_crop_pixels
from ring_export import detector, detector_graphs, quantise
from ring_export.rounding import NON_SATURATING_MAX_LEVEL, round_weight


def run_graph(path, **inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)


@torch.no_grad()
def test_proposals_match_transformers(tiny_models, tiny_detector_directory):
    image = data.astronaut()[:IMAGE_SIZE_PX, :IMAGE_SIZE_PX]
    exported = Detector.load(tiny_detector_directory)
    proposals = exported.image_encoder.propose_boxes(Image.fromarray(image))
    logits = proposals.embeddings @ exported.get_query("vase").targets.proposal.T + proposals.logit_offsets

    tokenizer = load_proposal_tokenizer(tiny_detector_directory)
    pixels = (image / 255 - detector_graphs.CLIP_PIXEL_MEAN) / detector_graphs.CLIP_PIXEL_STD
    expected = tiny_models.owl(
        input_ids=torch.tensor([tokenizer.encode("a photo of a vase").ids]),
        pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None],
    )
    centres, sizes = expected.pred_boxes[0].split(2, dim=1)
    corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1)
    np.testing.assert_allclose(proposals.boxes, corners, atol=1e-4)
    np.testing.assert_allclose(logits, expected.logits[0], atol=5e-3)  # the text weights are in fp16


@pytest.mark.parametrize(("row_count", "column_count"), [(2, 4), (4, 3)])
def test_boxes_are_fractions_of_non_square_image(tiny_models, row_count, column_count):
    class WeightsWithoutBoxOffsets(detector_graphs.PretrainedWeights):
        def get_tensor(self, name):
            return super().get_tensor(name) * np.float32(not name.startswith("box_head.dense2"))

    graph = detector_graphs.build_proposal_image_graph(
        WeightsWithoutBoxOffsets(tiny_models.directory / "owl")
    )
    pixels = np.zeros((1, 3, 32 * row_count, 32 * column_count), np.float32)
    boxes, _, _ = run_graph(graph.SerializeToString(), pixels=pixels)
    # A default box is one patch in size, and centred on its patch's bottom right corner.
    assert len(boxes) == row_count * column_count
    np.testing.assert_allclose(boxes[1] * ([column_count, row_count] * 2), [1.5, 0.5, 2.5, 1.5], atol=2e-3)


@torch.no_grad()
def test_classifier_matches_transformers(tiny_models, tiny_detector_directory):
    exported, image = Detector.load(tiny_detector_directory), Image.fromarray(data.coffee())
    config = exported.manifest.classifier
    encoder = TextEncoder(tiny_detector_directory, "a photo of ", config.text_length, threads=1)
    embeddings = exported.image_encoder.embed_crops(image, detector.SAMPLE_BOXES, crop_with_context)
    pixels = to_crop_pixels(image, detector.SAMPLE_BOXES, crop_with_context, CROP_SIZE_PX)
    token_ids = torch.from_numpy(encoder.tokenize_for_classifier("a photo of an apple"))
    expected = tiny_models.siglip(input_ids=token_ids, pixel_values=torch.from_numpy(pixels))
    logits = embeddings @ encoder.embed_phrases(["apple"]).classifier.T
    np.testing.assert_allclose(logits, expected.logits_per_image - tiny_models.siglip.logit_bias, atol=2e-3)


def test_proposal_tokenizer_marks_word_ends_and_keeps_end_token_when_truncating(
    tiny_models, tiny_detector_directory
):
    vocabulary = json.loads((tiny_models.directory / "owl/vocab.json").read_text())
    tokenizer = load_proposal_tokenizer(tiny_detector_directory)
    expected = ["<|startoftext|>", "t", "v</w>", "4</w>", "2</w>", "<|endoftext|>"]
    assert tokenizer.encode("tv 42").ids == [vocabulary[token] for token in expected]
    ids = tokenizer.encode("tv " * 100).ids
    assert (len(ids), ids[-1]) == (32, vocabulary["<|endoftext|>"])


def test_weight_levels_cannot_saturate_16_bit_pair_sums():
    generator = np.random.default_rng(0)
    weight, inputs = generator.standard_normal((2, 64, 64), np.float32)
    levels, _ = round_weight(weight, inputs.T @ inputs, NON_SATURATING_MAX_LEVEL)
    assert 30_000 < 2 * 255 * int(np.abs(levels).max()) < 2**15


def test_export_command_writes_int8_detector_to_default_directory(tiny_models, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with use_tiny_models(tiny_models):
        assert main(["export", "detector", "--json"]) == 0
    fields = json.loads(capsys.readouterr().out)
    assert fields["detector"] == str(tmp_path / "ring/detector")
    assert set(fields["fidelity"]) == {"proposal_image", "classifier_image"}
    (tmp_path / "ring/detector/proposal_image.fp32.weights").unlink()  # a CPU does not read it
    exported = Detector.load(device="cpu")
    assert all(
        exported.detect(data.coffee()[:height, :width], ["cup"]) for height, width in [(400, 90), (90, 600)]
    )


def test_export_omits_int8_graph_that_fails_fidelity_check(tiny_models, tmp_path, monkeypatch):
    monkeypatch.setattr(detector, "NON_SATURATING_MAX_LEVEL", 1)
    with use_tiny_models(tiny_models):
        assert detector.export_detector(tmp_path).fidelity == {}
    assert not list(tmp_path.glob("*int8*"))


def test_failed_export_keeps_previous_detector(tiny_models, tmp_path, monkeypatch):
    def fail_with_full_disk(*_):
        raise OSError(28, "No space left on device")

    with use_tiny_models(tiny_models):
        detector.export_detector(tmp_path / "detector", use_int8=False)
        before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
        monkeypatch.setattr(quantise, "to_int8", fail_with_full_disk)
        with pytest.raises(RingError, match="No space left"):
            detector.export_detector(tmp_path / "detector")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_export_rejects_directory_with_other_files(tiny_models, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("keep")
    with use_tiny_models(tiny_models):
        assert main(["export", "detector", "--out", str(tmp_path)]) == 2
    assert "is not empty" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_export_and_detection_do_not_import_torch():
    code = (
        "import sys, ring_export.cli, ring_export.detector, ring.cli.detect; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
