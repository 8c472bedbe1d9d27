"""Reads a workbook in a child process with memory and CPU limits.

calamine allocates every cell up to the last used one before its size can be queried, and aborts the
process if that fails. One stray cell in a 5 kB file can take gigabytes.
"""

import io
import json
import resource
import subprocess
import sys
from contextlib import suppress

from ring.errors import InputError

MAX_CELLS = 1_000_000  # of a sheet, empty ones too
_MAX_MEMORY_BYTES = 256 << 20
_MAX_CPU_S, _TIMEOUT_S = 10, 120

Sheets = dict[str, list[list[str]]]  # rows of cell texts, by sheet name


def read_workbook(data: bytes) -> Sheets:
    """Raises InputError with a clause that states the cause."""
    try:
        child = subprocess.run(
            [sys.executable, "-c", _CHILD_CODE, *sys.path],
            input=data,
            capture_output=True,
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"reading it took over {_TIMEOUT_S} s") from None
    if child.returncode < 0 or b"MemoryError" in child.stderr:
        raise InputError(
            f"it needs over {_MAX_MEMORY_BYTES >> 20} MB of memory or {_MAX_CPU_S} s of CPU time: "
            "delete any cell far below or to the right of the table"
        )
    if child.returncode:
        raise InputError(child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300])
    return json.loads(child.stdout)


# The parent's import path replaces the child's, which would start with the working directory.
_CHILD_CODE = f"import sys; sys.path = sys.argv[1:]; import {__name__} as module; module._convert_stdin()"


def _convert_stdin() -> None:
    from python_calamine import CalamineError, CalamineWorkbook

    for limit, maximum in (
        (resource.RLIMIT_DATA, _MAX_MEMORY_BYTES),
        (resource.RLIMIT_CPU, _MAX_CPU_S),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # a lower hard limit is already in force
            resource.setrlimit(limit, (maximum, maximum))
    sheets: Sheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name)
            row_count, column_count = (index + 1 for index in sheet.end or (0, 0))
            if row_count * column_count > MAX_CELLS:
                sys.exit(
                    f"sheet {name!r} reaches row {row_count:,} and column {column_count:,}, "
                    f"over {MAX_CELLS:,} cells"
                )
            sheets[name] = [list(map(_format_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
    except CalamineError as error:
        sys.exit(str(error))
    print(json.dumps(sheets))


def _format_cell(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
