"""The commands that train: `ring sim teach`, `train`, `finetune` and `average`."""

import argparse
import functools
import math
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ring.cli.command import Report, user_path, whole_number
from ring.errors import InputError
from ring_sim.tasks import TASKS

if TYPE_CHECKING:
    from ring_export.model import ModelConfig
    from ring_sim.embodiment import Embodiment
    from ring_sim.training.course import Course

Settings = TypeVar("Settings")
Action = Callable[[argparse.Namespace], Report]
COUNT = whole_number(0, 10**12)
DEFAULTS = "Defaults depend on the model's size: see docs/training.md."


def add_task_option(parser: argparse.ArgumentParser, default: str) -> None:
    def tasks(text: str) -> tuple[str, ...]:
        names = set(TASKS if text == "all" else text.replace(",", " ").split())
        if not names or not names <= set(TASKS):
            raise argparse.ArgumentTypeError(f"give all, or some of {','.join(TASKS)}")
        return tuple(name for name in TASKS if name in names)

    parser.add_argument("--task", type=tasks, help=f"all, or names with commas between (default: {default})")


def add_teach_arguments(parser: argparse.ArgumentParser) -> None:
    _add_run_arguments(parser)
    parser.set_defaults(frames=20_000_000)
    parser.add_argument("--searches", type=whole_number(4, 65536), default=128, help="how many run at once")


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    _add_run_arguments(parser)
    _add_model_arguments(parser)
    add = parser.add_argument
    source = parser.add_mutually_exclusive_group().add_argument
    source(
        "--data",
        type=user_path,
        help="from `generate`, or the authors'; else the teacher labels new searches",
    )
    source("--teacher", type=user_path, help="from `teach` (default: the one that ships)")
    add_task_option(parser, "those of --data, or of the model")
    add("--size", choices=["small", "full"], help="of a new model (default: small)")
    add("--new-decoder", action="store_true", help="take only the encoders and fusion from --start")
    add("--embodiment-token", action="store_true", help="RING-EMB-COND: tell the model its body")
    add("--box-tokens", action="store_true", help="tell the model where a detector has found its goal")
    add("--glimpses", type=COUNT, help="single views for the small model to learn from first, in all")
    add("--new-frames", type=whole_number(1, 8192), help="collected for each update")
    add("--batch-frames", type=whole_number(8, 10**6), help="learned from in each update")
    add("--frames-at-once", type=whole_number(1), help="of a batch, on one device")
    add("--window", type=whole_number(1, 600), help="the most steps in a row in a batch")
    add("--replay-frames", type=whole_number(2000), help="kept, at 2 kB each")
    add("--augmentations", type=whole_number(0, 1000), help="draws that are cached for each stored episode")


def add_finetune_arguments(parser: argparse.ArgumentParser) -> None:
    _add_run_arguments(parser)
    _add_model_arguments(parser)
    add = parser.add_argument
    add("--looks", action="store_true", help="look_up and look_down in place of the small turns")
    add("--collision-penalty", type=_at_least_zero, help="taken from the reward for each collision")
    add("--wrong-stop-penalty", type=_at_least_zero, help="and for a `done` that fails")
    add("--critic-frames", type=COUNT, help="in which only the critic learns")
    add("--searches", type=whole_number(1, 65536), help="how many run at once")
    add("--rollout-steps", type=whole_number(1, 600), help="of each search, between updates")
    add("--searches-at-once", type=whole_number(1), help="of a batch, on one device")


def add_average_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoints", type=user_path, nargs="+", help="a start, and runs that came from it")
    parser.add_argument("--out", type=user_path, required=True, help="a new file")
    parser.add_argument(
        "--caution", type=_at_least_zero, default=0.0, help="lowers the log odds of `done` by this much"
    )


def _on_every_rank(action: Action) -> Action:
    """Under `torchrun`, all processes train and the first reports."""

    @functools.wraps(action)
    def run(args: argparse.Namespace) -> Report:
        import torch

        from ring_sim.training import ranks

        with ranks.joined():
            torch.manual_seed(args.seed * ranks.size() + ranks.rank())
            torch.backends.cudnn.benchmark = True
            report = action(args)
            if ranks.rank():
                raise SystemExit(0)
        return report

    return run


@_on_every_rank
def teach(args: argparse.Namespace) -> Report:
    """Train a teacher by PPO, on rays."""
    from ring_sim.training.run import Budget
    from ring_sim.training.teach import teach

    budget = Budget(args.frames, args.minutes)
    progress = teach(made_folder(args.out), args.start, budget, args.seed, args.workers, args.searches)
    return _report(progress, args.out / "teacher.pt", args.frames)


