"""An MJCF scene behind the interface of the generated houses."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ring.errors import InputError
from ring.motion.pose import Pose
from ring_sim.assets.pack import Meshes, Model
from ring_sim.embodiment import Camera
from ring_sim.house.parts import Finish, House, Item, Rect, Room
from ring_sim.house.shell import Span, block
from ring_sim.occupancy import CELL_M, FREE_CM, HIGH, LOW, TALLEST_BODY_M, stamp_items
from ring_sim.render.layout import EYE, SOLID, view_of
from ring_sim.render.raster import FACE_BITS
from ring_sim.scene import DROPOUT_PROBABILITY, WALL_COLOUR, Scene, get_dropout_probability
from ring_sim.world.geometry import MAX_EXTENT_M, Geom, get_cube_triangles, list_visible_geoms
from ring_sim.world.labels import ObjectLabel, assign_labels, read_labels
from ring_sim.world.model import load_model
from ring_sim.world.renderer import ColourRenderer

FLOOR, UNLABELLED = "<floor>", "<unlabelled>"  # item kinds that no category can equal
_FLOOR_TOLERANCE_M = 0.02  # a surface this close to z = 0 is driven on, such as a rug
_MARGIN_M = 4.0  # of floor that is kept around the obstacles
_MAX_CHUNK_TRIANGLES = 512  # per unlabelled item, so that bounding boxes cull most of a large mesh
_MAX_ITEMS = 1 << 31 - FACE_BITS
_OVERHEAD_CUT_M = 2.0  # an overhead view omits what is higher, such as the ceiling


class _Part(NamedTuple):
    """The triangles of one item."""

    kind: str
    triangles: np.ndarray
    dropout_probability: float


class MjcfScene(Scene):
    """Each labelled object is one item, whose `kind` is its category. They come first, in the file's order.

    Poses are in the scene frame, which is the MJCF's world frame translated by `-origin_m`.
    """

    def __init__(self, world_file: Path) -> None:
        self._model, self._data = load_model(world_file)
        self.labels = read_labels(world_file)
        geoms = list_visible_geoms(self._model, self._data)
        parts = list(_group_into_parts(geoms, self.labels))
        if len(parts) >= _MAX_ITEMS:
            raise InputError(
                f"{world_file} is too large: {len(parts)} mesh chunks, and the limit is {_MAX_ITEMS - 1}"
            )
        bounds = _compute_bounds(geoms, parts, world_file)
        self.origin_m = np.array([bounds.x0, bounds.y0, 0.0])
        items, meshes = _build_items(parts, self.origin_m)
        room = Room(0, "", Rect(0, 0, bounds.width, bounds.depth))
        super().__init__(House(str(world_file), [room], [], items, []), meshes)
        self.depth_dropout_probabilities = np.array([part.dropout_probability for part in parts])
        self.is_obstacle = self.grid[..., LOW] < FREE_CM
        self._block_cells_without_floor()

    @property
    def categories(self) -> list[str]:
        return sorted({label.category for label in self.labels})

    @functools.cached_property
    def floor_plan_items(self) -> list[Item]:
        """The labelled objects, then the other obstacles as rectangles of grid cells."""
        items, is_obstacle = self.house.items[: len(self.labels)], self.is_obstacle.copy()
        for item in items:
            x0, y0, x1, y1 = (max(int(edge / CELL_M), 0) for edge in item.footprint)
            is_obstacle[x0 : x1 + 1, y0 : y1 + 1] = False
        return items + [
            block("wall", Pose(), x, y, (0, 1), Finish()) for x, y in _list_rectangles_m(is_obstacle)
        ]

    def render_rgb(self, camera: Camera, robot: Pose) -> np.ndarray:
        return self._renderer.render(self._get_model_view(camera, robot), camera.size)

    def render_overhead(self, camera: Camera, pose: Pose) -> np.ndarray:
        view = self._get_model_view(camera, pose)
        clip_m = camera.height_m - _OVERHEAD_CUT_M, camera.height_m + 1
        image = self._renderer.render(view, camera.size, clip_m)
        # A cut wall has no top face, so it is drawn from the occupancy grid.
        is_wall = np.pad(self.is_obstacle & (self.grid[..., HIGH] > 100 * TALLEST_BODY_M), 1)
        x, y = (
            np.clip(
                (centre + np.linspace(-1, 1, count) * tangent * camera.height_m) / CELL_M + 1, 0, limit - 1
            )
            for centre, count, tangent, limit in zip(
                pose[:2], camera.size, camera.half_tangents, is_wall.shape, strict=True
            )
        )
        image[is_wall[x.astype(int), y.astype(int)[::-1, None]]] = WALL_COLOUR
        return image

    def _shade(self, camera: Camera, robot: Pose, inverse_depth: np.ndarray, hits: np.ndarray) -> np.ndarray:
        return self.render_rgb(camera, robot)

    @functools.cached_property
    def _renderer(self) -> ColourRenderer:
        return ColourRenderer(self._model, self._data)

    def _get_model_view(self, camera: Camera, robot: Pose) -> np.ndarray:
        view = view_of(camera, robot)
        view[EYE] += self.origin_m
        return view

    def _block_cells_without_floor(self) -> None:
        floor_rows = self.items[[item.kind == FLOOR for item in self.house.items]]
        floor_rows[:, SOLID] = True
        floor_grid = np.full_like(self.grid, FREE_CM)
        stamp_items(floor_grid, self.meshes, floor_rows)
        self.grid[(floor_grid[..., LOW] == FREE_CM), LOW] = 0


@functools.cache
def _load_resolved_scene(world_file: Path) -> MjcfScene:
    return MjcfScene(world_file)


def load_scene(world_file: str | Path) -> MjcfScene:
    """Return the scene, which is loaded once per process."""
    return _load_resolved_scene(Path(world_file).expanduser().absolute())


def _list_rectangles_m(mask: np.ndarray) -> Iterator[tuple[Span, Span]]:
    """Cover `mask` with x and y spans: its runs along y, merged along x where they are equal."""
    first_x_by_run: dict[Span, float] = {}
    for index, row in enumerate(np.pad(mask, ((0, 1), (1, 1)))):
        edges_m = (np.flatnonzero(np.diff(row)) * CELL_M).tolist()
        runs = {
            run: first_x_by_run.pop(run, index * CELL_M)
            for run in zip(edges_m[::2], edges_m[1::2], strict=True)
        }
        yield from (((first_x, index * CELL_M), run) for run, first_x in first_x_by_run.items())
        first_x_by_run = runs


def _group_into_parts(geoms: list[Geom], labels: list[ObjectLabel]) -> Iterator[_Part]:
    geoms_by_label: dict[int | None, list[Geom]] = {index: [] for index in (*range(len(labels)), None)}
    for geom, label_index in zip(geoms, assign_labels(labels, (geom.names for geom in geoms)), strict=True):
        geoms_by_label[label_index].append(geom)
    for index, label in enumerate(labels):
        triangles = np.concatenate([geom.triangles for geom in geoms_by_label[index]])
        yield _Part(label.category, triangles, _get_geom_dropout_probability(geoms_by_label[index][0]))
    for geom in geoms_by_label[None]:
        is_floor = np.abs(geom.triangles[..., 2]).max(axis=1) <= _FLOOR_TOLERANCE_M
        for chunk in _split_spatially(geom.triangles[is_floor]):
            yield _Part(FLOOR, chunk, DROPOUT_PROBABILITY)
        dropout_probability = _get_geom_dropout_probability(geom)
        is_below_floor = geom.triangles[..., 2].max(axis=1) <= _FLOOR_TOLERANCE_M
        for mask in (~is_below_floor, is_below_floor & ~is_floor):
            for chunk in _split_spatially(geom.triangles[mask]):
                yield _Part(UNLABELLED, chunk, dropout_probability)


def _get_geom_dropout_probability(geom: Geom) -> float:
    """As in the generated houses, where walls are never among the poorly reflecting surfaces."""
    is_structural = np.ptp(geom.triangles, axis=(0, 1)).max() > 3.0
    return get_dropout_probability(geom.is_translucent, 0 if is_structural else geom.geom_id)


def _split_spatially(triangles: np.ndarray) -> Iterator[np.ndarray]:
    """Split at the median of the longest axis, until no chunk exceeds `_MAX_CHUNK_TRIANGLES`."""
    if len(triangles) > _MAX_CHUNK_TRIANGLES:
        centroids = triangles.mean(axis=1)
        order = np.argsort(centroids[:, np.ptp(centroids, axis=0).argmax()], kind="stable")
        for half in np.array_split(order, 2):
            yield from _split_spatially(triangles[half])
    elif len(triangles):
        yield triangles


def _compute_bounds(geoms: list[Geom], parts: list[_Part], world_file: Path) -> Rect:
    """Return the floor's extent, limited to `_MARGIN_M` around the obstacles, in whole cells."""
    floors = [part.triangles for part in parts if part.kind == FLOOR]
    if not floors:
        raise InputError(f"{world_file} has no unlabelled, visible floor at z = 0 (z must point up)")
    points = np.concatenate([np.empty((0, 3, 3)), *(geom.triangles for geom in geoms if not geom.is_plane)])
    heights_m = points[..., 2]
    obstacles = points[
        (heights_m.max(axis=1) > _FLOOR_TOLERANCE_M) & (heights_m.min(axis=1) < TALLEST_BODY_M)
    ]
    floor_xy = np.concatenate(floors)[..., :2].reshape(-1, 2)
    lower, upper = floor_xy.min(axis=0), floor_xy.max(axis=0)
    obstacle_xy = obstacles[..., :2].reshape(-1, 2) if len(obstacles) else np.array([(lower + upper) / 2])
    lower = np.floor(np.clip(obstacle_xy.min(axis=0) - _MARGIN_M, lower, upper) / CELL_M) * CELL_M
    upper = np.ceil(np.clip(obstacle_xy.max(axis=0) + _MARGIN_M, lower, upper) / CELL_M) * CELL_M
    width_m, depth_m = upper - lower
    if not (min(width_m, depth_m) >= 1 and max(width_m, depth_m) <= MAX_EXTENT_M):
        raise InputError(
            f"the floor of {world_file} measures {width_m:.1f} × {depth_m:.1f} m; "
            f"each side must be from 1 to {MAX_EXTENT_M:.0f} m (lengths must be in metres)"
        )
    return Rect(*lower.tolist(), *upper.tolist())


