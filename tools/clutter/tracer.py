"""A ray tracer for solids, compiled by Numba, with one light that casts shadows."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numba import njit

from smtl_perception.arrays import Array
from tools.clutter.materials import TEXTURE_PX, Material
from tools.clutter.scenes import Scene, robot_parts
from tools.clutter.solids import CORNERS, moved, rotation

WIDTH, HEIGHT = 160, 120
# In `labels`, objects count from 1, and this marks the level tops of floors and furniture.
SURFACE = 255
_FAR_M = 20.0
_BOX, _OPEN, _CLOSED = range(3)
_LEVEL_CAMERA = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]], float)
_compiled: Any = njit(fastmath=True, error_model="numpy")
_inlined: Any = njit(fastmath=True, error_model="numpy", inline="always")


class Rendering(NamedTuple):
    """A scene on the segmentation's grid. `echo`, up to 255, is how well a depth camera sees each cell."""

    rgb: Array
    depth_mm: Array
    labels: Array
    echo: Array
    focal_cells: float


def render(scene: Scene, textures: Array) -> Rendering:
    """Trace colour at twice the grid's size, and everything else on the grid."""
    rng, solids = scene.rng, scene.solids
    roll_deg = rng.choice(
        (rng.gauss(0, 4),) * 15
        + (rng.uniform(-45, 45),) * 2
        + (rng.gauss(90, 8), rng.gauss(-90, 8), rng.gauss(180, 8))
    )
    camera = (
        rotation(2, -math.radians(scene.yaw_deg))
        @ rotation(0, -math.radians(scene.pitch_deg))
        @ _LEVEL_CAMERA
    )
    camera = camera @ rotation(2, math.radians(roll_deg))
    focal = WIDTH * (rng.uniform(0.8, 1.1) if rng.random() < 0.75 else rng.uniform(0.45, 1.4))
    eye = scene.target - scene.distance_m * camera[:, 2]
    eye[2] = max(eye[2], 0.15)

    if rng.random() < 0.12:
        solids = [*solids, *moved(robot_parts(rng), camera, eye)]
    axes = camera.T @ np.array([solid.axes for solid in solids])
    centres = (np.array([solid.centre for solid in solids]) - eye) @ camera
    to_unit = np.linalg.inv(axes + 1e-7 * np.eye(3))
    shapes = np.array(
        [(_OPEN + x.has_lid, *x.profile) if x.profile else (_BOX, 0, 0, 0) for x in solids], float
    )
    grey = Material((rng.uniform(0.2, 0.8),) * 3)
    materials = np.array(
        [(*m.colour, *m[1:]) for m in (grey if scene.is_grey else x.material for x in solids)]
    )
    half_sides = np.linalg.norm(axes, axis=1)
    radii = np.linalg.norm(half_sides, axis=1)
    light = (scene.target + (rng.gauss(0, 1), rng.gauss(-0.4, 1), rng.uniform(0.6, 2)) - eye) @ camera

    depth, index = _trace(to_unit, centres, shapes, _windows(axes, centres, 2 * focal), 2 * focal)
    shadow = _shadows(depth, to_unit, centres, shapes, radii, light, 2 * focal)
    shadow = cv2.resize(cv2.GaussianBlur(shadow, (0, 0), rng.uniform(0.3, 2.5)), depth.shape[::-1])
    is_unlit = rng.random() < (0.8 if scene.is_grey else 0.2)
    direct, sheen = (0.0, 0.0) if is_unlit else (rng.uniform(0.15, 0.8), rng.uniform(0.2, 1.2))
    materials[:, 4] *= not is_unlit or rng.random() < 0.3
    lighting = np.array([*light, direct, sheen, rng.uniform(6, 80), *camera[2]])
    rgb, echo, is_level = _shade(
        depth, index, shadow, to_unit, centres, shapes, half_sides, materials, textures, lighting, 2 * focal
    )

    grid = np.s_[::2, ::2]
    labels = np.array([*(solid.instance for solid in solids), 0], np.uint8)[index[grid]]
    labels[(labels == 0) & is_level[grid]] = SURFACE
    exposure = 255 if is_unlit else rng.uniform(90, 170) / (rgb.mean() + 0.12)
    colour = cv2.convertScaleAbs(
        cv2.resize(rgb, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), alpha=exposure
    )
    depth_mm = np.where(index[grid] < 0, 0, 1000 * depth[grid]).astype(np.uint16)
    return Rendering(colour, depth_mm, labels, (255 * echo[grid]).astype(np.uint8), focal)


