"""A study as one HTML file that needs nothing else.

The users' text reaches the page only as JSON, and the script shows it only as text. Each episode's steps and
pictures are packed on their own, so that the browser unpacks just the one that is looked at.
"""

import base64
import gzip
import hashlib
import html
import json
from collections.abc import Iterator
from importlib.resources import files
from string import Template

from ring.report.document import details_of, summary_of
from ring.report.model import Episode, Study
from ring.report.pictures import fitting_pictures
from ring.report.tables import csv_lines, episode_rows

_SCRIPTS = ("elements.js", "scores.js", "episodes.js", "map.js", "timeline.js", "viewer.js", "main.js")


def page_parts(study: Study) -> Iterator[str]:
    summary, script = summary_of(study), "\n".join(map(_asset, _SCRIPTS))
    index = json.dumps({"summary": summary, "csv": "".join(csv_lines(episode_rows(summary)))})
    yield Template(_asset("page.html")).substitute(
        title=html.escape(study.title),
        style=_asset("style.css"),
        script_sha256=_base64(hashlib.sha256(script.encode()).digest()),
        index=index.replace("<", "\\u003c"),
    )
    for episode, pictures in zip(study.episodes, fitting_pictures(study.episodes), strict=True):
        yield f'<script type="application/gzip">{_packed(episode, pictures)}</script>\n'
    yield f'<script type="module">{script}</script>\n</body>\n</html>\n'


def _packed(episode: Episode, kept: set[bytes]) -> str:
    numbers: dict[bytes | None, int] = {picture: number for number, picture in enumerate(sorted(kept))}
    details = details_of(episode) | {
        "pictures": [_base64(picture) for picture in sorted(kept)],
        "search_maps": [
            run.search_map and run.search_map._asdict() | {"png": _base64(run.search_map.png)}
            for run in episode.runs
        ],
        "targets": [run.target_m for run in episode.runs],
        "picture_numbers": [[numbers.get(step.picture) for step in run.steps] for run in episode.runs],
    }
    return _base64(gzip.compress(json.dumps(details, separators=(",", ":")).encode(), 6, mtime=0))


def _asset(name: str) -> str:
    return (files("ring.report") / "assets" / name).read_text(encoding="utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
