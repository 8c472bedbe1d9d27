"""Exporting the detector: download, build, quantise, check, and move into place. Needs no torch."""

import json
import logging
from collections.abc import Sequence
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from PIL import Image
from tqdm import tqdm

from ring.errors import RingError
from ring.perception.boxes import crop_with_context
from ring.perception.detector import Detector
from ring.perception.manifest import (
    CLASSIFIER_TOKENIZER_FILE,
    EMBEDDINGS_FILE,
    KNOWN_FILES,
    PROPOSAL_TOKENIZER_FILE,
    Calibration,
    ClassifierConfig,
    DetectorManifest,
    ProposalConfig,
    get_graph_files,
    read_manifest_fields,
)
from ring.perception.models import TextEncoder, to_crop_pixels, to_proposal_pixels
from ring.perception.vocabulary import ObjectClass, Vocabulary
from ring.policy import fidelity
from ring.policy.bundle import sha256
from ring.policy.graphs import Graph
from ring.policy.manifest import MANIFEST_FILE
from ring.policy.precisions import EXACT, PRECISIONS, graph_file
from ring.policy.providers import CPU, open_session, session_options
from ring_export import detector_graphs, hub, photos, quantise
from ring_export.detector_graphs import PretrainedWeights
from ring_export.rounding import NON_SATURATING_MAX_LEVEL
from ring_export.storage import save_graph, stage_directory, validate_output_directory

PROPOSAL_REPOSITORY = "google/owlvit-base-patch32"
CLASSIFIER_REPOSITORY = "google/siglip2-base-patch16-224"
REPOSITORY_FILES = {
    PROPOSAL_REPOSITORY: ("config.json", "vocab.json", "merges.txt", "model.safetensors"),
    CLASSIFIER_REPOSITORY: ("config.json", "tokenizer.model", "model.safetensors"),
}

PROMPT_PREFIX = "a photo of "
PROPOSAL = ProposalConfig(long_side_px=768, patch_size_px=32, min_score=-6.0, max_iou=0.5, max_candidates=6)
CLASSIFIER = ClassifierConfig(
    crop_size_px=160, second_crop_min_log_odds=-3.0, text_length=64, synonym_cosine=0.7
)
# Fitted by tests/perception/photo_benchmark.py --fit. Fit it again after any change to the values above.
CALIBRATION = Calibration(weights=(0.816, 0.693), bias=1.001, threshold=0.301)

# Of the worst 1% of embeddings. Below the policy's limit: rounding changes a few of OWL-ViT's boxes a lot,
# and the calibration and the published recall are both measured in int8.
MIN_WORST_COSINE = 0.9
# Regions of each calibration and fidelity photo that stand for large, medium and small objects.
SAMPLE_BOXES = np.array([[0, 0, 1, 1], [0.2, 0.2, 0.5, 0.5], [0.6, 0.5, 0.7, 0.6]], np.float32)

log = logging.getLogger(__name__)


