"""Show a policy a bag, a video or photos, and compare its choices with what was done. Needs no ROS."""

import argparse

from ring.cli.command import Report, add_json_flag, user_path, whole_number
from ring.cli.odometry import add_motion_options
from ring.cli.reporting import add_report_option
from ring.cli.tune import add_device_option
from ring.errors import InputError
from ring.model_names import FRONTIER_POLICY, NO_DETECTOR
from ring.policy.bundle import locate
from ring.recording.cameras import CameraChoice
from ring.recording.drive import Drive, MotionChoice
from ring.recording.footage import Footage
from ring.recording.photos import Photos
from ring.recording.replay import OwnFootage, Passenger, replay
from ring.recording.results import Results
from ring.recording.sources import open_footage
from ring.recording.walk import read_walk_note
from ring.report.files import write_reports
from ring.report.pictures import picture_of
from ring.report.replayed import study_of, text_of
from ring.robots import load_profile
from ring.robots.profile import Profile
from ring.sensing.images import Rgb

_SHORTEST_S, _LONGEST_S = 0.01, 3600.0
_BAG_OPTIONS = ("camera", "turn", "odometry", "imu", "no_imu")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=user_path, metavar="PATH", help="a bag, a video, or a folder of photos")
    parser.add_argument("--goal", metavar="TEXT", help="what to find; by default, the recording's own goal")
    parser.add_argument(
        "--policy",
        action="append",
        metavar="P",
        help="a bundle's folder, 'sim', 'official' or 'frontier'; twice for two. Default: as recorded",
    )
    parser.add_argument(
        "--detector",
        metavar="D",
        help="'default', 'none' or a directory. By default the recording's, or none",
    )
    parser.add_argument(
        "--supervisor",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="off replays the policy alone",
    )
    parser.add_argument(
        "--seed", type=whole_number(0, 2**32 - 1), metavar="N", help="by default the recording's, or 0"
    )
    parser.add_argument(
        "--every",
        type=parse_interval_s,
        default=1.0,
        metavar="S",
        help="seconds to a step where there is no odometry: 1",
    )
    add_device_option(parser)
    add_report_option(parser)
    add_json_flag(parser)
    bags = parser.add_argument_group("for bags that ring did not record")
    bags.add_argument("--robot", metavar="R", help="the profile for topics, the camera's turn and the body")
    bags.add_argument("--config", metavar="FILE", help="or this profile file")
    bags.add_argument(
        "--camera", action="append", metavar="TOPIC", help="twice for two, the forward one first"
    )
    bags.add_argument(
        "--turn", type=int, choices=(0, 90, 180, 270), help="degrees clockwise that make its images upright"
    )
    add_motion_options(bags)


def run(args: argparse.Namespace) -> Report:
    for option in ("policy", "camera"):
        if len(getattr(args, option) or ()) > 2:
            raise InputError(f"--{option} may be given twice at most")
    profile = load_profile(args.robot or "", args.config or "") if args.robot or args.config else None
    cameras = CameraChoice(args.camera or (), args.turn, profile.cameras if profile else ())
    motion = MotionChoice(args.odometry, args.imu, args.no_imu, profile.base if profile else None)
    path, pictures = args.path, []
    with open_footage(path, cameras, motion, args.every) as footage:
        _refuse_idle_options(args, footage, _BAG_OPTIONS)
        passengers, notes = _passengers(args, footage, profile)
        if not any(passenger.reads_body for passenger in passengers):
            _refuse_idle_options(args, footage, ("robot", "config"))

        def keep_picture(images: list[Rgb]) -> None:
            if args.report:
                pictures.append(picture_of(images, passengers[0].choices[-1].decision.detections))

        replay(footage, passengers, keep_picture)
        results = Results(path, footage, passengers, notes)
    if args.report:
        write_reports(args.report, study_of(results, pictures, args.robot or ""))
    return Report(results.fields, text_of(results), ok=not results.fails_to_repeat)


def _passengers(
    args: argparse.Namespace, footage: Footage, robot: Profile | None
) -> tuple[list[Passenger], list[str]]:
    """And what the user should know of how they were picked."""
    policy, goal, seed, detector, notes = None, None, 0, NO_DETECTOR, []
    if isinstance(footage, OwnFootage):
        header, robot = footage.search.header, robot or footage.robot
        policy, goal, seed = header.policy_name, header.goal, header.seed
        detector = header.detector.name if header.detector else NO_DETECTOR
    elif isinstance(footage, Photos) and (walk := read_walk_note(args.path)):
        policy, goal, seed, detector = walk.policy, walk.goal, walk.seed, walk.detector
    goal, seed = goal if args.goal is None else args.goal, seed if args.seed is None else args.seed
    if goal is None:
        raise InputError(f'{args.path} does not say what to find: give a goal, such as --goal "find a mug"')
    if policy is None:
        policy = "official" if locate("official").exists() else "sim"
        if policy == "sim" and not args.policy:
            notes = ["the policy is sim, which has never seen a real room: see `ring export official`"]
    elif not (args.policy or policy in ("official", FRONTIER_POLICY) or locate(policy).is_dir()):
        raise InputError(f"this was recorded with {policy}, which is not here: give --policy")
    names = args.policy or [policy]
    if not args.supervisor and (FRONTIER_POLICY in names or args.detector not in (None, NO_DETECTOR)):
        raise InputError(
            "a detector, and the policy 'frontier', require the supervisor: omit --no-supervisor"
        )
    detector = (args.detector or detector) if args.supervisor else NO_DETECTOR
    is_mapping = args.supervisor and isinstance(footage, OwnFootage | Drive)
    return [Passenger(name, goal, seed, args.device, robot, detector, is_mapping) for name in names], notes


def _refuse_idle_options(args: argparse.Namespace, footage: Footage, options: tuple[str, ...]) -> None:
    given = [name for name in options if getattr(args, name) not in (None, False)]
    if given and not isinstance(footage, Drive):
        raise InputError(f"--{given[0].replace('_', '-')} is only for bags that ring did not record")


def parse_interval_s(text: str) -> float:
    if not _SHORTEST_S <= float(text) <= _LONGEST_S:
        raise argparse.ArgumentTypeError(f"{text} is not between {_SHORTEST_S:g} and {_LONGEST_S:g} seconds")
    return float(text)
