"""A house made ready for cameras and bodies."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ring.motion.actions import Motion
from ring.motion.pose import Pose
from ring_sim.assets.pack import Meshes, load_pack
from ring_sim.embodiment import Camera, Embodiment
from ring_sim.house.parts import Finish, House, Item
from ring_sim.occupancy import CELL_M, FREE_CM, HIGH, LOW, box_collides, stamp_items
from ring_sim.render.layout import item_rows, view_of
from ring_sim.render.raster import FACE_BITS, rasterise
from ring_sim.render.shade import shade

SWEEP_STEP_M, SWEEP_STEP_RAD = 0.1, math.radians(6)
DROPOUT_PROBABILITY = 0.03  # of a depth pixel on an ordinary surface
WALL_COLOUR = (60, 60, 66)  # in overhead views


def get_dropout_probability(is_glass: bool, model_index: int) -> float:
    """Glass returns no depth, and one model in five reflects poorly."""
    return 1.0 if is_glass else 0.4 if model_index % 5 == 1 else DROPOUT_PROBABILITY


@dataclass(frozen=True)
class Frame:
    rgb: np.ndarray  # (height, width, 3) uint8
    inverse_depth: np.ndarray  # (height, width) float32, in 1/m; 0 where nothing is seen
    hits: np.ndarray

    @property
    def depth_m(self) -> np.ndarray:
        """Along the optical axis; infinite where nothing is seen."""
        with np.errstate(divide="ignore"):
            return 1 / self.inverse_depth

    @property
    def ids(self) -> np.ndarray:
        """Each pixel's index into the house's items, or -1."""
        return self.hits >> FACE_BITS


class Scene:
    def __init__(self, house: House, meshes: Meshes | None = None) -> None:
        self.house = house
        self.meshes = meshes or load_pack().meshes
        self.items = item_rows(house.items)
        self._lights = np.array(house.lights, float)
        self.grid = np.zeros((round(house.bounds.x1 / CELL_M), round(house.bounds.y1 / CELL_M), 2), np.uint8)
        self.grid[..., HIGH] = FREE_CM - 1  # all is solid but the rooms
        self.room_of_cell = np.full(self.grid.shape[:2], -1, np.int8)
        for room in house.rooms:
            x0, y0, x1, y1 = (round(edge / CELL_M) for edge in room.bounds)
            self.grid[x0:x1, y0:y1] = FREE_CM, 0
            self.room_of_cell[x0:x1, y0:y1] = room.index
        stamp_items(self.grid, self.meshes, self.items)

    @functools.cached_property
    def _floor_light(self) -> np.ndarray:
        """A soft shadow under and around whatever stands on the floor."""
        covered = (self.grid[..., LOW] < FREE_CM).astype(np.float32)
        return 1 - 0.45 * ndimage.gaussian_filter(covered, 0.1 / CELL_M, truncate=2.5)

    @functools.cached_property
    def depth_dropout_probabilities(self) -> np.ndarray:
        """For each item, the probability that a depth camera returns nothing from a patch of it."""
        items = self.house.items
        return np.array([get_dropout_probability(item.kind == "window", item.model.index) for item in items])

    @property
    def floor_plan_items(self) -> list[Item]:
        """Boxes for a floor plan. A target has the same index here as in `house.items`."""
        return self.house.items

    def get_item_box(self, index: int) -> np.ndarray:
        """Return the minimum and the maximum corner of an item's axis-aligned box, as rows of x, y, z."""
        item = self.house.items[index]
        x0, y0, x1, y1 = item.footprint
        return np.array([(x0, y0, item.z), (x1, y1, item.z + item.size[2])])

    def render(self, camera: Camera, robot: Pose) -> Frame:
        inverse_depth, hits = rasterise(
            self.meshes, self.items, view_of(camera, robot), *camera.size, math.inf
        )
        return Frame(self._shade(camera, robot, inverse_depth, hits), inverse_depth, hits)

    def render_rgb(self, camera: Camera, robot: Pose) -> np.ndarray:
        """Return `render(camera, robot).rgb`, which some scenes can compute without depth."""
        return self.render(camera, robot).rgb

    def render_overhead(self, camera: Camera, pose: Pose) -> np.ndarray:
        """Return the image of a `camera` that points down with +y up, without the ceiling."""
        items = [
            item._replace(finish=Finish(WALL_COLOUR, glows=True)) if item.kind == "wall" else item
            for item in self.house.items
            if item.kind not in ("ceiling", "lintel", "trim", "wall cabinet")
        ]
        return Scene(replace(self.house, items=items)).render_rgb(camera, pose)

    def _shade(self, camera: Camera, robot: Pose, inverse_depth: np.ndarray, hits: np.ndarray) -> np.ndarray:
        textures, view = load_pack().textures, view_of(camera, robot)
        return shade(
            self.meshes, textures, self.items, self._lights, self._floor_light, view, inverse_depth, hits
        )

    def collides(self, body: Embodiment, robot: Pose) -> bool:
        return box_collides(self.grid, *body.centre(robot), body.length_m, body.width_m, body.height_m)

    def moved(self, body: Embodiment, robot: Pose, motion: Motion) -> Pose | None:
        """The pose after an ideal step, or None if the body would touch anything on the way."""
        parts = round(max(abs(motion.forward_m) / SWEEP_STEP_M, abs(motion.turn_rad) / SWEEP_STEP_RAD, 1))
        for part in range(1, parts + 1):
            pose = robot.compose(Pose(motion.forward_m * part / parts, 0.0, motion.turn_rad * part / parts))
            if self.collides(body, pose):
                return None
        return pose
