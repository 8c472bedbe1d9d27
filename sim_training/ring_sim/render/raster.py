"""Visibility: which triangle each pixel sees, and how far away it is.

Triangles are rasterised in homogeneous pixel coordinates (u z, v z, z). Their edge functions hold
behind the camera too, so nothing needs clipping. No fast-math here: the benchmark's success rule
counts these pixels, and must count alike on every processor.
"""

import math

import numpy as np
from numba import njit

from ring_sim.assets.pack import Meshes
from ring_sim.render.layout import CENTRE, COS, CUBE, EYE, FOCAL, MODEL, RIGHT, SCALE, SIN, SIZE, X, Y, Z

FACE_BITS = 16  # a pixel's hit is item << FACE_BITS | face, or -1
MAX_FACE = (1 << FACE_BITS) - 1  # later faces of a larger mesh share this number
NEAR_M = 0.01
kernel = njit(cache=True, nogil=True, error_model="numpy")


@kernel
def _to_pixels(item: np.ndarray, view: np.ndarray, matrix: np.ndarray) -> None:
    """Fills the (3, 4) `matrix` that takes the item's own frame, in metres, to (u z, v z, z)."""
    for row in range(3):
        x, y, z = view[RIGHT + row, 0], view[RIGHT + row, 1], view[RIGHT + row, 2]
        matrix[row, 0] = x * item[COS] + y * item[SIN]
        matrix[row, 1] = y * item[COS] - x * item[SIN]
        matrix[row, 2] = z
        matrix[row, 3] = (
            x * (item[X] - view[EYE, 0]) + y * (item[Y] - view[EYE, 1]) + z * (item[Z] - view[EYE, 2])
        )
    for row in range(2):
        for column in range(4):
            matrix[row, column] = (
                view[FOCAL, row] * matrix[row, column] + view[CENTRE, row] * matrix[2, column]
            )


@njit(inline="always")
def _apply(m: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )


@kernel
def _bounds(
    item: np.ndarray, matrix: np.ndarray, width: int, height: int
) -> tuple[int, int, int, int, float]:
    """Columns and rows (half-open) that the item's box may cover, and the box's least depth."""
    u0, v0, u1, v1, nearest = math.inf, math.inf, -math.inf, -math.inf, math.inf
    outside = 31  # a bit for each plane of the frustum that all corners lie beyond
    for corner in range(8):
        x, y = ((corner & 1) - 0.5) * item[SIZE], ((corner >> 1 & 1) - 0.5) * item[SIZE + 1]
        u, v, z = _apply(matrix, x, y, (corner >> 2) * item[SIZE + 2])
        outside &= (z < NEAR_M) | (u < -z) << 1 | (u > width * z) << 2 | (v < -z) << 3 | (v > height * z) << 4
        nearest = min(nearest, z)
        if z >= NEAR_M:
            u0, u1, v0, v1 = min(u0, u / z), max(u1, u / z), min(v0, v / z), max(v1, v / z)
    if outside:
        return 0, 0, 0, 0, nearest
    if nearest < NEAR_M:
        return 0, width, 0, height, NEAR_M
    left, right = max(math.ceil(u0), 0), min(math.floor(u1) + 1, width)
    return left, right, max(math.ceil(v0), 0), min(math.floor(v1) + 1, height), nearest


@kernel
def _is_hidden(
    inverse_depth: np.ndarray, left: int, right: int, top: int, bottom: int, nearest: float
) -> bool:
    limit = np.float32(1 / nearest)
    for v in range(top, bottom):
        open_pixels = 0
        for u in range(np.uint64(left), np.uint64(right)):
            open_pixels += inverse_depth[v, u] <= limit
        if open_pixels:
            return False
    return True


@njit(inline="always")
def _narrow(a: float, b: float, c: float, v: int, left: float, right: float) -> tuple[float, float]:
    """Cuts a row's span down to where a u + b v + c >= 0."""
    rest = b * v + c
    if a > 0:
        return max(left, -rest / a), right
    if a < 0:
        return left, min(right, -rest / a)
    return (left, right) if rest >= 0 else (1.0, 0.0)


@kernel
def _draw(
    points: np.ndarray,
    faces: np.ndarray,
    first_hit: int,
    closed: bool,
    inverse_depth: np.ndarray,
    hits: np.ndarray,
) -> None:
    """`points` rows are u z, v z, z, u, v. Only a `closed` mesh may skip the faces that look away."""
    height, width = hits.shape
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        az, bz, cz = points[i, 2], points[j, 2], points[k, 2]
        u0, u1, v0, v1 = 0.0, width - 1.0, 0.0, height - 1.0
        if min(az, bz, cz) >= NEAR_M:
            u0 = max(u0, np.ceil(min(points[i, 3], points[j, 3], points[k, 3])))
            u1 = min(u1, np.floor(max(points[i, 3], points[j, 3], points[k, 3])))
            v0 = max(v0, np.ceil(min(points[i, 4], points[j, 4], points[k, 4])))
            v1 = min(v1, np.floor(max(points[i, 4], points[j, 4], points[k, 4])))
        if u0 > u1 or v0 > v1 or max(az, bz, cz) < NEAR_M:
            continue
        ax, ay, bx, by, cx, cy = (
            points[i, 0],
            points[i, 1],
            points[j, 0],
            points[j, 1],
            points[k, 0],
            points[k, 1],
        )
        a0, b0, c0 = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
        a1, b1, c1 = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
        a2, b2, c2 = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        volume = ax * a0 + ay * b0 + az * c0
        if abs(volume) < 1e-12 or (closed and volume > 0):
            continue
        sign = 1.0 if volume > 0 else -1.0
        per_u, per_v, at_origin = (a0 + a1 + a2) / volume, (b0 + b1 + b2) / volume, (c0 + c1 + c2) / volume
        hit, slope = np.int32(first_hit + min(face, MAX_FACE)), np.float32(per_u)
        for v in range(int(v0), int(v1) + 1):
            left, right = _narrow(sign * a0, sign * b0, sign * c0, v, u0, u1)
            left, right = _narrow(sign * a1, sign * b1, sign * c1, v, left, right)
            left, right = _narrow(sign * a2, sign * b2, sign * c2, v, left, right)
            if left > right:
                continue
            first = math.ceil(left)
            start = np.float32(per_u * first + per_v * v + at_origin)
            for step in range(math.floor(right) + 1 - first):
                u = np.uint64(first + step)  # unsigned, so that the loop needs no wrap-around and vectorises
                closeness = start + slope * np.float32(step)
                if closeness > inverse_depth[v, u]:
                    inverse_depth[v, u], hits[v, u] = closeness, hit


