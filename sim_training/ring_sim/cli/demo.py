"""Watch ring's real nodes find something with a simulated robot, and get a video of it."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml

from ring.cli.command import Report, add_json_flag, whole_number
from ring.cli.listening import DEFAULT_PORT, add_listening_options
from ring.errors import InputError
from ring.mission.status import State
from ring.policy import goals
from ring.policy.bundle import read_manifest
from ring.policy.manifest import Manifest
from ring.recording.recorder import recordings_folder
from ring.recording.search import NewRecordings
from ring.stack.preflight import preflight
from ring.stack.settings import ARGUMENTS, Settings
from ring_sim import wording
from ring_sim.embodiment import Embodiment
from ring_sim.robot.drivers import DRIVERS
from ring_sim.robot.looking import Looks
from ring_sim.robot.trial import run_trial
from ring_sim.robot.video import Film
from ring_sim.robot.world import describe_contents, task_of
from ring_sim.search import agent_seed, bundle_draws
from ring_sim.task import Task

SHORT_EPISODE = 7  # chosen because the sim bundle ends it well on Stretch, in under a minute


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", default="stretch", choices=DRIVERS, metavar="R", help=", ".join(DRIVERS))
    parser.add_argument("--goal", metavar="TEXT", help="what to find; by default, the episode's own goal")
    parser.add_argument(
        "--seed", type=whole_number(0), default=SHORT_EPISODE, metavar="N", help="the episode's index"
    )
    parser.add_argument("--policy", default="sim", metavar="P", help=ARGUMENTS["policy"])
    parser.add_argument(
        "--supervisor", action=argparse.BooleanOptionalAction, default=True, help=ARGUMENTS["supervisor"]
    )
    parser.add_argument("--detector", default="", metavar="D", help=ARGUMENTS["detector"])
    parser.add_argument(
        "--world", default="", metavar="FILE", help="an MJCF scene, instead of a generated house"
    )
    parser.add_argument("--max-steps", type=whole_number(1), metavar="N", help="default: the task's limit")
    parser.add_argument(
        "--video", type=Path, default=Path("demo.mp4"), metavar="FILE", help="default: demo.mp4"
    )
    parser.add_argument("--record", action="store_true", help="write a bag of the search, for ring replay")
    parser.add_argument("--record-dir", default="", metavar="DIR", help=ARGUMENTS["record_dir"])
    parser.add_argument("--serve", action="store_true", help="drive it from the dashboard; makes no video")
    add_listening_options(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> Report:
    if not args.serve and (args.lan or args.port != DEFAULT_PORT):
        raise InputError("--lan and --port need --serve")
    settings = Settings(
        args.robot,
        policy=args.policy,
        sim=True,
        max_steps=args.max_steps,
        seed=args.seed,
        sim_goal=args.goal or "",
        supervisor=args.supervisor,
        detector=args.detector,
        world=args.world,
    )
    manifest = read_manifest(settings.bundle) if settings.has_bundle else None
    settings.step_budget(manifest.context_length if manifest else None)
    typed = None if args.goal is None else _resolve_goal(args.goal, settings, manifest)
    video = _writable_video(args.video)
    settings = settings.recording(args.record or None, args.record_dir)
    recordings = NewRecordings(recordings_folder(args.record_dir)) if settings.record else None

    activity = "Loading the world" if settings.world else "Building a house"
    print(f"{activity}. The first run also compiles the renderer.", file=sys.stderr)
    task = task_of(settings)
    if not (task.is_scored or typed or args.serve):
        raise InputError(f"{settings.world} has no objects.json beside it, so name a goal with --goal")
    if settings.world:
        print(describe_contents(task), file=sys.stderr)
    # As `ring sim eval` samples, so that the two agree until a step's error tips a decision.
    sampling_seed, _ = bundle_draws(agent_seed(0, args.robot, args.seed), task.goal)
    settings = replace(settings, sampling_seed=sampling_seed)
    film, asked = Film(task), typed or wording.plain(task.goal)
    if args.serve:
        from ring_sim.cli.demo_served import serve_demo

        with _with_profile(settings, task.embodiment) as complete:
            preflight(complete)
            return serve_demo(complete, asked, describe_contents(task), args.lan, args.port)
    with _with_profile(settings, task.embodiment) as complete:
        preflight(complete)
        print(f"Starting the nodes, and asking {args.robot} to {asked}.", file=sys.stderr)
        status, trial = run_trial(complete, args.goal or asked)

    end, looks = trial.track[-1], Looks(args.robot, task)
    for action, pose in trial.decisions():
        looks.note(action, pose)
    is_done = status.state is State.DONE
    success = (is_done and looks.task.succeeded(end.pose)) if task.is_scored else None
    verdict = _describe_arrival(task, success) if is_done else status.state.value.replace("_", " ")
    print("Writing the video.", file=sys.stderr)
    film.write(video, trial, f"{verdict}, step {status.step}")
    why = "" if success else f" ({status.reason})"
    if success and status.is_verified:
        verdict = status.reason
    recording, recorded = recordings.find(settings.launcher_pid) if recordings else (None, "")
    return Report(
        {
            "state": status.state.value,
            "success": success,
            "verified": status.is_verified,
            "steps": status.step,
            "collisions": end.collisions,
            "video": str(video),
            "recording": recording,
            "goal": status.goal,
            "reason": status.reason,
            "simulated_s": round(end.time_s - trial.track[0].time_s, 1),
        },
        f"{verdict.capitalize()}{why}. Steps: {status.step}. Collisions: {end.collisions}. Video: {video}"
        + recorded,
        ok=is_done if success is None else success,
    )


def _resolve_goal(text: str, settings: Settings, manifest: Manifest | None) -> str:
    """A generated house has only the benchmark's categories. In a world, a detector accepts any noun."""
    if not settings.world:
        return goals.resolve(text, goals.CATEGORIES, manifest.goal_kinds if manifest else ["object"])
    if manifest and not (manifest.any_text or settings.has_detector):
        return goals.resolve(text, manifest.goals)
    return goals.resolve(text, None)


