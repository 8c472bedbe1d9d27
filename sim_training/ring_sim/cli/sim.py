"""Make demonstrations, train policies and run the benchmark, in simulation."""

import argparse
import os
from pathlib import Path
from typing import Any

from ring.cli.command import Report, add_json_flag, whole_number
from ring.cli.reporting import add_report_option
from ring_sim.cli import embodiments, training
from ring_sim.controls import CONTROLS
from ring_sim.embodiment import ROBOTS
from ring_sim.tasks import TASKS

ROBOT_NAMES = [*ROBOTS, "random"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="sim_command", required=True)

    def command(name: str, action: Any) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
        sub.set_defaults(sim_action=action)
        sub.add_argument("--seed", type=whole_number(0), default=0)
        cores = len(os.sched_getaffinity(0))
        sub.add_argument(
            "--workers", type=whole_number(1, 512), default=cores, help="processes (default: one a core)"
        )
        add_json_flag(sub)
        return sub

    sub = command("generate", _generate)
    sub.add_argument("--out", type=Path, required=True, help="a folder; episodes already there are kept")
    sub.add_argument(
        "--policy",
        default="teacher",
        help="who demonstrates: teacher (default), a teacher.pt, expert or explorer",
    )
    sub.add_argument("--robot", choices=ROBOT_NAMES, default="random")
    sub.add_argument("--episodes", type=whole_number(1, 10**7), default=1000)
    training.add_task_option(sub, "object")

    training.add_teach_arguments(command("teach", training.teach))
    training.add_train_arguments(command("train", training.train))
    training.add_finetune_arguments(command("finetune", training.finetune))
    training.add_average_arguments(command("average", training.average))

    sub = command("eval", _evaluate)
    sub.add_argument(
        "--policy",
        default="sim",
        help="a bundle, frontier (the supervisor alone), expert, explorer, teacher, a teacher.pt, or random",
    )
    sub.add_argument(
        "--supervisor", action="store_true", help="run the policy under the supervisor and the guard"
    )
    sub.add_argument(
        "--detector",
        help="implies --supervisor: default, none, a directory, or ground-truth for a ceiling "
        "(default: none in the generated houses, default with --world)",
    )
    sub.add_argument("--world", type=Path, metavar="FILE", help="an MJCF scene, with objects.json beside it")
    sub.add_argument(
        "--goal", metavar="TEXT", help="the goal of every episode (default: each category in turn)"
    )
    sub.add_argument(
        "--resume",
        type=Path,
        metavar="DIRECTORY",
        help="save each episode there, and skip those already saved",
    )
    sub.add_argument(
        "--robot",
        choices=ROBOT_NAMES,
        help="default: the five of the headline; with --world, stretch and locobot",
    )
    sub.add_argument("--task", choices=TASKS, default="object")
    sub.add_argument(
        "--episodes",
        type=whole_number(1, 10**6),
        help="for each robot (default: 200 of object; of other tasks, 200 in all; with --world, 20)",
    )
    sub.add_argument(
        "--split",
        choices=["benchmark", "validation"],
        default="benchmark",
        help="choose models on validation",
    )
    sub.add_argument(
        "--control",
        choices=CONTROLS,
        help="change what a bundle is given, to see what it relies on",
    )
    sub.add_argument(
        "--against", metavar="POLICY", help="a second policy, without the supervisor, on the same episodes"
    )
    sub.add_argument("--first", type=whole_number(0), default=0, help="the first episode's number")
    add_report_option(sub)

    embodiments.add_arguments(command("embodiments", embodiments.run))


def run(args: argparse.Namespace) -> Report:
    return args.sim_action(args)


def _generate(args: argparse.Namespace) -> Report:
    """Record demonstrations in training houses."""
    from ring_sim.training.dataset import generate

    folder, tasks = training.made_folder(args.out), args.task or ("object",)
    frames = generate(folder, args.policy, args.robot, args.episodes, args.seed, args.workers, tasks)
    fields = {"episodes": args.episodes, "frames": frames, "folder": str(args.out)}
    return Report(fields, f"{args.out}: {args.episodes:,} episodes, {frames:,} frames")


def _evaluate(args: argparse.Namespace) -> Report:
    """Score a policy on the benchmark."""
    from ring_sim.cli import evaluate

    return evaluate.run(args)