@kernel
def gap_m(item: np.ndarray, x: float, y: float) -> float:
    """From a point to the item's box, seen from above."""
    dx, dy = x - item[X], y - item[Y]
    ahead = max(abs(item[COS] * dx + item[SIN] * dy) - item[SIZE] / 2, 0.0)
    aside = max(abs(item[COS] * dy - item[SIN] * dx) - item[SIZE + 1] / 2, 0.0)
    return math.sqrt(ahead * ahead + aside * aside)


@kernel
def rasterise(
    meshes: Meshes, items: np.ndarray, view: np.ndarray, width: int, height: int, reach_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """One over depth, and the hit, for each pixel. Items that begin beyond `reach_m` are left out."""
    inverse_depth, hits = np.zeros((height, width), np.float32), np.full((height, width), -1, np.int32)
    matrix = np.empty((3, 4))
    gaps, bounds, candidates = np.empty(len(items)), np.empty((len(items), 5)), np.empty(len(items), np.int64)
    count = 0
    for index in range(len(items)):
        gaps[count] = gap_m(items[index], view[EYE, 0], view[EYE, 1])
        if gaps[count] <= reach_m:
            _to_pixels(items[index], view, matrix)
            left, right, top, bottom, nearest = _bounds(items[index], matrix, width, height)
            if left < right and top < bottom:
                bounds[count] = (float(left), float(right), float(top), float(bottom), nearest)
                candidates[count] = index
                count += 1
    for rank in np.argsort(gaps[:count]):  # near ones first, so that they hide the rest
        index, box = candidates[rank], bounds[rank]
        if _is_hidden(inverse_depth, int(box[0]), int(box[1]), int(box[2]), int(box[3]), box[4]):
            continue
        item, model = items[index], int(items[index, MODEL])
        _to_pixels(item, view, matrix)
        vertices = meshes.vertices[meshes.starts[model, 0] : meshes.starts[model + 1, 0]]
        points = np.empty((len(vertices), 5))
        for n in range(len(vertices)):
            x, y, z = (
                vertices[n, 0] * item[SCALE],
                vertices[n, 1] * item[SCALE + 1],
                vertices[n, 2] * item[SCALE + 2],
            )
            u, v, depth = _apply(matrix, x, y, z)
            points[n, 0], points[n, 1], points[n, 2], points[n, 3], points[n, 4] = (
                u,
                v,
                depth,
                u / depth,
                v / depth,
            )
        faces = meshes.faces[meshes.starts[model, 1] : meshes.starts[model + 1, 1]]
        _draw(points, faces, index << FACE_BITS, model == CUBE, inverse_depth, hits)
    return inverse_depth, hits


@kernel
def sight(
    meshes: Meshes, items: np.ndarray, index: int, view: np.ndarray, width: int, height: int, samples: int
) -> tuple[float, float, float, float]:
    """An item's visible pixels, their share of its box's, and their first and last column.

    Only the item's box is drawn, at no more than `samples` points a side, so this is far quicker than
    a frame. The count is exact where the box is no larger than that.
    """
    item, matrix = items[index], np.empty((3, 4))
    _to_pixels(item, view, matrix)
    left, right, top, bottom, _ = _bounds(item, matrix, width, height)
    if left >= right or top >= bottom:
        return 0.0, 0.0, 0.0, 0.0
    columns, rows = min(right - left, samples), min(bottom - top, samples)
    u_stride, v_stride = (right - left) / columns, (bottom - top) / rows
    window = view.copy()
    window[FOCAL, 0], window[FOCAL, 1] = view[FOCAL, 0] / u_stride, view[FOCAL, 1] / v_stride
    window[CENTRE, 0] = (view[CENTRE, 0] - left + 0.5) / u_stride - 0.5
    window[CENTRE, 1] = (view[CENTRE, 1] - top + 0.5) / v_stride - 0.5
    reach_m = gap_m(item, view[EYE, 0], view[EYE, 1]) + item[SIZE] + item[SIZE + 1]
    hits = rasterise(meshes, items, window, columns, rows, reach_m)[1]
    seen, first, last = 0, columns, 0
    for v in range(rows):
        for u in range(columns):
            if hits[v, u] >> FACE_BITS == index:
                seen, first, last = seen + 1, min(first, u), max(last, u + 1)
    return seen * u_stride * v_stride, seen / hits.size, left + first * u_stride, left + last * u_stride
