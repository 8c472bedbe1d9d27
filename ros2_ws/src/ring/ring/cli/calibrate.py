"""Measure a camera's pitch and height, or how true the robot's steps are."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ring.calibration.floor import mounting_from_floor
from ring.calibration.marker import PRINTED_SIDE_M, MarkerSight, printable
from ring.calibration.mounting import ACCURACY_DEG, Mounting, agreed
from ring.calibration.steps import ROUND, accuracies
from ring.cli.command import Report, add_json_flag, whole_number
from ring.errors import InputError, RingError
from ring.mission.status import State
from ring.motion.controller import Outcome
from ring.motion.pose import Pose
from ring.nodes.calibration import Calibrator, DrillRecord
from ring.nodes.runtime import ros_session, safe_transport
from ring.robots import Profile, load_profile
from ring.sensing.images import upright_rgb
from ring.sensing.ranges import depth_image
from ring.stack.settings import ARGUMENTS, Settings, checked_namespace
from ring.stack.signals import StopSignals

_FRAMES = 9
_HEIGHT_TOLERANCE_M = 0.03


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subjects = parser.add_subparsers(title="subjects", metavar="SUBJECT", required=True)

    def subject(name: str, summary: str, run: Callable[[argparse.Namespace], Report]) -> Any:
        sub = subjects.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=run)
        add_json_flag(sub)
        return sub

    camera = subject("camera", "pitch and height, from the floor or a marker; moves nothing", _camera)
    camera.add_argument("--camera", type=whole_number(0, 1), default=0, help="its index in the profile")
    steps = subject("steps", "MOVES THE ROBOT, through a running ring, and reports each step's error", _steps)
    steps.add_argument("--rounds", type=whole_number(1, 7), default=3, help=f"of {len(ROUND)} steps each")
    for sub in (camera, steps):
        sub.add_argument("robot", nargs="?", default="", metavar="ROBOT", help=ARGUMENTS["robot"])
        for name in ("config", "namespace"):
            sub.add_argument(f"--{name}", default="", help=ARGUMENTS[name])
        sub.add_argument(
            "--marker-m",
            type=_side_m,
            help=f"use the marker on the floor, whose black square is this wide: {PRINTED_SIDE_M} as printed",
        )
    marker = subject("marker", "write the marker, for printing", _marker)
    marker.add_argument("--out", type=Path, default=Path("marker.pdf"), help="a PDF file")


def run(args: argparse.Namespace) -> Report:
    return args.run(args)


def _side_m(text: str) -> float:
    with suppress(ValueError):
        if 0.03 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a width in metres, from 0.03 to 1")


def _marker(args: argparse.Namespace) -> Report:
    if args.out.suffix.lower() != ".pdf":
        raise InputError(f"the marker must be a file ending in .pdf, not {args.out}")
    page, dots_per_inch = printable()
    try:
        page.convert("1").save(args.out, "PDF", resolution=dots_per_inch)
    except OSError as error:
        raise InputError(f"cannot write {args.out}: {error.strerror}") from None
    return Report(
        {"path": str(args.out), "side_m": PRINTED_SIDE_M},
        f"Print {args.out} at 100%, measure the black square, and lay it flat on the floor.",
    )


def _camera(args: argparse.Namespace) -> Report:
    profile = load_profile(args.robot, args.config)
    if args.camera >= len(profile.cameras):
        raise InputError(f"the profile has no camera {args.camera}")
    camera = profile.cameras[args.camera]
    depth = next((sensor for sensor in profile.guard.depth if sensor.camera == args.camera), None)
    if not (args.marker_m or depth):
        raise InputError("the profile gives this camera no depth under guard.depth: use --marker-m")
    with StopSignals() as signals, ros_session(checked_namespace(args.namespace)):
        names = depth.topic if depth and not args.marker_m else camera.topic
        images, info = Calibrator(signals).images(names, _FRAMES)

    def measure(image: Any) -> Mounting:
        turn_deg, pitch_deg = camera.turn_clockwise_deg, camera.pitch_down_deg
        if args.marker_m:
            return MarkerSight(info, args.marker_m, turn_deg, pitch_deg).locate(upright_rgb(image)).mounting
        return mounting_from_floor(
            depth_image(image, info, 0.0, turn_deg, long_side=max(info.width, info.height)), pitch_deg
        )

    return _mounting_report(agreed(_most_of(images, measure)), profile, args.camera)


def _most_of(images: Sequence[Any], measure: Callable[[Any], Mounting]) -> list[Mounting]:
    mountings, failures = [], []
    for image in images:
        try:
            mountings.append(measure(image))
        except RingError as error:
            failures.append(error)
    if len(failures) > len(mountings):
        raise failures[-1]
    return mountings


def _mounting_report(found: Mounting, profile: Profile, index: int) -> Report:
    camera = profile.cameras[index]
    lines = [
        f"pitch   {found.pitch_down_deg:.1f}° down; the profile has {camera.pitch_down_deg:g}°",
        f"height  {found.height_m:.3f} m; the profile has {camera.height_m:g} m",
        f"roll    {found.roll_deg:.1f}° clockwise, seen from behind; ring takes it for 0°",
    ]
    changes = {}
    if abs(found.height_m - camera.height_m) > _HEIGHT_TOLERANCE_M:
        changes["height_m"] = round(found.height_m, 3)
    is_pitch_right = abs(found.pitch_down_deg - camera.pitch_down_deg) <= ACCURACY_DEG
    if not is_pitch_right and profile.head and index == 0:
        lines.append("That pitch is where the head points now. A search aims it at the profile's.")
    elif not is_pitch_right:
        changes["pitch_down_deg"] = round(found.pitch_down_deg, 1)
    cameras = [each.model_dump(mode="json", exclude_defaults=True) for each in profile.cameras]
    cameras[index] |= changes
    config = yaml.safe_dump({"cameras": cameras}, sort_keys=False, default_flow_style=None) if changes else ""
    if config:
        lines.append(
            f"If that was the floor, correct the mount or put this in your profile file:\n\n{config}"
        )
    fields = {"agrees": is_pitch_right and not changes, "config": config}
    return Report(found._asdict() | fields, "\n".join(lines))


def _steps(args: argparse.Namespace) -> Report:
    profile = load_profile(args.robot, args.config)
    camera, sight = profile.cameras[0], None
    settings = Settings(args.robot, args.config, namespace=checked_namespace(args.namespace))
    with StopSignals() as signals, safe_transport(settings), ros_session(settings.namespace):
        calibrator = Calibrator(signals)
        if args.marker_m:
            (image,), info = calibrator.images(camera.topic, 1)
            sight = MarkerSight(info, args.marker_m, camera.turn_clockwise_deg, camera.pitch_down_deg)
            if not profile.head:  # which may be looking elsewhere until the search begins
                sight.locate(upright_rgb(image))
        print("The robot will turn on the spot, and go 0.2 m ahead and back. Ctrl-C stops it.")
        record = calibrator.drill(ROUND * args.rounds)
    poses, failure = {}, "no step was completed: is ring in a dry run?"
    for step, frame in record.frame_after.items():
        try:
            if sight:
                poses[step] = sight.locate(np.rot90(upright_rgb(frame), camera.turn_clockwise_deg // 90)).pose
            else:
                poses[step] = record.odometry_at(frame)
        except RingError as error:
            failure = str(error)
    return _steps_report(record, poses, "marker" if sight else "odometry", failure)


def _steps_report(record: DrillRecord, poses: dict[int, Pose], reference: str, failure: str) -> Report:
    status = record.status
    arrived = {each.order.step: each.order.action for each in record.steps if each.outcome is Outcome.ARRIVED}
    rows = accuracies(arrived, poses)
    notes = [
        f"step {each.order.step}, {each.order.action}, {each.outcome.value}: {each.reason}"
        for each in record.steps
        if each.outcome is not Outcome.ARRIVED
    ]
    if status.state is not State.DONE:
        notes.append(f"{status.state.value} after {status.step} steps: {status.reason}")
    elif unmeasured := len(arrived) - sum(row.steps for row in rows):
        notes.append(f"{unmeasured} steps were not measured: {failure}")
    elif not record.steps:
        notes.append(failure)
    if rows and reference == "odometry":
        notes.append("These are by the robot's own odometry, which cannot see slip. --marker-m can.")
    table = [
        f"{row.action:20}{row.steps:5}{row.mean_error:+8.2f}{row.worst_error:+8.2f} {row.unit}"
        for row in rows
    ]
    return Report(
        {
            "state": status.state.value,
            "reference": reference,
            "errors": [row._asdict() for row in rows],
            "notes": notes,
        },
        "\n".join(
            [f"{'error (+ is too far)':20}{'steps':>5}{'mean':>8}{'worst':>8}"] * bool(rows) + table + notes
        ),
        ok=status.state is State.DONE and bool(rows),
    )