def _describe_arrival(task: Task, success: bool | None) -> str:
    slots = dict(task.goal.slots)
    noun = slots.get("thing", slots.get("room", "goal"))
    if success is None:
        return "done, unscored"
    if task.goal.kind == "object" and not task.goal.targets:
        return f"done, but no {noun} is labelled"
    return f"{'found' if success else 'missed'} the {noun}"


def _writable_video(path: Path) -> Path:
    path = path.expanduser().resolve()
    if path.suffix.lower() != ".mp4" or path.is_dir():
        raise InputError(f"the video must be a file ending in .mp4, not {path}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write the video: {path.parent} is not a folder that you may write to")
    return path


@contextmanager
def _with_profile(settings: Settings, body: Embodiment) -> Iterator[Settings]:
    """A random body has no built-in profile, so write the one that its owner would."""
    if settings.robot != "random":
        yield settings
        return
    cameras = [
        {"topic": topic, "ahead_m": camera.forward_m}
        | {key: getattr(camera, key) for key in ("height_m", "pitch_down_deg", "vertical_fov_deg", "yaw_deg")}
        for topic, camera in zip(DRIVERS["random"].camera_topics, body.cameras, strict=False)
    ]
    # A profile's body is symmetric about its pivot, so it takes in the wider side twice.
    size = {"width_m": 2 * body.passing_radius_m, "length_m": body.length_m, "height_m": body.height_m}
    depth = {"topic": "camera_0/depth/image_rect_raw", "left_m": body.cameras[0].left_m - body.pivot_m[1]}
    sections = {
        "body": size | {"shape": "box", "pivot_ahead_m": body.pivot_m[0]},
        "cameras": cameras,
        "guard": {"depth": [depth]},
    }
    with NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump({"extends": "locobot", **sections}, file)
        file.flush()
        yield replace(settings, config=file.name)
