"""Find named objects in photos, a video or a bag. Needs no ROS."""

import argparse
import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ring.cli.command import Report, add_json_flag, user_path
from ring.cli.replay import parse_interval_s
from ring.cli.tune import add_device_option, add_threads_option
from ring.errors import InputError
from ring.mission.agent import VERIFIABLE_KINDS
from ring.perception.detection import ObjectDetector
from ring.perception.detector import Detector
from ring.perception.manifest import DEFAULT_SOURCE
from ring.policy.goals import get_noun_phrase
from ring.recording.cameras import CameraChoice
from ring.recording.drive import Drive, MotionChoice
from ring.recording.footage import Footage
from ring.recording.progress import progress_bar
from ring.recording.sources import open_footage
from ring.report.detections import FrameResult, ImageBudget, describe_detections, render_page, summarize_goals
from ring.report.files import check_destination, write_report

MAX_GOAL_COUNT = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=user_path, metavar="PATH", help="a photo, a directory of photos, a video or a bag")
    add(
        "--goal",
        action="append",
        required=True,
        metavar="TEXT",
        help="a noun phrase, such as 'red mug'; repeatable",
    )
    add("--detector", default=DEFAULT_SOURCE, metavar="D", help="'default', or a detector's directory")
    add(
        "--every",
        type=parse_interval_s,
        default=1.0,
        metavar="S",
        help="seconds between frames of a video or bag: 1",
    )
    add(
        "--report",
        type=_parse_report_path,
        action="append",
        default=[],
        metavar="FILE",
        help="write a page with the boxes (.html), or .json; repeatable",
    )
    add_device_option(parser)
    add_threads_option(parser)
    add_json_flag(parser)
    add = parser.add_argument_group("for bags that ring did not record").add_argument
    add("--camera", metavar="TOPIC", help="needed where the bag has several colour cameras")
    add("--turn", type=int, choices=(0, 90, 180, 270), help="degrees clockwise that make its images upright")


def run(args: argparse.Namespace) -> Report:
    if len(args.goal) > MAX_GOAL_COUNT:
        raise InputError(f"--goal was given {len(args.goal)} times; the limit is {MAX_GOAL_COUNT}")
    phrases = {goal: get_noun_phrase(goal, VERIFIABLE_KINDS) for goal in args.goal}
    cameras = CameraChoice([args.camera] if args.camera else (), args.turn)
    image_budget = ImageBudget() if any(map(_is_html, args.report)) else None
    with open_footage(args.path, cameras, MotionChoice(ignore_odometry=True), args.every) as footage:
        if (args.camera or args.turn is not None) and not isinstance(footage, Drive):
            raise InputError("--camera and --turn are only for bags that ring did not record")
        detector = Detector.load(args.detector, device=args.device, threads=args.threads)
        frames = list(_detect_in_frames(footage, args.path.name, detector, phrases, image_budget))
        warnings = footage.warnings
    if not frames:
        raise InputError("; ".join([f"{args.path} has no readable frame", *warnings]))

    goals = list(phrases)
    fields = {
        "goals": goals,
        "threshold": detector.threshold,
        "frames": list(map(_to_fields, frames)),
        "warnings": warnings,
    }
    for path in args.report:
        page = render_page(args.path.resolve().name, frames, goals, detector.threshold, warnings)
        parts: Iterable[str] = page if _is_html(path) else [json.dumps(fields), "\n"]
        write_report(path, parts)
    lines = [
        f"{frame.title}: {describe_detections(frame.detections)}" for frame in frames if frame.detections
    ]
    lines += summarize_goals(frames, goals) + [f"Warning: {warning}" for warning in warnings]
    return Report(fields, "\n".join(lines))


def _detect_in_frames(
    footage: Footage,
    source_name: str,
    detector: ObjectDetector,
    phrases: Mapping[str, str],
    image_budget: ImageBudget | None,
) -> Iterator[FrameResult]:
    """`phrases` maps each goal, as it was typed, to its noun phrase."""
    with ExitStack() as cleanup:
        bar = None
        for moment, images in footage.moments():
            if bar is None:  # `footage.length` is known only now
                bar = cleanup.enter_context(progress_bar("detecting", footage.length, " frames"))
            for camera_index, image in enumerate(images):
                detections = [
                    dataclasses.replace(detection, goal=goal)
                    for detection in detector.detect(image, list(phrases.values()))
                    if detection.confidence >= detector.threshold
                    for goal, phrase in phrases.items()
                    if phrase == detection.goal
                ]
                webp = image_budget.encode_image(image, bool(detections)) if image_budget else b""
                yield FrameResult(moment.file or source_name, moment.time_s, camera_index, detections, webp)
            bar.update()


def _to_fields(frame: FrameResult) -> dict[str, Any]:
    detections = [
        {
            "goal": detection.goal,
            "confidence": detection.confidence,
            "box": [round(edge, 4) for edge in detection.box],
        }
        for detection in frame.detections
    ]
    return {
        "file": frame.file,
        "time_s": frame.time_s,
        "camera": frame.camera_index,
        "detections": detections,
    }


def _is_html(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def _parse_report_path(text: str) -> Path:
    path = user_path(text)
    if path.suffix.lower() not in (".html", ".json"):
        raise InputError(f"The report's name, {path.name!r}, must end in .html or .json.")
    check_destination(path)
    return path
