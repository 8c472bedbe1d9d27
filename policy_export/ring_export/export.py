"""Writing a bundle: built beside its destination, checked against the model, then moved into place."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ring.devices import Device
from ring.errors import RingError
from ring.policy import Policy, bundle
from ring.policy.manifest import FORMAT_VERSION, KNOWN_FILES, MANIFEST_FILE, TOKENIZER_FILE, Manifest
from ring.policy.precisions import EXACT
from ring.policy.tuning import Choice, tune
from ring_export import fidelity, tokens
from ring_export.graphs import write_graphs
from ring_export.model import RingModel
from ring_export.photos import Rgb
from ring_export.storage import stage_directory, validate_output_directory
from ring_export.variants import write_variants

log = logging.getLogger(__name__)


def export_bundle(
    model: RingModel,
    out: Path,
    provenance: dict[str, Any],
    precision: str = "auto",
    photos: Sequence[Rgb] = (),
    device: Device = "auto",
) -> Choice:
    """Write `model` as a bundle. On any failure, `out` is left as it was.

    It holds float32, and whatever else `precision` asks for, which is judged on `device` and any `photos`.
    The model must be on the CPU, and is put in evaluation mode.
    """
    with stage_directory(out, "bundle", check_destination) as staged:
        number_formats = _number_formats(model, precision)
        choice = Choice(_write(model.eval(), staged, provenance, number_formats), [])
        if number_formats:
            choice = tune(staged, precision, photos, device)
    return choice


def check_destination(out: Path) -> None:
    """Refuse to replace anything but an empty folder, or a bundle that holds nothing else."""
    validate_output_directory(out, "bundle", bundle.read_manifest_fields, KNOWN_FILES)


def _number_formats(model: RingModel, precision: str) -> list[str]:
    """Beside float32. A model without SigLIP takes a few milliseconds a step, and has nothing to gain."""
    if precision == "auto":
        return ["int8", "fp16"] if model.config.image_encoder == "siglip" else []
    return [] if precision == EXACT else [precision]


def _write(model: RingModel, folder: Path, provenance: dict[str, Any], number_formats: list[str]) -> Manifest:
    config = model.config
    (folder / TOKENIZER_FILE).write_bytes(tokens.tokenizer_model(config))
    write_graphs(model, folder)
    manifest = Manifest(
        actions=tuple(config.usable_actions),
        action_indices=tuple(config.usable_actions.values()),
        start_action=config.start_action,
        context_length=config.context_length,
        image_size=config.image_size,
        resize=config.resize,
        missing_camera=config.missing_camera,
        tokenizer=tokens.tokenizer_kind(config),
        text_length=config.text_length,
        goals=config.goals,
        goal_kinds=config.goal_kinds,
        any_text=tokens.reads_any_text(config),
        precision=EXACT,
        fidelity={},
        provenance={
            **provenance,
            "model": config.model_dump(mode="json"),
            "exported_with": {package: version(package) for package in ("ring-nav", "torch", "onnxruntime")},
        },
        sha256=_checksums(folder, {}),
    )
    bundle.write_manifest(folder, manifest)
    exact = Policy.load(folder, device="cpu", detector=None)
    manifest = manifest.model_copy(update={"fidelity": _checked_fidelity(model, exact)})
    if number_formats:
        write_variants(model, exact, folder, number_formats)
        sha256 = _checksums(folder, manifest.sha256)
        manifest = manifest.model_copy(update={"format_version": FORMAT_VERSION, "sha256": sha256})
    bundle.write_manifest(folder, manifest)
    return manifest


def _checksums(folder: Path, known: dict[str, str]) -> dict[str, str]:
    names = sorted(path.name for path in folder.iterdir() if path.name != MANIFEST_FILE)
    return {name: known.get(name) or bundle.sha256(folder / name) for name in names}


def _checked_fidelity(model: RingModel, exact: Policy) -> dict[str, float]:
    log.info("Checking the bundle against the torch model")
    errors = fidelity.measure(model, exact)
    error, limit = errors["log_probability_error"], fidelity.MAX_LOG_PROBABILITY_ERROR
    if not error <= limit:
        raise RingError(
            f"The exported graphs differ from the torch model: log-probabilities by {error:.2g}, "
            f"where the limit is {limit:g}. No bundle was written."
        )
    return errors
