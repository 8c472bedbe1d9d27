"""Serve the phone assistant, and a dashboard for the ring that runs beside it, until Ctrl-C."""

import argparse
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from ring.cli.command import Report
from ring.cli.listening import add_listening_options
from ring.errors import InputError
from ring.model_names import DEFAULT_DETECTOR, NO_DETECTOR
from ring.perception.manifest import get_detector_directory
from ring.policy.bundle import locate, read_manifest
from ring.recording.folders import DEFAULT_FOLDER, recordings_folder
from ring.stack.settings import ARGUMENTS, checked_namespace
from ring.stack.signals import StopSignals
from ring.web.hosting import Site
from ring.web.limits import Limits
from ring.web.remote import Remote
from ring.web.walks import Walks
from ring.web.worker import Worker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_listening_options(parser)
    parser.add_argument(
        "--policy", default="official", metavar="P", help="the assistant's: a folder, 'sim' or 'official'"
    )
    parser.add_argument(
        "--detector",
        metavar="D",
        help="the assistant's: 'default', 'none' or a directory. If omitted, 'default' once it is exported",
    )
    parser.add_argument(
        "--supervisor",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="steer the assistant toward the detected goal, and verify its arrivals: on by default",
    )
    parser.add_argument("--record-dir", default="", metavar="DIR", help="for saved walks: ./recordings")
    parser.add_argument("--namespace", default="", metavar="NS", help=ARGUMENTS["namespace"])
    parser.add_argument("--only", choices=("assistant", "dashboard"), help="serve just that one")


def run(args: argparse.Namespace) -> Report:
    namespace = checked_namespace(args.namespace)
    detector = _resolve_detector(args.detector, args.supervisor)
    if args.only != "dashboard":
        _check_bundle(args.policy)
    with ExitStack() as parts:
        remote = None if args.only == "assistant" else _remote(parts, namespace, args.only == "dashboard")
        site = Site(args.lan, args.port)
        walks = None if args.only == "dashboard" else _walks(parts, args.policy, detector, args.record_dir)
        with StopSignals() as signals:
            site.run(walks, remote, lambda: signals.received)
    return Report({}, "the server has stopped")


def _resolve_detector(requested: str | None, is_supervised: bool) -> str:
    """A phone has no map, so its supervisor does nothing without a detector."""
    if not is_supervised and requested and requested != NO_DETECTOR:
        raise InputError(f"--detector {requested} requires the supervisor, but --no-supervisor was given")
    return requested or (
        DEFAULT_DETECTOR if is_supervised and get_detector_directory().exists() else NO_DETECTOR
    )


def _check_bundle(name: str) -> None:
    try:
        read_manifest(name)
    except InputError as error:
        if name != "official" or locate(name).exists():
            raise
        raise InputError(f"{error}\nTo try the pages without it: --policy sim, or --only dashboard") from None


def _remote(parts: ExitStack, namespace: str, is_required: bool) -> Remote | None:
    if not (is_required or find_spec("rclpy")):
        print("There is no ROS here, so there is no dashboard.")
        return None
    from ring.nodes.dashboard import connected_remote

    return parts.enter_context(connected_remote(namespace))


def _walks(parts: ExitStack, bundle: str, detector: str, record_dir: str) -> Walks:
    limits = Limits()
    # A default that cannot be written to matters only to someone who saves a walk, and they are told then.
    folder = recordings_folder(record_dir) if record_dir else Path(DEFAULT_FOLDER).absolute()
    worker = Worker(bundle, limits.photo_s, detector)
    parts.callback(worker.close)
    if bundle == "sim":
        print("The policy is sim, which has never seen a real room: see `ring export official`.")
    if detector == NO_DETECTOR:
        print("There is no detector, so the assistant cannot verify an arrival: see `ring export detector`.")
    return Walks(worker, limits, folder)
