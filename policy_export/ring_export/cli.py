"""Turn a checkpoint into a bundle that a robot can run, or download and convert the detector."""

import argparse
import logging
from pathlib import Path

from ring.cli.command import Report, add_json_flag
from ring.cli.tune import add_tuning_options, choice_fields, read_photos
from ring.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        help="a ring checkpoint, the RING authors' file, 'official' to download theirs, or 'detector'",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="the output directory; for 'official' and 'detector' it defaults to where ring looks for them",
    )
    add_tuning_options(parser)
    parser.add_argument(
        "--resize",
        choices=("stretch", "pad"),
        help="how frames are made square (default: as the checkpoint says; stretch for the authors')",
    )
    parser.add_argument(
        "--missing-camera",
        choices=("black", "repeat"),
        help="what stands in for a second camera (default: as the checkpoint says; black for the authors')",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> Report:
    official = args.checkpoint == "official"
    if args.out is None and args.checkpoint not in ("official", "detector"):
        raise InputError("Say where the bundle goes, with --out DIR.")
    logging.basicConfig(format="%(message)s")
    for name in ("ring_export", "ring.policy.tuning"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("onnxscript").setLevel(logging.ERROR)  # it remarks on each constant it leaves unfolded
    if args.checkpoint == "detector":
        return _export_detector(args)

    from ring.policy import bundle
    from ring_export import authors, hub
    from ring_export.checkpoint import load_checkpoint
    from ring_export.export import check_destination, export_bundle

    out = bundle.locate(args.out or "official")
    check_destination(out)  # before a long download
    photos = read_photos(args.photos)
    if official:
        log.info("Fetching %s from %s", authors.FILENAME, authors.REPOSITORY)
    path = hub.download(authors.REPOSITORY, authors.FILENAME) if official else Path(args.checkpoint)
    model, provenance, _ = load_checkpoint(path)
    chosen = {name: value for name in ("resize", "missing_camera") if (value := getattr(args, name))}
    model.config = model.config.model_copy(update=chosen)
    detector_fields = (
        {"detector": str(_ensure_default_detector())} if official or model.config.box_tokens else {}
    )
    source = {"checkpoint": {"file": path.name, "sha256": bundle.sha256(path)}}
    choice = export_bundle(model, out, provenance | source, args.precision, photos)
    manifest = choice.manifest

    size_mb = sum(file.stat().st_size for file in out.iterdir()) / 1e6
    return Report(
        choice_fields(out, choice) | {"size_mb": size_mb} | detector_fields,
        f"Wrote {out} ({manifest.precision}, {size_mb:.1f} MB). In fp32 its log-probabilities are within "
        f"{manifest.fidelity['log_probability_error']:.1e} of the torch model's.",
    )


def _export_detector(args: argparse.Namespace) -> Report:
    from ring.perception.manifest import get_detector_directory
    from ring_export.detector import export_detector

    for option in ("photos", "resize", "missing_camera"):
        if getattr(args, option):
            raise InputError(f"--{option.replace('_', '-')} applies to a policy, not to the detector.")
    if args.precision == "fp16":
        raise InputError("The detector has no fp16 image graphs. Use --precision auto, int8 or fp32.")
    directory = args.out.expanduser() if args.out else get_detector_directory()
    manifest = export_detector(directory, use_int8=args.precision != "fp32")
    size_mb = sum(file.stat().st_size for file in directory.iterdir()) / 1e6
    return Report(
        {"detector": str(directory), "size_mb": size_mb, "fidelity": manifest.fidelity},
        f"Wrote {directory} ({size_mb:.0f} MB; int8 graphs: {', '.join(manifest.fidelity) or 'none'}).",
    )


def _ensure_default_detector() -> Path:
    """Exports the default detector, unless it exists."""
    from ring.perception.manifest import get_detector_directory, locate_detector
    from ring_export.detector import export_detector

    try:
        return locate_detector()
    except InputError:
        export_detector(get_detector_directory())
        return locate_detector()
