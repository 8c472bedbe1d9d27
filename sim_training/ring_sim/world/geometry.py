"""The visible geoms of a MuJoCo model, as triangles in its world frame."""

from typing import Any, NamedTuple

import numpy as np

from ring_sim.assets.pack import load_pack
from ring_sim.render.layout import CUBE
from ring_sim.world.model import mujoco

MAX_EXTENT_M = 100.0
_SEGMENT_COUNT = 32  # around a round primitive
_GeomType = mujoco.mjtGeom


class Geom(NamedTuple):
    geom_id: int
    names: list[str]  # its own, then those of its ancestor bodies
    triangles: np.ndarray  # (count, 3 corners, 3 axes), in metres
    is_plane: bool
    is_translucent: bool


def list_visible_geoms(model: Any, data: Any) -> list[Geom]:
    """Return the geoms that MuJoCo draws by default, so that collisions and depth agree with colour."""
    is_group_visible = mujoco.MjvOption().geomgroup
    geoms = []
    for geom_id in range(model.ngeom):
        alpha = _get_alpha(model, geom_id)
        if alpha > 0 and is_group_visible[np.clip(model.geom_group[geom_id], 0, len(is_group_visible) - 1)]:
            rotation = data.geom_xmat[geom_id].reshape(3, 3)
            triangles = _triangulate_geom(model, geom_id) @ rotation.T + data.geom_xpos[geom_id]
            is_plane = model.geom_type[geom_id] == _GeomType.mjGEOM_PLANE
            geoms.append(Geom(geom_id, _list_names(model, geom_id), triangles, is_plane, alpha < 1))
    return geoms


def _get_alpha(model: Any, geom_id: int) -> float:
    """A geom's own `rgba` overrides its material's unless it has the default value."""
    rgba, material_id = model.geom_rgba[geom_id], model.geom_matid[geom_id]
    uses_material = material_id >= 0 and np.array_equal(rgba, (0.5, 0.5, 0.5, 1))
    return float(model.mat_rgba[material_id, 3] if uses_material else rgba[3])


def _list_names(model: Any, geom_id: int) -> list[str]:
    names, body_id = [model.geom(geom_id).name], model.geom_bodyid[geom_id]
    while body_id:
        names.append(model.body(body_id).name)
        body_id = model.body_parentid[body_id]
    return names


def _triangulate_geom(model: Any, geom_id: int) -> np.ndarray:
    """Return triangles in the geom's own frame."""
    size, data_id = model.geom_size[geom_id], model.geom_dataid[geom_id]
    latitudes = np.linspace(0, np.pi / 2, _SEGMENT_COUNT // 4 + 1)
    upper_arc = np.column_stack([np.cos(latitudes), np.sin(latitudes)])
    lower_arc = upper_arc[::-1] * (1, -1)
    match _GeomType(model.geom_type[geom_id]):
        case _GeomType.mjGEOM_PLANE:
            half_x, half_y = np.where(size[:2] > 0, size[:2], MAX_EXTENT_M)  # 0 means infinite
            return _triangulate_height_map(np.zeros((2, 2)), half_x, half_y)
        case _GeomType.mjGEOM_HFIELD:
            field = model.hfield(data_id)
            heights = field.data.reshape(field.nrow[0], field.ncol[0]) * field.size[2]
            return _triangulate_height_map(heights, *field.size[:2])
        case _GeomType.mjGEOM_SPHERE:
            return _revolve_profile(np.vstack([lower_arc, upper_arc[1:]])) * size[0]
        case _GeomType.mjGEOM_ELLIPSOID:
            return _revolve_profile(np.vstack([lower_arc, upper_arc[1:]])) * size
        case _GeomType.mjGEOM_CAPSULE:
            shift = np.array([0, size[1]])
            return _revolve_profile(np.vstack([lower_arc * size[0] - shift, upper_arc * size[0] + shift]))
        case _GeomType.mjGEOM_CYLINDER:
            return _revolve_profile(np.array([(0, -1), (1, -1), (1, 1), (0, 1)]) * size[:2])
        case _GeomType.mjGEOM_BOX:
            return (get_cube_triangles() - (0, 0, 0.5)) * 2 * size
        case _:  # a mesh, or a signed distance field, which MuJoCo meshes
            faces = model.mesh_face[model.mesh_faceadr[data_id] :][: model.mesh_facenum[data_id]]
            return model.mesh_vert[model.mesh_vertadr[data_id] + faces]


def get_cube_triangles() -> np.ndarray:
    """Return the asset pack's unit cube, which stands on z = 0."""
    meshes = load_pack().meshes
    return meshes.vertices[meshes.faces[: meshes.starts[CUBE + 1, 1]]]


def _revolve_profile(profile: np.ndarray) -> np.ndarray:
    """Revolve rows of (radius, z) about the z axis."""
    angles = np.linspace(0, 2 * np.pi, _SEGMENT_COUNT + 1)
    radii, heights = profile[:, :1], profile[:, 1:]
    return _triangulate_grid(radii * np.cos(angles), radii * np.sin(angles), heights)


def _triangulate_height_map(heights: np.ndarray, half_x: float, half_y: float) -> np.ndarray:
    row_count, column_count = heights.shape
    x, y = np.linspace(-half_x, half_x, column_count), np.linspace(-half_y, half_y, row_count)
    return _triangulate_grid(x, y[:, None], heights)


def _triangulate_grid(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    points = np.stack(np.broadcast_arrays(x, y, z), axis=-1)
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