def _windows(axes: Array, centres: Array, focal: float) -> Array:
    """Return the pixels (x0, y0, x1, y1) in which each solid can show."""
    corners = CORNERS @ axes.transpose(0, 2, 1) + centres[:, None]
    pixels = focal * corners[..., :2] / np.maximum(corners[..., 2:], 1e-3) + (WIDTH, HEIGHT)
    windows = np.hstack([pixels.min(axis=1) - 1, pixels.max(axis=1) + 2])
    windows[corners[..., 2].min(axis=1) < 0.01] = 0, 0, 2 * WIDTH, 2 * HEIGHT
    windows[corners[..., 2].max(axis=1) < 0.01] = 0
    return np.asarray(windows.clip(0, (2 * WIDTH, 2 * HEIGHT) * 2), np.int64)


Vector = tuple[float, float, float]


@_inlined
def _apply(m: Array, i: int, x: float, y: float, z: float) -> Vector:
    return (
        m[i, 0, 0] * x + m[i, 0, 1] * y + m[i, 0, 2] * z,
        m[i, 1, 0] * x + m[i, 1, 1] * y + m[i, 1, 2] * z,
        m[i, 2, 0] * x + m[i, 2, 1] * y + m[i, 2, 2] * z,
    )


@_inlined
def _hit(shapes: Array, i: int, origin: Vector, way: Vector) -> float:
    """Return how far along a ray, given in the solid's own frame, it first meets the solid."""
    (x, y, z), (u, v, w) = origin, (way[0] + 1e-12, way[1] + 1e-12, way[2] + 1e-12)
    if shapes[i, 0] == _BOX:
        p, q, r = 1 / u, 1 / v, 1 / w
        enter = max(-x * p - abs(p), -y * q - abs(q), -z * r - abs(r))
        leave = min(-x * p + abs(p), -y * q + abs(q), -z * r + abs(r))
        return enter if 0 < enter < leave else _FAR_M
    a, b, c, nearest = shapes[i, 1], shapes[i, 2], shapes[i, 3], _FAR_M
    square, half = u * u + v * v - c * w * w + 1e-12, x * u + y * v - b * w / 2 - c * z * w
    discriminant = half * half - square * (x * x + y * y - a - b * z - c * z * z)
    for side in (-1.0, 1.0):
        if discriminant > 0:
            t = (-half + side * math.sqrt(discriminant)) / square
            if 0 < t < nearest and abs(z + t * w) < 1:
                nearest = t
        t = (side - z) / w
        is_capped = side < 0 or shapes[i, 0] == _CLOSED
        if is_capped and 0 < t < nearest and (x + t * u) ** 2 + (y + t * v) ** 2 < a + b * side + c:
            nearest = t
    return float(nearest)


@_compiled
def _trace(
    to_unit: Array, centres: Array, shapes: Array, windows: Array, focal: float
) -> tuple[Array, Array]:
    depth, index = np.full((2 * HEIGHT, 2 * WIDTH), _FAR_M), np.full((2 * HEIGHT, 2 * WIDTH), -1, np.int32)
    for i in range(len(shapes)):
        origin = _apply(to_unit, i, -centres[i, 0], -centres[i, 1], -centres[i, 2])
        for row in range(windows[i, 1], windows[i, 3]):
            for column in range(windows[i, 0], windows[i, 2]):
                t = _hit(
                    shapes,
                    i,
                    origin,
                    _apply(to_unit, i, (column - WIDTH) / focal, (row - HEIGHT) / focal, 1.0),
                )
                if t < depth[row, column]:
                    depth[row, column], index[row, column] = t, i
    return depth, index


