import signal
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, sys, time
from pathlib import Path
from ring.cli import dispatch
from ring.files import replacing

directory, signal_number, initial_handler = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, getattr(signal, initial_handler))

def run_command(argv):
    with replacing(directory / "report.csv") as path:
        path.write_text("rows")
        try:
            signal.raise_signal(signal_number)
        finally:
            if signal_number != signal.SIGINT:
                signal.raise_signal(signal.SIGHUP)  # during the cleanup
    return 0

dispatch._run = run_command
sys.exit(dispatch.main([]))
"""


def run_with_signal(directory, signal_number, initial_handler="SIG_DFL"):
    command = [sys.executable, "-c", PROGRAM, directory, str(signal_number.value), initial_handler]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return result.returncode, result.stderr, [path.name for path in directory.iterdir()]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_removes_temporary_files(tmp_path, signal_number):
    assert run_with_signal(tmp_path, signal_number) == (128 + signal_number, "", [])


def test_sighup_is_ignored_under_nohup(tmp_path):
    assert run_with_signal(tmp_path, signal.SIGHUP, "SIG_IGN") == (0, "", ["report.csv"])
