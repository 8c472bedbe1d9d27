"""Writes a study in the format that a file's name asks for."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryFile

from ring.errors import InputError, RingError
from ring.files import replacing
from ring.policy.manifest import MANIFEST_FILE
from ring.report.document import details_of, summary_of
from ring.report.model import Study
from ring.report.page import page_parts
from ring.report.tables import csv_lines, episode_rows, step_rows

Writer = Callable[[Study], Iterable[str]]


def _json_parts(study: Study) -> list[str]:
    document = summary_of(study)
    for entry, episode in zip(document["episodes"], study.episodes, strict=True):
        entry |= details_of(episode)
    return [json.dumps(document, separators=(",", ":")), "\n"]


_WRITERS: dict[str, Writer] = {
    ".html": page_parts,
    ".json": _json_parts,
    ".steps.csv": lambda study: csv_lines(step_rows(study)),
    ".csv": lambda study: csv_lines(episode_rows(summary_of(study))),
}


def check_destination(path: Path) -> None:
    """Call it before the work, which may take hours."""
    _writer(path)
    try:
        if path.is_dir():
            raise InputError(f"Cannot write the report {path}: it is a folder.")
        if path.name == MANIFEST_FILE and path.exists():
            raise InputError(f"The report would overwrite a bundle's {path}: give it another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write the report {path}: {error.strerror}.") from None


def write_reports(paths: Iterable[Path], study: Study) -> None:
    for path in paths:
        write_report(path, _writer(path)(study))


def write_report(path: Path, parts: Iterable[str]) -> None:
    """A file is replaced only by a whole report."""
    try:
        with (
            replacing(path) as draft,
            draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            file.writelines(parts)
    except OSError as error:
        raise RingError(f"Cannot write the report {path}: {error.strerror}.") from None


def _writer(path: Path) -> Writer:
    for ending, writer in _WRITERS.items():
        if path.name.lower().endswith(ending):
            return writer
    raise InputError(f"The report's name, {path.name!r}, must end in one of: {', '.join(_WRITERS)}.")
