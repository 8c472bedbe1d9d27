"""Adding graphs of lower precision to a float32 bundle, with the probe that judges them."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx

from ring.policy import Policy, preprocess
from ring.policy.fidelity import take_probe
from ring.policy.precisions import graph_file
from ring_export import photos, quantise, towers
from ring_export.model import RingModel
from ring_export.model.siglip import SiglipImageEncoder
from ring_export.storage import save_graph

PROBE_GOALS = 4


def write_variants(model: RingModel, exact: Policy, folder: Path, number_formats: Collection[str]) -> None:
    """`exact` runs the float32 graphs that are in `folder`."""
    manifest = exact.manifest

    def read(graph: str) -> onnx.ModelProto:
        return onnx.load(folder / graph_file(graph))

    def write(graph: str, number_format: str, variant: onnx.ModelProto) -> None:
        save_graph(variant, folder, graph, number_format)

    def resized(images: list[photos.Rgb]) -> list[photos.Rgb]:
        return [preprocess.resize(image, manifest.image_size, manifest.resize) for image in images]

    goals = [exact.tokenizer.encode(exact.resolve_goal(goal)) for goal in manifest.goals or ["chair"]]
    write("text_encoder", "fp16", quantise.with_float16_matrices(read("text_encoder")))
    if "fp16" in number_formats:
        write("image_encoder", "fp16", quantise.to_float16(read("image_encoder")))
    if "int8" in number_formats:
        feeds = [
            {"pixels": preprocess.to_pixels(square)[None]} for square in resized(photos.for_calibration())
        ]
        encoder = model.image_encoder
        if isinstance(encoder, SiglipImageEncoder):
            source = towers.image_tower(encoder, rotated=True)
        else:
            source = read("image_encoder")
        write("image_encoder", "int8", quantise.to_int8(source, feeds, quantise.EVENED_INPUTS))
        write("decoder", "int8", quantise.to_int8(read("decoder"), _decoder_feeds(exact, goals[-1], feeds)))
    judged = resized(photos.for_judging())
    take_probe(exact.graphs, manifest, judged, np.array(goals[:PROBE_GOALS], np.int64)).write(folder)


def _decoder_feeds(
    exact: Policy, token_ids: list[int], images: Sequence[quantise.Feed]
) -> Iterator[quantise.Feed]:
    """First steps with one camera. Only the fusion is quantised, and it has no memory."""
    graphs = exact.graphs
    cameras = (graphs.encode_image(image["pixels"][0]) for image in images[:2])
    start = {"previous_action": np.array([exact.manifest.start_action]), "time": np.array([0])}
    fixed = graphs.encode_goal(token_ids) | graphs.empty_cache() | graphs.box_inputs(None) | start
    return ({"camera1": camera, "camera2": graphs.black_tokens, **fixed} for camera in cameras)