@_on_every_rank
def train(args: argparse.Namespace) -> Report:
    """Train RING by imitation, from pixels."""
    from ring_export.model import OFFICIAL, SMALL
    from ring_sim.agents import SHIPPED_TEACHER
    from ring_sim.training.dataset import tasks_in
    from ring_sim.training.imitation import FULL_SIZE, Imitation, ImitationSettings
    from ring_sim.training.released import is_released

    if args.size and args.start:
        raise InputError("--size is for a new model, and --start names one that has its size.")
    body = _body(args)
    course = _course(args, OFFICIAL if args.size == "full" else SMALL)
    if args.size and course.is_full_size != (args.size == "full"):
        raise InputError(f"{args.out} holds a model of another size. Choose another --out.")
    if args.new_decoder and not course.is_resumed:
        course.forget_searching()
    settings = _settings(FULL_SIZE if course.is_full_size else ImitationSettings(), args, course)
    before = course.model.config
    if args.data and not is_released(args.data):
        if args.task not in (None, tasks_in(args.data)):
            raise InputError("--data has its own tasks. Give --task to `ring sim generate` instead.")
        args.task = tasks_in(args.data)
    course.take_on(args.task or before.goal_kinds)
    tokens = [
        name for name in ("embodiment_token", "box_tokens") if getattr(args, name) > getattr(before, name)
    ]
    if tokens:
        course.remodel(**dict.fromkeys(tokens, True))
    has_more_to_read = tokens or set(course.model.config.goal_kinds) - set(before.goal_kinds)
    if has_more_to_read and not course.is_full_size and settings.glimpses <= course.learned["glimpses"]:
        raise InputError("The small model learns new tasks and tokens from glimpses. Raise --glimpses.")
    imitation = Imitation(course, settings, args.data, args.teacher or SHIPPED_TEACHER, body)
    return _report(imitation.train(args.minutes), args.out / "checkpoint.pt", settings.frames)


@_on_every_rank
def finetune(args: argparse.Namespace) -> Report:
    """Fine-tune RING by PPO, for random bodies or for one robot, and export it."""
    from ring_export.export import check_destination, export_bundle
    from ring_sim.training import finetuning, ranks

    body, bundle = _body(args), args.out / "bundle"
    check_destination(bundle)
    course = _course(args, new=None)
    settings = _settings(
        finetuning.FULL_SIZE if course.is_full_size else finetuning.FinetuneSettings(), args, course
    )
    if args.looks:
        finetuning.give_looks(course)
    progress = finetuning.finetune(course, settings, body, args.minutes)
    if ranks.rank() == 0:
        export_bundle(course.model.cpu(), bundle, course.provenance)
    report = _report(progress, args.out / "checkpoint.pt", settings.frames)
    return Report(report.fields | {"bundle": str(bundle)}, f"{report.text}. Its bundle is {bundle}.")


def average(args: argparse.Namespace) -> Report:
    """Average the weights of checkpoints that were fine-tuned from one start."""
    from ring_sim.training.averaging import average

    made_folder(args.out.parent)
    average(args.checkpoints, args.out, args.caution)
    return Report(
        {"checkpoint": str(args.out)}, f"{args.out}: the mean of {len(args.checkpoints)} checkpoints"
    )


def made_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
    return path


def _add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=user_path, required=True, help="the run's folder; run again to resume")
    add("--start", type=user_path, help="weights to go on from, if the folder has none yet")
    add("--frames", type=whole_number(1, 10**12), help="stop at this many in all")
    add("--minutes", type=_positive, default=math.inf, help="pause after this long")


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"--start official downloads the authors' checkpoint. {DEFAULTS}"
    parser.add_argument(
        "--robot", default="random", help="a robot or a profile file (default: random bodies)"
    )
    parser.add_argument("--learning-rate", type=_positive)


def _at_least_zero(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number from 0 up")
    return float(text)


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)


def _body(args: argparse.Namespace) -> "Embodiment | None":
    from ring_sim.profiles import body_named

    return None if args.robot == "random" else body_named(args.robot)


def _course(args: argparse.Namespace, new: "ModelConfig | None") -> "Course":
    from ring_export import authors, hub
    from ring_sim.training.course import Course

    def start() -> "Path | ModelConfig":
        if args.start == Path("official"):
            return hub.download(authors.REPOSITORY, authors.FILENAME)
        if not (source := args.start or new):
            raise InputError("Name the checkpoint to fine-tune, with --start FILE or --start official.")
        return source

    course = Course(args.out, start)
    made_folder(args.out)
    return course


def _settings(defaults: Settings, args: argparse.Namespace, course: "Course") -> Settings:
    """The options that were given, over `defaults`. They join the model's provenance."""
    values: dict[str, Any] = dict(vars(defaults))
    values |= {name: given for name in values if (given := getattr(args, name, None)) is not None}
    course.note({"command": shlex.join(["ring", *sys.argv[1:]]), **values})
    return type(defaults)(**values)


def _report(progress: dict[str, float], path: Path, total_frames: int) -> Report:
    return Report(
        progress | {"checkpoint": str(path)}, f"{path}: {progress['frames']:,} of {total_frames:,} frames"
    )
