"""Start ring's nodes for a robot, as the launch files do, until Ctrl-C."""

import argparse
import time
from dataclasses import fields

from ring.cli.command import Report
from ring.stack.launcher import Launcher
from ring.stack.preflight import preflight
from ring.stack.settings import ARGUMENTS, Settings
from ring.stack.signals import StopSignals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("robot", nargs="?", default="", metavar="ROBOT", help=ARGUMENTS["robot"])
    for field in fields(Settings):
        if field.name in ARGUMENTS and field.name != "robot":
            flags = dict.fromkeys([f"--{field.name.replace('_', '-')}", f"--{field.name}"])
            if field.default is True:
                parser.add_argument(*flags, action=argparse.BooleanOptionalAction, help=ARGUMENTS[field.name])
            elif field.type is bool:
                parser.add_argument(*flags, action="store_const", const="true", help=ARGUMENTS[field.name])
            else:
                parser.add_argument(*flags, help=ARGUMENTS[field.name])


def run(args: argparse.Namespace) -> Report:
    values = {name: getattr(args, name) for name in ARGUMENTS}
    settings = Settings.from_arguments(
        {name: "" if value is None else str(value) for name, value in values.items()}
    )
    preflight(settings)
    with StopSignals() as signals, Launcher(settings) as launcher:
        while not signals.received:
            launcher.check()
            time.sleep(0.05)
    return Report({}, "ring has stopped")
