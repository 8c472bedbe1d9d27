"""A series of trials on a robot: the recordings, judged by the operator's verdicts and the protocol."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ring.errors import InputError
from ring.mission.status import State
from ring.recording.bag import bags_in, contents, describe_skipped_entries, unrelated_files
from ring.recording.search import open_search
from ring.report.model import Episode, Study
from ring.report.pictures import pictures_each
from ring.report.recorded import episode_of
from ring.report.spreadsheet import WORKBOOKS
from ring.report.tables import csv_lines
from ring.report.verdicts import OPTIONAL, REQUIRED, Verdict, read_verdicts

_TABLE_AND_REPORT_SUFFIXES = (*WORKBOOKS, ".csv", ".tsv", ".html", ".json")


def score_series(folder: Path, table: Path, max_steps: int, with_pictures: bool) -> Study:
    bags = _bags(folder)
    verdicts, warnings = read_verdicts(table, bags)
    warnings += _describe_skipped_entries(folder, bags.values())
    pictures = pictures_each(len(verdicts)) if with_pictures else 0
    episodes = [
        judge(_read(name, bags[name], pictures), verdict, max_steps)
        for name, verdict in tqdm(verdicts.items(), unit="bag", disable=None, leave=False)
    ]
    unmeasured = [each.name for each in episodes if each.runs[0].success and each.shortest_steps is None]
    if unmeasured and any(each.shortest_steps for each in episodes):
        warnings.append(f"SEL needs shortest_steps for these successes too: {', '.join(unmeasured)}")
    facts = {"Folder": str(folder), "Verdicts": str(table), "Step limit": str(max_steps)}
    return Study(f"Trials in {folder.resolve().name}", episodes, facts, warnings)


def judge(episode: Episode, verdict: Verdict, max_steps: int) -> Episode:
    """Success takes both: the operator's word, and `done` in time. A recording cut short leaves the first."""
    (run,) = episode.runs
    success, warnings = verdict.success, list(episode.warnings)
    if success and run.ending not in (State.DONE, ""):
        success = False
        warnings.append(f"judged a success, but scored as a miss: it ended as {run.ending}, without done")
    elif success and len(run.steps) > max_steps:
        success = False
        warnings.append(f"judged a success, but scored as a miss: it took more than {max_steps} steps")
    elif not run.ending:
        warnings.append("scored on the verdict alone, and on too few steps if the search went on")
    if verdict.collisions > len(run.steps):
        warnings.append(
            f"it has {verdict.collisions} collisions in {len(run.steps)} steps: count one a step at most"
        )
    judged = replace(run, success=success, collisions=verdict.collisions)
    return replace(episode, runs=[judged], shortest_steps=verdict.shortest_steps, warnings=warnings)


def write_blank_table(folder: Path, table: Path) -> tuple[int, list[str]]:
    """A row for each bag, without its ending, which could sway the verdict. Gives a count and warnings."""
    if table.suffix.lower() != ".csv":
        raise InputError(f"A blank table is CSV, so {table} must end in .csv.")
    bags, episodes, warnings = _bags(folder), [], []
    for name, path in bags.items():
        try:
            episodes.append(_read(name, path, pictures=0))
        except InputError as error:
            warnings.append(f"{name} has no row: {error}")
    if not episodes:
        raise InputError(f"{folder} holds no recording that can be scored. {warnings[0]}")
    blanks = [""] * (len(REQUIRED) + len(OPTIONAL) - 1)
    rows = [[*REQUIRED, *OPTIONAL, "robot", "goal"], *([e.name, *blanks, e.robot, e.goal] for e in episodes)]
    try:
        with table.open("x", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(csv_lines(rows))
    except OSError as error:
        raise InputError(f"Cannot write {table}: {error.strerror}.") from None
    return len(episodes), warnings + _describe_skipped_entries(folder, bags.values())


def _bags(folder: Path) -> dict[str, Path]:
    """Those in the folder and in its subfolders, such as one for each day, by their path from it."""
    paths = [path for path in bags_in(folder) if not (path.is_dir() and unrelated_files(path))]
    for subfolder in [path for path in contents(folder) if path.is_dir() and path not in paths]:
        with suppress(InputError):  # such as a disk's lost+found
            paths += bags_in(subfolder)
    if not paths:
        raise InputError(f"{folder} holds no bags. `record:=true` writes one for each search.")
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _describe_skipped_entries(root: Path, bag_paths: Collection[Path]) -> list[str]:
    """Warnings that name whatever is neither a bag, a verdict table nor a report."""
    directories = {root, *(path.parent for path in bag_paths)}
    warnings = []
    for directory in sorted(directories):
        tables = [path for path in contents(directory) if path.suffix.lower() in _TABLE_AND_REPORT_SUFFIXES]
        warnings += describe_skipped_entries(directory, [*bag_paths, *directories, *tables], "not a bag")
    return warnings


def _read(name: str, path: Path, pictures: int) -> Episode:
    with open_search(path) as search:
        return episode_of(search, name, pictures)
