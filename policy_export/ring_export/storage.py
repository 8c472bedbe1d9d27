"""Writing an export's files: staged beside the output directory, then moved into place."""

import logging
import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from onnx.external_data_helper import set_external_data

from ring.errors import InputError, RingError
from ring.policy.manifest import MANIFEST_FILE
from ring.policy.precisions import graph_file, weights_file

MIN_EXTERNAL_VALUE_COUNT = 1 << 14

log = logging.getLogger(__name__)


@contextmanager
def stage_directory(output_directory: Path, noun: str, validate: Callable[[Path], None]) -> Iterator[Path]:
    """Yields an empty directory, which replaces `output_directory` only if the block succeeds."""
    output_directory = output_directory.resolve()
    validate(output_directory)
    try:
        output_directory.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=output_directory.parent, prefix=f".{output_directory.name}.") as staging:
            staged, backup = Path(staging, "new"), Path(staging, "old")
            staged.mkdir()
            yield staged
            validate(output_directory)  # again, as minutes may have passed
            try:
                if output_directory.exists():
                    output_directory.rename(backup)
                staged.rename(output_directory)
            finally:
                if backup.exists() and not output_directory.exists():
                    backup.rename(output_directory)
    except OSError as error:
        raise RingError(
            f"Could not write the {noun} to {output_directory}: {error.strerror or error}."
        ) from error


def validate_output_directory(
    directory: Path, noun: str, read_manifest: Callable[[Path], object], known_files: Collection[str]
) -> None:
    """Rejects anything but an empty directory, or an earlier export that holds only `known_files`."""
    try:
        names = {entry.name for entry in directory.iterdir()}
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"Cannot write a {noun} to {directory}: {error.strerror}.") from error
    if not names:
        return
    advice = "Move it away, or choose another --out."
    try:
        read_manifest(directory)
    except InputError as error:
        raise InputError(f"{directory} is not empty, and has no {noun}'s manifest. {advice}") from error
    if unknown_names := sorted(names.difference(known_files, [MANIFEST_FILE])):
        raise InputError(f"{directory} holds {unknown_names[0]}, which is no part of a {noun}. {advice}")


def save_graph(model: onnx.ModelProto, directory: Path, graph: str, number_format: str) -> None:
    """Moves the model's large tensors to a weights file, which ONNX Runtime maps into memory."""
    path, weights = (
        directory / graph_file(graph, number_format),
        directory / weights_file(graph, number_format),
    )
    log.info("Writing %s", path.name)
    weights.touch()  # even if no tensor is large enough to go there
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) >= MIN_EXTERNAL_VALUE_COUNT:
            set_external_data(tensor, weights.name)
    onnx.save(model, path)
