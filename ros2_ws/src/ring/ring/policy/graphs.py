"""A bundle's ONNX graphs, run by ONNX Runtime on named arrays."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from ring.errors import RingError
from ring.policy import bundle
from ring.policy.detector import EmbeddedDetector, no_boxes
from ring.policy.manifest import DETECTOR_FILE, Manifest
from ring.policy.precisions import EXACT, PRECISIONS, Processor
from ring.policy.probe import Probe
from ring.policy.providers import CPU, CUDA, TENSORRT, engine_folder, open_session, session_options

CACHE_PREFIX = "cache_"  # the decoder takes `cache_x` and returns `next_cache_x`
NEXT_PREFIX = "next_"

Arrays = dict[str, NDArray[Any]]


class Graph:
    """One ONNX file. `inputs` and `outputs` map names to shapes, which are all fixed."""

    def __init__(self, name: str, session: Any) -> None:
        self._name, self.session = name, session
        self.inputs = {value.name: tuple(value.shape) for value in self.session.get_inputs()}
        self.outputs = {value.name: tuple(value.shape) for value in self.session.get_outputs()}

    def __call__(self, **inputs: NDArray[Any]) -> Arrays:
        with self.naming_failures():
            return dict(zip(self.outputs, self.session.run(None, inputs), strict=True))

    @contextmanager
    def naming_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise RingError(f"ONNX Runtime failed in {self._name}: {error}") from error


class Graphs:
    """The graphs of a bundle, in one precision. They hold no state, so episodes can share them."""

    def __init__(
        self, folder: Path, manifest: Manifest, precision: str, processor: Processor, threads: int | None
    ) -> None:
        self.precision, self.processor = precision, processor
        cores = max(os.cpu_count() or 1, 2)
        self.has_every_core = processor == "cpu" and (threads is None or threads >= cores)
        kind = PRECISIONS[precision]
        bundle.verify_files(folder, manifest, kind.files)
        usual = CUDA if processor == "cuda" else CPU
        self.provider = TENSORRT if kind.uses_tensorrt else usual

        def load(graph: str, provider: str = usual) -> Graph:
            path, options = folder / kind.graph_file(graph), session_options(graph, kind, provider, threads)
            return Graph(path.name, open_session(path, provider, options, engine_folder(manifest, kind)))

        self.decoder = load("decoder")
        self.image_encoder = load("image_encoder", self.provider)
        self.image_adapter = load("image_adapter")
        self.text_encoder = load("text_encoder")
        self.goal_adapter = load("goal_adapter")
        self._check_against(folder, manifest)
        self.embedded_detector: EmbeddedDetector | None = None
        if DETECTOR_FILE in manifest.sha256:
            bundle.verify_files(folder, manifest, [DETECTOR_FILE])
            graph = load("detector")
            self.embedded_detector = EmbeddedDetector(graph, graph.inputs["pixels"][-1], manifest.goals)
        # What a one-camera robot shows in its second slot. Encoding it also warms the encoder up.
        if precision == EXACT:
            self.black_tokens = self.encode_image(
                np.full(self.image_encoder.inputs["pixels"][1:], -1, np.float32)
            )
        else:  # rounding errs alike all over a flat image, and it would do so at every step
            self.black_tokens = Probe.read(folder, manifest).black_tokens

    @property
    def reads_body(self) -> bool:
        return "body" in self.goal_adapter.inputs

    @property
    def reads_boxes(self) -> bool:
        return "boxes" in self.decoder.inputs

    def box_inputs(self, boxes: NDArray[np.float32] | None) -> Arrays:
        return {"boxes": (no_boxes() if boxes is None else boxes)[None]} if self.reads_boxes else {}

    def encode_goal(self, token_ids: Sequence[int], body: NDArray[Any] | None = None) -> Arrays:
        """The decoder's inputs that hold for an episode. `body` is normalised; None is a middling one."""
        inputs = self.text_encoder(token_ids=np.array([token_ids], np.int64))
        if self.reads_body:
            inputs["body"] = np.full(
                self.goal_adapter.inputs["body"], 0 if body is None else body, np.float32
            )
        return self.goal_adapter(**inputs)

    def encode_image(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        """One camera's tokens, from its pixels (3, size, size)."""
        return self.image_adapter(**self.image_encoder(pixels=pixels[None]))["tokens"]

    def empty_cache(self) -> Arrays:
        shapes = self.decoder.inputs.items()
        return {name: np.zeros(shape, np.float32) for name, shape in shapes if name.startswith(CACHE_PREFIX)}

    def _check_against(self, folder: Path, manifest: Manifest) -> None:
        """The manifest has no checksum of its own, so hold its sizes to the graphs'."""
        logits = self.decoder.outputs["logits"][-1]
        agreements = {
            "image_size": manifest.image_size == self.image_encoder.inputs["pixels"][-1],
            "text_length": manifest.text_length == self.text_encoder.inputs["token_ids"][-1],
            "context_length": manifest.context_length <= self.decoder.inputs[f"{CACHE_PREFIX}keys_0"][2],
            "action_indices": max(manifest.action_indices) < logits,
            "start_action": manifest.start_action == logits + 1,
            "sha256": self.reads_boxes or DETECTOR_FILE not in manifest.sha256,
        }
        for field, agrees in agreements.items():
            if not agrees:
                raise bundle.damaged(folder, f"the manifest's {field} does not fit the graphs")


class Memory:
    """The decoder, bound to one episode's goal and cache, which stay on the processor that runs it.

    Each cache is bound as both input and output, so a step writes its own row and copies nothing. That row is
    written before it is read and later ones are masked, so a step may be taken again.
    """

    def __init__(self, graphs: Graphs, goal: Mapping[str, NDArray[Any]]) -> None:
        self._decoder = decoder = graphs.decoder
        self._box_inputs = graphs.box_inputs
        cache = graphs.empty_cache()
        names = [name for name in decoder.outputs if not name.startswith(NEXT_PREFIX)]
        with decoder.naming_failures():
            self._binding = decoder.session.io_binding()
            # On the CPU an OrtValue is a view of its array, which must live as long as the binding.
            self._resident = {
                name: OrtValue.ortvalue_from_numpy(array, graphs.processor, 0)
                for name, array in {**goal, **cache}.items()
            }
            self._outputs = {name: np.zeros(decoder.outputs[name], np.float32) for name in names}
            for name, value in self._resident.items():
                self._binding.bind_ortvalue_input(name, value)
            for name in cache:
                self._binding.bind_ortvalue_output(NEXT_PREFIX + name, self._resident[name])
            for name, array in self._outputs.items():
                self._binding.bind_output(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)

    def step(
        self,
        camera1: NDArray[np.float32],
        camera2: NDArray[np.float32],
        previous_action: int,
        time: int,
        boxes: NDArray[np.float32] | None = None,
    ) -> Arrays:
        """Gives `state`, `belief` and `logits`."""
        inputs = {
            "camera1": camera1,
            "camera2": camera2,
            "previous_action": np.array([previous_action], np.int64),
            "time": np.array([time], np.int64),
            **self._box_inputs(boxes),
        }
        with self._decoder.naming_failures():
            for name, array in inputs.items():
                self._binding.bind_cpu_input(name, array)
            self._binding.synchronize_inputs()
            self._decoder.session.run_with_iobinding(self._binding)
            self._binding.synchronize_outputs()
        return {name: array.copy() for name, array in self._outputs.items()}
