"""Send a goal to a running ring and follow the search. Ctrl-C cancels it, and so does the goal 'stop'."""

import argparse
import io
import os
import sys
from pathlib import Path

from PIL import Image

from ring.cli.command import Report, add_json_flag, user_path
from ring.errors import InputError, RingError
from ring.files import replacing
from ring.mission.status import State
from ring.nodes.client import SearchClient
from ring.nodes.convert import ODOMETRY_FRAME
from ring.nodes.runtime import ros_session
from ring.policy.commands import is_stop_command
from ring.stack.settings import ARGUMENTS, checked_namespace
from ring.stack.signals import StopSignals

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help="what to find, such as 'find a mug'")
    parser.add_argument("--namespace", default="", help=ARGUMENTS["namespace"])
    waiting = parser.add_mutually_exclusive_group()
    waiting.add_argument(
        "--image", type=user_path, metavar="FILE", help="save the photo of what was found, with its box"
    )
    waiting.add_argument(
        "--detach", action="store_true", help="return once the search has started, and leave it running"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> Report:
    text = " ".join(args.text).strip()
    if not text or not text.replace("\n", " ").replace("\t", " ").isprintable():
        raise InputError(f"the goal {text!r} is not readable text; try: ring goal 'find a mug'")
    if args.image:
        _validate_image_path(args.image)
    is_stop, image_path, warning = is_stop_command(text), None, ""
    with StopSignals() as signals, ros_session(checked_namespace(args.namespace)):
        client = SearchClient(signals)
        status = client.stop() if is_stop else client.search(text, detach=args.detach)
        if args.image and status.is_verified and not is_stop:
            try:
                _save_image(client.fetch_target_image(status), args.image)
                image_path = str(args.image)
            except (RingError, OSError) as error:  # the search's result must still be printed
                warning = f"ring: {args.image} was not written: {error}"
    if warning:
        print(warning, file=sys.stderr)
    position: dict[str, object] | None = (
        dict(zip("xyz", status.position_m, strict=True)) if status.position_m else None
    )
    fields = {
        "state": status.state.value,
        "steps": status.step,
        "reason": status.reason,
        "goal": status.goal,
        "verified": status.is_verified,
        "confidence": status.confidence,
        "position": {"frame": ODOMETRY_FRAME, **position} if position else None,
        "image": image_path,
        "searched_area_m2": status.searched_area_m2,
    }
    if is_stop:
        return Report(fields, "ring confirmed the stop")
    if not status.is_final:
        return Report(fields, f"{status.state.value}: {status.goal}. To cancel it, run: ring goal stop")
    summary = f"{status.state.value} after {status.step} steps: {status.reason}"
    if status.is_verified:
        summary = (
            status.reason[0].upper() + status.reason[1:] + (f"\nImage: {image_path}" if image_path else "")
        )
    return Report(fields, summary, ok=status.state is State.DONE and not warning)


def _validate_image_path(path: Path) -> None:
    if path.suffix.lower() not in _IMAGE_SUFFIXES or path.is_dir():
        raise InputError(f"--image must be a file ending in {', '.join(_IMAGE_SUFFIXES)}; got {path}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"--image cannot be written: {path.parent} is not a writable directory")


def _save_image(jpeg: bytes, path: Path) -> None:
    with replacing(path) as temporary_path:
        if path.suffix.lower() == ".png":
            Image.open(io.BytesIO(jpeg)).save(temporary_path)
        else:
            temporary_path.write_bytes(jpeg)
