"""Camera frames made small enough to keep by the thousand, and the choice of which to keep."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ring.mission.observation import Target
from ring.motion.guard.overhead import DROP, FLOOR, Overhead
from ring.motion.pose import Pose
from ring.perception.detection import Detection
from ring.perception.drawing import draw_detections
from ring.report.model import Episode, MapImage, Run

LONG_SIDE_PX = 320
GAP_PX = 4
WEBP_QUALITY = 55
MAX_PICTURE_BYTES = 12_000_000  # in one page
PICTURES_MADE = 10_000  # more than fit, since short runs leave their share to long ones
_FLOOR_RGBA, _OBSTACLE_RGBA = (70, 160, 200, 70), (110, 115, 130, 255)  # visible on light and dark pages


def picture_of(images: Sequence[NDArray[np.uint8]], detections: Iterable[Detection] | None = None) -> bytes:
    """One step's RGB frames, side by side, as WebP. `detections` are drawn into the first."""
    frames = [Image.fromarray(image) for image in images]
    for frame in frames:
        frame.thumbnail((LONG_SIDE_PX, LONG_SIDE_PX))
    if detections:
        draw_detections(frames[0], detections)
    width = sum(frame.width + GAP_PX for frame in frames) - GAP_PX
    sheet, left = Image.new("RGB", (width, max(frame.height for frame in frames))), 0
    for frame in frames:
        sheet.paste(frame, (left, 0))
        left += frame.width + GAP_PX
    encoded = io.BytesIO()
    sheet.save(encoded, "WEBP", quality=WEBP_QUALITY, method=2)
    return encoded.getvalue()


def render_map(search_map: Overhead) -> Image.Image:
    """One RGBA pixel for each cell. Row 0 has the lowest y."""
    pixels = np.zeros((*search_map.cells.shape, 4), np.uint8)
    pixels[search_map.cells == FLOOR], pixels[search_map.cells >= DROP] = _FLOOR_RGBA, _OBSTACLE_RGBA
    return Image.fromarray(pixels)


def add_findings(run: Run, search_map: Overhead | None, target: Target | None, odometry_origin: Pose) -> Run:
    """`target` is that of a verified arrival. `odometry_origin` is in the frame of the run's poses."""
    if search_map and search_map.cells.size:
        image = render_map(search_map)
        image.save(png := io.BytesIO(), "PNG")
        size_m = image.width * search_map.cell_m, image.height * search_map.cell_m
        corner = odometry_origin.compose(Pose(*search_map.corner_m))
        if np.isfinite([*corner, *size_m]).all():
            run = replace(run, search_map=MapImage(png.getvalue(), corner, size_m))
    if target and target.position_m:
        run = replace(run, target_m=odometry_origin.compose(Pose(*target.position_m[:2]))[:2])
    return run


def pictures_each(runs: int) -> int:
    """How many pictures are worth making for each of so many runs."""
    return max(PICTURES_MADE // runs, 1)


def by_priority(steps: int, telling: Iterable[int | None] = ()) -> list[int]:
    """Each step's index: the last, the `telling` ones, the first, then the rest, ever more finely spaced."""
    spaced = sorted(range(1, steps), key=lambda index: -(index & -index))
    wanted = (steps - 1, *telling, 0, *spaced)
    return [index for index in dict.fromkeys(wanted) if index is not None and 0 <= index < steps]


def telling_steps(episode: Episode, run: Run) -> list[int | None]:
    """Where the runs part, and where this one first collides."""
    collisions = (index for index, step in enumerate(run.steps) if step.collided)
    return [episode.first_difference, next(collisions, None)]


def fitting_pictures(episodes: Sequence[Episode]) -> list[set[bytes]]:
    """For each episode, the pictures that a page keeps. Runs take turns until the room is used."""
    queues = []
    for number, episode in enumerate(episodes):
        for run in episode.runs:
            order = by_priority(len(run.steps), telling_steps(episode, run))
            queues.append([(number, picture) for index in order if (picture := run.steps[index].picture)])
    kept: list[set[bytes]] = [set() for _ in episodes]
    room = MAX_PICTURE_BYTES
    for number, picture in filter(None, chain.from_iterable(zip_longest(*queues))):
        if picture not in kept[number]:
            room -= len(picture)
            if room < 0:
                break
            kept[number].add(picture)
    return kept
