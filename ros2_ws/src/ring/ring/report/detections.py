"""The page of `ring detect`: each frame with its boxes, in one HTML file without scripts."""

import base64
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from importlib import resources

from PIL import Image

from ring.perception.detection import Detection
from ring.report.pictures import MAX_PICTURE_BYTES, WEBP_QUALITY
from ring.sensing.images import Rgb

LONG_SIDE_PX = 640
EMPTY_FRAME_BUDGET_FRACTION = 0.25  # frames without a detection leave the rest to those with one
COLOUR_COUNT = 8  # as in detections.css


@dataclass(frozen=True)
class FrameResult:
    file: str
    time_s: float | None
    camera_index: int
    detections: Sequence[Detection]
    webp: bytes = b""

    @property
    def title(self) -> str:
        time = "" if self.time_s is None else f" at {self.time_s:.2f} s"
        return self.file + time + (f", camera {self.camera_index + 1}" if self.camera_index else "")


class ImageBudget:
    """Bounds the size of the page, and the memory that its images take."""

    def __init__(self) -> None:
        self._used_bytes = 0

    def encode_image(self, image: Rgb, has_detections: bool) -> bytes:
        """WebP, or no bytes once the budget is used."""
        if self._used_bytes >= MAX_PICTURE_BYTES * (1 if has_detections else EMPTY_FRAME_BUDGET_FRACTION):
            return b""
        thumbnail, buffer = Image.fromarray(image), io.BytesIO()
        thumbnail.thumbnail((LONG_SIDE_PX, LONG_SIDE_PX))
        thumbnail.save(buffer, "WEBP", quality=WEBP_QUALITY)
        self._used_bytes += buffer.tell()
        return buffer.getvalue()


def summarize_goals(frames: Sequence[FrameResult], goals: Sequence[str]) -> list[str]:
    counts = Counter(goal for frame in frames for goal in {detection.goal for detection in frame.detections})
    return [f"{goal}: in {counts[goal]} of {len(frames)} frames" for goal in goals]


def describe_detections(detections: Sequence[Detection]) -> str:
    return ", ".join(f"{detection.goal} {detection.confidence:.0%}" for detection in detections)


def render_page(
    title: str, frames: Sequence[FrameResult], goals: Sequence[str], threshold: float, warnings: Sequence[str]
) -> Iterator[str]:
    assets = resources.files("ring.report") / "assets"
    style = "".join((assets / name).read_text(encoding="utf-8") for name in ("style.css", "detections.css"))
    colours = {goal: f"goal{index % COLOUR_COUNT}" for index, goal in enumerate(goals)}
    yield (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
        f"<title>{escape(title)}</title><style>{style}</style>"
        f'<header><div><p class="brand">ring detect</p><h1>{escape(title)}</h1></div>'
        f"<small>A box is shown from a confidence of {threshold:.0%}.</small></header><main>"
        '<section><ul class="legend-goals">'
    )
    for goal, summary in zip(goals, summarize_goals(frames, goals), strict=True):
        yield f'<li class="{colours[goal]}">{escape(summary)}</li>'
    yield "</ul>" + "".join(f"<p>Warning: {escape(warning)}</p>" for warning in warnings) + "</section>"
    for heading, has_detections in (("With a detection", True), ("Without a detection", False)):
        if group := [frame for frame in frames if bool(frame.detections) == has_detections]:
            yield f'<section><h2>{heading} ({len(group)})</h2><div class="detection-grid">'
            yield from (_render_frame(frame, colours) for frame in group)
            yield "</div></section>"
    yield "</main></html>\n"


def _render_frame(frame: FrameResult, colours: dict[str, str]) -> str:
    caption = f"<figcaption><b>{escape(frame.title)}</b> {escape(describe_detections(frame.detections))}"
    if not frame.webp:
        return f"<figure>{caption} (image omitted: the page is at its size limit)</figcaption></figure>"
    source = f"data:image/webp;base64,{base64.b64encode(frame.webp).decode()}"
    parts = [f'<img alt="{escape(frame.title)}" src="{source}">']
    for detection in reversed(frame.detections):  # the most confident is drawn last
        left, top, right, bottom = detection.box
        position = f"left:{left:.2%};top:{top:.2%};width:{right - left:.2%};height:{bottom - top:.2%}"
        classes = colours[detection.goal] + " at-top" * (top < 0.06) + " at-right" * (left > 0.7)
        label = escape(describe_detections([detection]))
        parts.append(f'<div class="detection {classes}" style="{position}"><span>{label}</span></div>')
    return f'<figure><div class="detection-image">{"".join(parts)}</div>{caption}</figcaption></figure>'
