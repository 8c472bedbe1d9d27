"""Finds the command, imports only that one, and prints its report."""

import argparse
import ast
import json
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.metadata import entry_points, version
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from ring.cli.command import Report
from ring.errors import InputError, RingError
from ring.extras import naming_missing_extras

_SIGNAL_EXIT_BASE = 128


class _SignalInterrupt(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with _interrupt_on_termination(), naming_missing_extras():
            return _run(list(sys.argv[1:] if argv is None else argv))
    except RingError as error:
        print(f"ring: {error}", file=sys.stderr)
        return error.exit_code
    except OSError as error:
        if error.filename is None:
            raise
        print(f"ring: {error.filename}: {error.strerror}", file=sys.stderr)
        return InputError.exit_code
    except KeyboardInterrupt as interrupt:
        return _SIGNAL_EXIT_BASE + getattr(interrupt, "signal_number", signal.SIGINT.value)


@contextmanager
def _interrupt_on_termination() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP unwind the stack as SIGINT does, which removes temporary files."""
    is_unwinding = False

    def raise_interrupt(signal_number: int, frame: object) -> None:
        nonlocal is_unwinding
        if not is_unwinding:  # a closing terminal signals twice, and the second must not abort the cleanup
            is_unwinding = True
            raise _SignalInterrupt(signal_number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    candidates = (signal.SIGTERM, signal.SIGHUP) if is_main_thread else ()
    numbers = [number for number in candidates if signal.getsignal(number) == signal.SIG_DFL]  # keeps nohup
    for number in numbers:
        signal.signal(number, raise_interrupt)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _run(argv: list[str]) -> int:
    modules = {entry.name: entry.value for entry in entry_points(group="ring.commands")}
    if not argv or argv[0] not in modules:
        _overview(modules).parse_args(argv or ["--help"])
    command = import_module(modules[argv[0]])
    parser = _Parser(prog=f"ring {argv[0]}", description=command.__doc__)
    command.add_arguments(parser)
    args = parser.parse_args(argv[1:])
    with redirect_stdout(sys.stderr):  # stdout is the report's alone
        report: Report = command.run(args)
    print(json.dumps(report.fields) if getattr(args, "json", False) else report.text)
    return 0 if report.ok else 1


def _overview(modules: dict[str, str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="ring", description="Tell an indoor robot what to find.")
    parser.add_argument("--version", action="version", version=f"ring {version('ring-nav')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in sorted(modules.items()):
        commands.add_parser(name, help=_summary(module).replace("%", "%%"))
    return parser


def _summary(module: str) -> str:
    """The first line of a docstring, read from the source: an import can take seconds, or need an extra."""
    spec = find_spec(module)
    source = Path(spec.origin).read_bytes() if spec and spec.origin else b""
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
