"""The detector's two models on ONNX Runtime: one proposes boxes, and one classifies their crops."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ring.devices import Device
from ring.perception.boxes import CropFunction, Floats
from ring.perception.manifest import (
    CLASSIFIER_TOKENIZER_FILE,
    IMAGE_GRAPHS,
    PROPOSAL_TOKENIZER_FILE,
    TEXT_GRAPHS,
    DetectorManifest,
    ProposalConfig,
    get_graph_files,
    verify_files,
)
from ring.policy.goals import with_article
from ring.policy.graphs import Graph
from ring.policy.precisions import EXACT, PRECISIONS, graph_file
from ring.policy.preprocess import to_pixels
from ring.policy.providers import CPU, CUDA, ProviderError, open_session, processor_for, session_options

CROP_BATCH_SIZE = 8

log = logging.getLogger(__name__)


class Proposals(NamedTuple):
    """A box's logit for a phrase is `embeddings @ text_embedding + logit_offsets`."""

    boxes: Floats  # (boxes, 4)
    embeddings: Floats  # (boxes, channels)
    logit_offsets: Floats  # (boxes, 1)


class TextEmbeddings(NamedTuple):
    """Unit vectors (phrases, channels) in each model's embedding space."""

    proposal: Floats
    classifier: Floats


class ImageEncoder:
    def __init__(
        self, directory: Path, manifest: DetectorManifest, device: Device, threads: int | None
    ) -> None:
        self._manifest = manifest

        def load_graphs(provider: str) -> None:
            graphs = []
            for graph in IMAGE_GRAPHS:
                number_format = "int8" if provider == CPU and manifest.has_int8_graph(graph) else EXACT
                verify_files(directory, manifest, get_graph_files(graph, number_format))
                options = session_options("image_encoder", PRECISIONS[EXACT], provider, threads)
                path = directory / graph_file(graph, number_format)
                graphs.append(Graph(path.name, open_session(path, provider, options, directory)))
            (self._proposal_graph, self._classifier_graph), self.provider = graphs, provider

        try:
            load_graphs(CUDA if processor_for(device) == "cuda" else CPU)
        except ProviderError as error:
            if device == "cuda":
                raise
            log.warning("%s The detector will run on the CPU.", error)
            load_graphs(CPU)

    def propose_boxes(self, image: Image.Image) -> Proposals:
        return Proposals(**self._proposal_graph(pixels=to_proposal_pixels(image, self._manifest.proposal)))

    def embed_crops(self, image: Image.Image, boxes: Floats, crop: CropFunction) -> Floats:
        """Embeddings (boxes, channels), whose product with a text embedding is a logit."""
        batches = (boxes[start : start + CROP_BATCH_SIZE] for start in range(0, len(boxes), CROP_BATCH_SIZE))
        pixels = (
            to_crop_pixels(image, batch, crop, self._manifest.classifier.crop_size_px) for batch in batches
        )
        return np.concatenate([self._classifier_graph(pixels=batch)["embeddings"] for batch in pixels])


def to_proposal_pixels(image: Image.Image, config: ProposalConfig) -> Floats:
    """Keeps the aspect ratio, to the nearest whole patch."""
    patches_per_px = config.long_side_px / config.patch_size_px / max(image.size)
    width, height = (max(round(side * patches_per_px), 1) * config.patch_size_px for side in image.size)
    return to_pixels(np.asarray(image.resize((width, height), Image.Resampling.BICUBIC)))[None]


def to_crop_pixels(image: Image.Image, boxes: Floats, crop: CropFunction, size_px: int) -> Floats:
    return np.stack([to_pixels(crop(image, box, size_px)) for box in boxes])


def load_proposal_tokenizer(directory: Path) -> Any:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_str(
        (directory / PROPOSAL_TOKENIZER_FILE).read_text(encoding="utf-8")
    )
    # Tokenizers 1 encodes only once compiled. It has no release for Python 3.10, which gets 0.x.
    return tokenizer if tokenizers.__version__.startswith("0.") else tokenizer.compile()


class TextEncoder:
    """Runs once for each new phrase, always on the CPU. Its weights stay memory-mapped, in fp16."""

    FILES = (
        PROPOSAL_TOKENIZER_FILE,
        CLASSIFIER_TOKENIZER_FILE,
        *(name for graph in TEXT_GRAPHS for name in get_graph_files(graph, "fp16")),
    )

    def __init__(self, directory: Path, prompt_prefix: str, text_length: int, threads: int | None) -> None:
        import sentencepiece

        self._prompt_prefix, self._text_length = prompt_prefix, text_length
        self._proposal_tokenizer = load_proposal_tokenizer(directory)
        self._classifier_tokenizer = sentencepiece.SentencePieceProcessor(
            model_proto=(directory / CLASSIFIER_TOKENIZER_FILE).read_bytes()
        )
        options = session_options("text_encoder", PRECISIONS["fp16"], CPU, threads)
        paths = (directory / graph_file(graph, "fp16") for graph in TEXT_GRAPHS)
        self._proposal_graph, self._classifier_graph = (
            Graph(path.name, open_session(path, CPU, options, directory)) for path in paths
        )

    def embed_phrases(self, phrases: Sequence[str]) -> TextEmbeddings:
        prompts = [self._prompt_prefix + with_article(phrase) for phrase in phrases]
        proposal_ids = (
            np.array([self._proposal_tokenizer.encode(prompt).ids], np.int64) for prompt in prompts
        )
        proposal = np.concatenate([self._proposal_graph(token_ids=ids)["embeddings"] for ids in proposal_ids])
        classifier = np.stack(
            [
                self._classifier_graph(token_ids=self.tokenize_for_classifier(prompt))["features"][
                    0, -1
                ].copy()
                for prompt in prompts
            ]
        )
        return TextEmbeddings(proposal, classifier / np.linalg.norm(classifier, axis=1, keepdims=True))

    def tokenize_for_classifier(self, prompt: str) -> NDArray[np.int64]:
        tokenizer = self._classifier_tokenizer
        ids = [*tokenizer.encode(prompt)[: self._text_length - 1], tokenizer.eos_id()]
        return np.array([ids + [tokenizer.pad_id()] * (self._text_length - len(ids))], np.int64)
