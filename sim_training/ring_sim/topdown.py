"""A house from above, with a robot's path on it."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ring.motion.guard.overhead import DROP, UNSEEN, Overhead
from ring.motion.pose import Pose
from ring_sim.embodiment import Camera, Embodiment
from ring_sim.scene import Scene

ALTITUDE_M = 200.0  # high enough that perspective does not show
MARGIN_M = 0.2
OVERSAMPLING = 2
PATH, TARGET, ROBOT = (20, 100, 235), (235, 30, 90), (255, 200, 0)
MAPPED_OBSTACLE, REPORTED_TARGET = (90, 220, 255), (60, 255, 110)


class TopDown:
    """Renders the house once, into `side` pixels along its longer side. North (+y) is up."""

    def __init__(self, scene: Scene, side: int = 512) -> None:
        self._house = house = scene.house
        self._bounds = bounds = house.bounds.grown(MARGIN_M)
        self._pixels_per_m = side * OVERSAMPLING / max(bounds.width, bounds.depth)
        fov_deg = math.degrees(2 * math.atan(bounds.depth / 2 / ALTITUDE_M))
        camera = Camera(ALTITUDE_M, 90, fov_deg, bounds.width / bounds.depth).resized(side * OVERSAMPLING)
        self._image = Image.fromarray(scene.render_overhead(camera, Pose(*bounds.centre, math.pi / 2)))

    def draw(
        self, path: Sequence[Pose] = (), targets: Sequence[int] = (), body: Embodiment | None = None
    ) -> Image.Image:
        """Rings the items in `targets`, traces `path`, and outlines `body` at its end."""
        image = self._image.copy()
        pen, stroke = ImageDraw.Draw(image), max(round(max(image.size) / 200), 1)
        for index in targets:
            x0, y0, x1, y1 = self._house.items[index].footprint.grown(0.15)
            pen.rounded_rectangle(
                [self._pixel(x0, y1), self._pixel(x1, y0)], 3 * stroke, outline=TARGET, width=stroke
            )
        if path:
            points = [self._pixel(pose.x, pose.y) for pose in path]
            pen.line(points, PATH, stroke, joint="curve")
            x, y = points[0]
            pen.ellipse(
                [x - 2 * stroke, y - 2 * stroke, x + 2 * stroke, y + 2 * stroke], PATH, "white", stroke // 2
            )
        if path and body:
            ahead, left = body.length_m / 2, body.width_m / 2
            outline = [(-ahead, left), (ahead, left), (ahead + 0.12, 0), (ahead, -left), (-ahead, -left)]
            corners = [body.centre(path[-1]).compose(Pose(*corner)) for corner in outline]
            pen.polygon([self._pixel(x, y) for x, y, _ in corners], ROBOT, "black", stroke // 2)
        return image.reduce(OVERSAMPLING)

    def draw_findings(
        self, image: Image.Image, origin: Pose, search_map: Overhead | None, target_m: Sequence[float] | None
    ) -> None:
        """Dims the unmapped area of an image from `draw`. Both findings are in the frame of `origin`."""
        if search_map:
            corner, scale = origin.compose(Pose(*search_map.corner_m)), OVERSAMPLING / self._pixels_per_m
            top_left, right, below = (
                np.array(
                    Pose(self._bounds.x0 + u * scale, self._bounds.y1 - v * scale).relative_to(corner)[:2]
                )
                / search_map.cell_m
                for u, v in ((0, 0), (1, 0), (0, 1))
            )
            affine = np.column_stack([right - top_left, below - top_left, top_left]).ravel().tolist()
            cells = Image.fromarray(search_map.cells.view(np.uint8))
            values = np.asarray(
                cells.transform(image.size, Image.Transform.AFFINE, affine, fillcolor=255)
            ).view(np.int8)
            image.paste((0, 0, 0), mask=Image.fromarray(np.where(values == UNSEEN, 130, 0).astype(np.uint8)))
            image.paste(
                MAPPED_OBSTACLE, mask=Image.fromarray(np.where(values >= DROP, 80, 0).astype(np.uint8))
            )
        if target_m:
            x, y = (value / OVERSAMPLING for value in self._pixel(*origin.compose(Pose(*target_m[:2]))[:2]))
            ImageDraw.Draw(image).circle((x, y), 6, REPORTED_TARGET, "black", 2)

    def _pixel(self, x: float, y: float) -> tuple[float, float]:
        return (x - self._bounds.x0) * self._pixels_per_m, (self._bounds.y1 - y) * self._pixels_per_m