@_compiled
def _shadows(
    depth: Array, to_unit: Array, centres: Array, shapes: Array, radii: Array, light: Array, focal: float
) -> Array:
    """Return 1 for each cell that the light reaches. Walls and ceilings cast no shadow."""
    lit = np.ones((HEIGHT, WIDTH), np.float32)
    ways, lengths = np.empty((3, HEIGHT * WIDTH), np.float32), np.empty(HEIGHT * WIDTH, np.float32)
    for cell in range(HEIGHT * WIDTH):
        row, column = 2 * (cell // WIDTH), 2 * (cell % WIDTH)
        z = depth[row, column]
        x, y, z = (column - WIDTH) / focal * z - light[0], (row - HEIGHT) / focal * z - light[1], z - light[2]
        lengths[cell] = math.sqrt(x * x + y * y + z * z)
        ways[0, cell], ways[1, cell], ways[2, cell] = x / lengths[cell], y / lengths[cell], z / lengths[cell]
    for i in np.flatnonzero(radii < 2):
        x, y, z = centres[i, 0] - light[0], centres[i, 1] - light[1], centres[i, 2] - light[2]
        origin, least = (
            _apply(to_unit, i, -x, -y, -z),
            math.sqrt(max(0, x * x + y * y + z * z - radii[i] ** 2)),
        )
        for cell in range(HEIGHT * WIDTH):
            u, v, w = ways[0, cell], ways[1, cell], ways[2, cell]
            if (
                u * x + v * y + w * z >= least
                and _hit(shapes, i, origin, _apply(to_unit, i, u, v, w)) < lengths[cell] - 0.004
            ):
                lit[cell // WIDTH, cell % WIDTH] = 0
    return lit


@_inlined
def _surface_at(
    shapes: Array, half_sides: Array, i: int, point: Vector
) -> tuple[Vector, tuple[float, float, float, float]]:
    """Return the normal in the solid's own frame, and the place on its face with that face's half sides."""
    x, y, z = point
    if abs(z) > 0.9999:
        return (0.0, 0.0, z), (x, y, half_sides[i, 0], half_sides[i, 1])
    if shapes[i, 0] != _BOX:
        return (x, y, -shapes[i, 2] / 2 - shapes[i, 3] * z), (x, z, half_sides[i, 0], half_sides[i, 2])
    if abs(x) > abs(y):
        return (x, 0.0, 0.0), (y, z, half_sides[i, 1], half_sides[i, 2])
    return (0.0, y, 0.0), (x, z, half_sides[i, 0], half_sides[i, 2])


@_inlined
def _unit(x: float, y: float, z: float) -> Vector:
    scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-18)
    return x * scale, y * scale, z * scale


@_inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_inlined
def _texel(tiles: float) -> int:
    """Return the texture's pixel, with every other tile mirrored so that no seam shows."""
    return int(abs(tiles - 2 * math.floor(tiles / 2) - 1) * (TEXTURE_PX - 1))


@_compiled
def _shade(
    depth: Array,
    index: Array,
    lit: Array,
    to_unit: Array,
    centres: Array,
    shapes: Array,
    half_sides: Array,
    materials: Array,
    textures: Array,
    lighting: Array,
    focal: float,
) -> tuple[Array, Array, Array]:
    light_x, light_y, light_z, direct, sheen, sharpness, up_x, up_y, up_z = lighting
    rgb = np.full((2 * HEIGHT, 2 * WIDTH, 3), 0.4, np.float32)
    echo, is_level = np.zeros(depth.shape, np.float32), np.zeros(depth.shape, np.bool_)
    transposed = to_unit.transpose(0, 2, 1)
    for row, column in np.ndindex(depth.shape):
        i, z = index[row, column], depth[row, column]
        if i < 0:
            continue
        x, y = (column - WIDTH) / focal * z, (row - HEIGHT) / focal * z
        point = _apply(to_unit, i, x - centres[i, 0], y - centres[i, 1], z - centres[i, 2])
        own, (u, v, half_u, half_v) = _surface_at(shapes, half_sides, i, point)
        outward = _apply(transposed, i, own[0], own[1], own[2])
        normal, to_eye = _unit(outward[0], outward[1], outward[2]), _unit(-x, -y, -z)
        to_light = _unit(light_x - x, light_y - y, light_z - z)
        halfway = _unit(to_eye[0] + to_light[0], to_eye[1] + to_light[1], to_eye[2] + to_light[2])
        # The inside of an open solid faces the other way.
        side = 1.0 if _dot(normal, to_eye) > 0 else -1.0
        upward, shown = side * _dot(normal, (up_x, up_y, up_z)), lit[row, column]
        diffuse = 1 - direct + direct * (0.2 * upward + shown * max(0.0, side * _dot(normal, to_light)))
        glare = (
            sheen
            * materials[i, 6]
            * shown
            * max(0.0, 1 - sharpness * (1 - side * _dot(normal, halfway)) / 4) ** 4
        )
        tile_m = materials[i, 5]
        u, v = (u * half_u / tile_m, v * half_v / tile_m) if tile_m else ((u + 1) / 2, (v + 1) / 2)
        texture, down, across = int(materials[i, 3]), _texel(v), _texel(u)
        for channel in range(3):
            pattern = 1 + materials[i, 4] * (textures[texture, down, across, channel] / 128 - 1)
            rgb[row, column, channel] = materials[i, channel] * pattern * diffuse + glare
        echo[row, column], is_level[row, column] = (
            side * _dot(normal, to_eye) * materials[i, 7],
            upward > 0.98,
        )
    return rgb, echo, is_level
