"""Choose the fastest precision of a bundle that stays close to float32 on this computer."""

import argparse
import itertools
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from ring.cli.command import Report, add_json_flag, user_path, whole_number
from ring.devices import Device
from ring.errors import InputError
from ring.policy.precisions import NUMBER_FORMATS

if TYPE_CHECKING:
    from ring.policy.tuning import Choice
    from ring.sensing.images import Rgb

MAX_PHOTOS = 16
_MAX_MOMENTS = 600  # one a second


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", nargs="?", default="official", help="a bundle's folder (default: official)")
    add_tuning_options(parser)
    add_device_option(parser)
    add_threads_option(parser)
    add_json_flag(parser)


def add_tuning_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=NUMBER_FORMATS,
        default="auto",
        help="auto measures the candidates here, and keeps the fastest that stays close to fp32",
    )
    add_photos_option(parser)


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=get_args(Device), default="auto", help="cuda fails where auto would use the CPU"
    )


def add_threads_option(parser: Any) -> None:
    parser.add_argument(
        "--threads", type=whole_number(1, 1024), metavar="N", help="default: one for each core"
    )


def add_photos_option(parser: Any) -> None:
    parser.add_argument(
        "--photos",
        type=user_path,
        metavar="PATH",
        help="judge precisions on your own bag, video or folder of photos (default: six stock photos)",
    )


def run(args: argparse.Namespace) -> Report:
    from ring.policy import bundle, tuning

    logging.basicConfig(format="%(message)s")
    logging.getLogger(tuning.__name__).setLevel(logging.INFO)
    bundle.read_manifest(args.policy)  # before a long bag is read
    folder = bundle.locate(args.policy)
    choice = tuning.tune(folder, args.precision, read_photos(args.photos), args.device, args.threads)
    text = f"{folder} now runs in {choice.manifest.precision}, as measured on {choice.manifest.tuned_on}."
    return Report(choice_fields(folder, choice), text)


def choice_fields(folder: Path, choice: "Choice") -> dict[str, Any]:
    return {
        "bundle": str(folder),
        "precision": choice.manifest.precision,
        "tuned_on": choice.manifest.tuned_on,
        "fidelity": choice.manifest.fidelity,
        "candidates": [candidate.fields for candidate in choice.candidates],
    }


def read_photos(path: Path | None) -> list["Rgb"]:
    """Up to `MAX_PHOTOS` of the first camera's, spread evenly over what `path` holds."""
    if path is None:
        return []
    from ring.recording.cameras import CameraChoice
    from ring.recording.drive import MotionChoice
    from ring.recording.sources import open_footage

    photos, stride = [], 1
    with open_footage(path, CameraChoice(), MotionChoice(), every_s=1.0) as footage:
        for index, (_, images) in enumerate(itertools.islice(footage.moments(), _MAX_MOMENTS)):
            if index % stride == 0:
                photos.append(images[0])
            if len(photos) > MAX_PHOTOS:
                photos, stride = photos[::2], 2 * stride
        for warning in footage.warnings:
            logging.getLogger(__name__).warning("warning: %s", warning)
    if not photos:
        raise InputError(f"{path} holds no picture that can be read")
    return photos