def _build_items(parts: list[_Part], origin_m: np.ndarray) -> tuple[list[Item], Meshes]:
    """Each part becomes one model and one item. Model 0 is the cube, as the kernels require."""
    items, local_triangles = [], [get_cube_triangles()]
    for part in parts:
        lower, upper = part.triangles.min(axis=(0, 1)), part.triangles.max(axis=(0, 1))
        base = np.append((lower[:2] + upper[:2]) / 2, lower[2])
        (x, y, z), size_m = (base - origin_m).tolist(), tuple((upper - lower).tolist())
        model = Model(len(local_triangles), part.kind, part.kind, size_m, (0, 0, 0, 0, 0))
        items.append(Item(part.kind, model, Pose(x, y), z, solid=bool(upper[2] > _FLOOR_TOLERANCE_M)))
        local_triangles.append((part.triangles - base).astype(np.float32))
    indexed = [
        np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True) for triangles in local_triangles
    ]
    counts = [(len(vertices), indices.size // 3) for vertices, indices in indexed]
    faces = np.concatenate([indices.reshape(-1, 3) for _, indices in indexed]).astype(np.int32)
    return items, Meshes(
        np.concatenate([vertices for vertices, _ in indexed]),
        faces,
        np.zeros((len(faces), 4), np.uint8),
        np.cumsum([(0, 0), *counts], axis=0, dtype=np.int32),
    )
