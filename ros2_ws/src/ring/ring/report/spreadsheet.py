"""Finds a table by its column names, in a workbook or in text as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from ring.errors import InputError
from ring.report.workbook import read_workbook

MAX_BYTES = 2_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50  # how far down the header may be

Grid = Sequence[Sequence[str]]


class Row(NamedTuple):
    place: str  # for messages
    cells: dict[str, str]  # by column, without surrounding spaces


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the header that hold anything, of every sheet that has the header."""
    sheets = _sheets(path, required)
    rows = [row for place, grid in sheets for row in _rows(place, grid, required, optional)]
    if rows:
        return rows
    headers = [set(map(_column_name, cells)) for _, grid in sheets for cells in grid[:_TITLE_ROWS]]
    nearest = max(headers, key=lambda names: len(names.intersection(required)), default=set())
    if missing := [name for name in required if name not in nearest]:
        raise InputError(f"{path} has no column {' or '.join(missing)}. It needs: {', '.join(required)}.")
    raise InputError(f"{path} has no rows under its header.")


def _sheets(path: Path, required: Sequence[str]) -> list[tuple[str, Grid]]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a table.")
    advice = f"Save it as CSV UTF-8, or as one of: {', '.join(WORKBOOKS)}."
    if path.suffix.lower() in WORKBOOKS:
        try:
            return [(f"{path}, sheet {name!r}", grid) for name, grid in read_workbook(data).items()]
        except InputError as error:
            raise InputError(f"{path} cannot be read as a workbook: {error}. {advice}") from None
    decoded = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} cannot be read as text. {advice}")
    return [(str(path), _split(path, str(decoded), required))]


def _split(path: Path, text: str, required: Sequence[str]) -> Grid:
    """By the separator that makes the most of the header, since a title or decimal commas mislead a count."""
    top = text.splitlines()[:_TITLE_ROWS]

    def columns_found(separator: str) -> int:
        return len(
            {_column_name(cell) for line in top for cell in line.split(separator)}.intersection(required)
        )

    separator = max(_SEPARATORS, key=columns_found)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    grid: list[list[str]] = []
    try:
        grid.extend(reader)
    except csv.Error as error:
        raise InputError(f"{path}, row {len(grid) + 1}: check its quotation marks ({error}).") from None
    return grid


def _rows(place: str, grid: Grid, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    headers = ([_column_name(cell) for cell in cells] for cells in grid[:_TITLE_ROWS])
    top, header = next(
        ((top, names) for top, names in enumerate(headers) if set(required) <= set(names)), (0, [])
    )
    wanted = [name for name in (*required, *optional) if name in header]
    if twice := [name for name in wanted if header.count(name) > 1]:
        raise InputError(f"{place} has the column {twice[0]} twice.")
    for number, cells in enumerate(grid[top + 1 :] if header else (), top + 2):
        texts = [cell.strip() for cell in cells]
        if any(texts[len(header) :]) and header[-1] in wanted:
            raise InputError(f"{place}, row {number} has more cells than the header.")
        by_name = dict(zip(header, texts, strict=False))
        values = {name: by_name.get(name, "") for name in wanted}
        is_header_again = all(_column_name(text) == name for name, text in values.items())
        if any(values.values()) and not is_header_again and not texts[0].startswith("# "):
            yield Row(f"{place}, row {number}", values)


def _column_name(cell: str) -> str:
    """'Shortest steps (optional)' is shortest_steps."""
    return "_".join(re.findall(r"[^\W_]+", cell.partition("(")[0].casefold()))