def export_detector(output_directory: Path, use_int8: bool = True) -> DetectorManifest:
    """Write the detector. On any failure, `output_directory` is left as it was."""
    with stage_directory(output_directory, "detector", validate_destination) as directory:
        owl_directory, siglip_directory = map(download_model, REPOSITORY_FILES)
        owl, siglip = PretrainedWeights(owl_directory), PretrainedWeights(siglip_directory)
        classes = read_classes()
        _write_text_encoder(directory, owl, siglip)
        _write_vocabulary_embeddings(directory, Vocabulary(classes).names)
        metrics = _write_image_graphs(directory, owl, siglip, use_int8)
        manifest = DetectorManifest(
            prompt_prefix=PROMPT_PREFIX,
            proposal=PROPOSAL,
            classifier=CLASSIFIER,
            calibration=CALIBRATION,
            classes=classes,
            fidelity=metrics,
            provenance={
                "proposal": {"repository": PROPOSAL_REPOSITORY, "revision": owl_directory.name},
                "classifier": {"repository": CLASSIFIER_REPOSITORY, "revision": siglip_directory.name},
                "exported_with": {package: version(package) for package in ("ring-nav", "onnxruntime")},
            },
            sha256={path.name: sha256(path) for path in sorted(directory.iterdir())},
        )
        (directory / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        log.info("Checking that the detector loads and runs")
        Detector.load(directory, device="cpu").detect(photos.for_judging()[0], ["cup"])
    return manifest


def validate_destination(output_directory: Path) -> None:
    validate_output_directory(output_directory, "detector", read_manifest_fields, KNOWN_FILES)


def download_model(repository: str) -> Path:
    """The directory in the Hugging Face cache that holds the model's files."""
    log.info("Fetching %s", repository)
    directories = {hub.download(repository, name).parent for name in REPOSITORY_FILES[repository]}
    if len(directories) > 1:
        raise RingError(f"{repository} changed during the download. Run the command again.")
    return directories.pop()


def read_classes() -> tuple[ObjectClass, ...]:
    text = resources.files("ring_export").joinpath("detector_vocabulary.txt").read_text(encoding="utf-8")
    entries = (line.partition(": ") for line in text.splitlines() if line and not line.startswith("#"))
    return tuple(
        ObjectClass(synonyms=tuple(synonyms.split(", ")), subtypes=tuple(filter(None, subtypes.split(", "))))
        for synonyms, _, subtypes in entries
    )


def build_clip_tokenizer(directory: Path, max_length: int) -> dict[str, Any]:
    """CLIP's byte-level BPE for cleaned text, as a `tokenizer.json` that Tokenizers 0.x and 1.x read."""
    vocabulary = json.loads((directory / "vocab.json").read_text(encoding="utf-8"))
    _header, *merges = (directory / "merges.txt").read_text(encoding="utf-8").splitlines()
    start, end = "<|startoftext|>", "<|endoftext|>"
    words = {"Regex": r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"}
    return {
        "version": "1.0",
        "added_tokens": [],
        "truncation": {
            "direction": "Right",
            "max_length": max_length,
            "strategy": "LongestFirst",
            "stride": 0,
        },
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [
                {"type": "Split", "pattern": words, "behavior": "Removed", "invert": True},
                {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
            ],
        },
        "model": {
            "type": "BPE",
            "end_of_word_suffix": "</w>",
            "vocab": vocabulary,
            "merges": [merge.split() for merge in merges],
        },
        "post_processor": {
            "type": "RobertaProcessing",
            "cls": [start, vocabulary[start]],
            "sep": [end, vocabulary[end]],
            "trim_offsets": False,
            "add_prefix_space": False,
        },
    }


def _write_text_encoder(directory: Path, owl: PretrainedWeights, siglip: PretrainedWeights) -> None:
    max_length = len(owl.get_tensor("owlvit.text_model.embeddings.position_embedding.weight"))
    tokenizer_json = json.dumps(build_clip_tokenizer(owl.directory, max_length))
    (directory / PROPOSAL_TOKENIZER_FILE).write_text(tokenizer_json, encoding="utf-8")
    (directory / CLASSIFIER_TOKENIZER_FILE).write_bytes((siglip.directory / "tokenizer.model").read_bytes())
    for graph, build_graph, weights in (
        ("proposal_text", detector_graphs.build_proposal_text_graph, owl),
        ("classifier_text", detector_graphs.build_classifier_text_graph, siglip),
    ):
        save_graph(quantise.with_float16_matrices(build_graph(weights)), directory, graph, "fp16")


def _write_vocabulary_embeddings(directory: Path, names: Sequence[str]) -> None:
    encoder = TextEncoder(directory, PROMPT_PREFIX, CLASSIFIER.text_length, threads=None)
    rows = [
        encoder.embed_phrases([name])
        for name in tqdm(names, "Embedding the vocabulary", unit="name", mininterval=1)
    ]
    proposal, classifier = map(np.concatenate, zip(*rows, strict=True))
    np.savez(directory / EMBEDDINGS_FILE, names=np.array(names), proposal=proposal, classifier=classifier)


def _write_image_graphs(
    directory: Path, owl: PretrainedWeights, siglip: PretrainedWeights, use_int8: bool
) -> dict[str, dict[str, float]]:
    """Returns the fidelity of each int8 graph that was written."""
    metrics = {}
    for graph, build_graph, to_pixels in (
        (
            "proposal_image",
            lambda: detector_graphs.build_proposal_image_graph(owl),
            lambda image: to_proposal_pixels(image, PROPOSAL),
        ),
        (
            "classifier_image",
            lambda: detector_graphs.build_classifier_image_graph(siglip, CLASSIFIER.crop_size_px),
            lambda image: to_crop_pixels(image, SAMPLE_BOXES, crop_with_context, CLASSIFIER.crop_size_px),
        ),
    ):
        model = build_graph()
        if not use_int8:
            save_graph(model, directory, graph, EXACT)
            continue
        calibration_feeds, fidelity_feeds = (
            [{"pixels": to_pixels(Image.fromarray(image))} for image in images]
            for images in (photos.for_calibration(), photos.for_judging()[: fidelity.CHECK_PHOTOS])
        )
        if graph_metrics := _write_with_int8(model, directory, graph, calibration_feeds, fidelity_feeds):
            metrics[graph] = graph_metrics
    return metrics


def _write_with_int8(
    model: onnx.ModelProto,
    directory: Path,
    graph: str,
    calibration_feeds: Sequence[quantise.Feed],
    fidelity_feeds: Sequence[quantise.Feed],
) -> dict[str, float] | None:
    """Writes fp32, and int8 if it passes the check. Its sums never saturate, so one CPU checks for all."""
    log.info("Quantising %s", graph)
    quantised = quantise.to_int8(model, calibration_feeds, quantise.EVENED_INPUTS, NON_SATURATING_MAX_LEVEL)
    embeddings = []
    for number_format, variant in (("int8", quantised), (EXACT, model)):
        save_graph(variant, directory, graph, number_format)
        path, options = (
            directory / graph_file(graph, number_format),
            session_options(graph, PRECISIONS[EXACT], CPU, None),
        )
        run_graph = Graph(path.name, open_session(path, CPU, options, directory))
        embeddings.append(np.concatenate([run_graph(**feed)["embeddings"] for feed in fidelity_feeds]))
    mean_cosine, worst_cosine = fidelity.compare_features(*embeddings)
    log.info("%s in int8: mean cosine %.4f, worst 1%% %.4f", graph, mean_cosine, worst_cosine)
    if mean_cosine >= fidelity.MIN_MEAN_COSINE and worst_cosine >= MIN_WORST_COSINE:
        return {"mean_cosine": mean_cosine, "worst_cosine": worst_cosine}
    log.warning("%s is too far from fp32 in int8, so it will run in fp32", graph)
    for name in get_graph_files(graph, "int8"):
        (directory / name).unlink()
    return None
