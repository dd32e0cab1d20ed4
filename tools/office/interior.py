"""Build and furnish a floor. All its rooms share one paint, one wood and one catalogue of furniture."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from typing import Literal

import numpy as np
from numpy.random import Generator

from tools.flat import furniture as home
from tools.flat.layout import HALF_WALL_M, HEIGHT_M, wall
from tools.flat.paints import WHITE, hsv, pattern, timber
from tools.flat.shapes import Array, Model, box, moved, panel

from . import furniture as work
from .plan import DEPTH_M, HALF_CORRIDOR_M, Floor, Room

LAMP_SPACING_M = 2.5

# Each kind of room is furnished from a shuffled list, which repeats until its walls are full.
_CATALOGUE: dict[str, tuple[home.Piece, ...]] = {
    "office": (
        *[home.workstation] * 3,
        *[home.bookcase] * 2,
        work.whiteboard,
        work.cupboard,
        home.files,
        home.plant,
    ),
    "lab": (work.bench, work.bench, home.workstation, work.rack, work.whiteboard, work.cupboard),
    "kitchen": (home.cooker, home.fridge, work.shared_table, work.noticeboard, home.sofa, home.plant),
    "meeting": (
        work.shared_table,
        work.shared_table,
        work.whiteboard,
        home.television,
        home.plant,
        work.cupboard,
    ),
    "printers": (work.copier, home.files, work.cupboard, work.noticeboard, work.rack),
    "store": (work.rack, work.cupboard, home.bookcase, home.files),
    "elevator": (work.lift, work.noticeboard, home.plant, work.poster),
    "corridor": (work.poster, work.poster, work.noticeboard, work.whiteboard, work.cupboard, home.plant),
}
_TABLES = (home.workstation, work.bench, work.shared_table)


@dataclass(frozen=True)
class Prop:
    """A model, where it belongs, and how it differs from drive to drive."""

    model: Model
    position_m: Array
    yaw_deg: float
    shown: Literal["always", "day", "night", "untaught open", "untaught shut"] = "always"
    chance: float = 1.0
    wander_m: float = 0.0
    swing_deg: float = 0.0

    def beside(self, model: Model, offset_m: tuple[float, float, float]) -> "Prop":
        """Return another prop, placed in this one's axes."""
        cos, sin = np.cos(np.radians(self.yaw_deg)), np.sin(np.radians(self.yaw_deg))
        x_m, y_m, z_m = offset_m
        shift_m = np.array([cos * x_m - sin * y_m, sin * x_m + cos * y_m, z_m])
        return Prop(model, self.position_m + shift_m, self.yaw_deg)


def _loose(prop: Prop, chance: float, wander_m: float, swing_deg: float = 180.0) -> Prop:
    return replace(prop, chance=chance, wander_m=wander_m, swing_deg=swing_deg)


def _line_wall(
    origin: Prop,
    length_m: float,
    pieces: Iterator[home.Piece],
    style: home.Style,
    gap_m: float,
    windows: bool = False,
) -> Iterator[Prop]:
    """Stand pieces along the wall that runs from `origin` along its +x, with the things that gather there."""
    rng, used_m = style.rng, 0.0
    for _ in range(6):
        piece = next(pieces)
        model = piece(style)
        low_m, high_m = extent_m(model)
        start_m = used_m + rng.uniform(0.05, gap_m)
        if start_m + high_m[0] - low_m[0] > length_m or (windows and high_m[2] > 1.25):
            continue
        used_m = start_m + high_m[0] - low_m[0]
        prop = origin.beside(model, (start_m - low_m[0], 0, 0))
        yield prop
        if high_m[2] < 1.25 and not windows and rng.random() < 0.5:
            yield prop.beside(work.poster(style), (0, 0, 0))
        if rng.random() < 0.5:
            yield _loose(prop.beside(work.floor_clutter(rng), (high_m[0], low_m[1] - 0.15, 0)), 0.6, 0.2)
        if piece in _TABLES:
            for x_m in (-0.4, 0.4) if piece is work.shared_table else (0.0,):
                yield _loose(prop.beside(home.swivel_chair(style), (x_m, -0.85, 0)), 0.9, 0.25, 100)
            for x_m in rng.uniform(-0.65, 0.65, rng.integers(2, 6)):
                yield _loose(prop.beside(work.desk_clutter(rng), (x_m, -0.45, 0.73)), 0.7, 0.1)
            yield _loose(prop.beside(work.person(rng), (0.7, -0.85, 0)), 0.1, 0.1)


def extent_m(model: Model) -> tuple[Array, Array]:
    """Return the lowest and highest corners of a model's bounding box."""
    vertices_m = np.concatenate([part.vertices_m for part in model])
    return vertices_m.min(axis=0), vertices_m.max(axis=0)


def _slabs(low_m: tuple[float, float], size_m: tuple[float, float], flooring: Array) -> Model:
    """Make a floor, and a ceiling with its lamps."""
    (x, y), (width, depth) = low_m, size_m
    model = panel((x, y, 0), (width, 0, 0), (0, depth, 0), flooring, tiled=True)
    model += panel((x, y, HEIGHT_M), (0, depth, 0), (width, 0, 0), (1.0, 1.0, 1.0))
    for along_m in np.arange(min(LAMP_SPACING_M, depth) / 2, depth, LAMP_SPACING_M):
        model += box((1.2, 0.25, 0.06), (x + width / 2, y + along_m, HEIGHT_M - 0.06), WHITE)
    return model


def _walls(corners_m: list[tuple[float, float]], paint: Array) -> Iterator[Model]:
    for start_m, end_m in pairwise(corners_m):
        yield wall(np.array([*start_m, 0]), np.array([*end_m, 0]), paint)


def _shell(room: Room, paint: Array, flooring: Array, hall_flooring: Array) -> Iterator[Model]:
    """Make a room's surfaces, and its half of the corridor's."""
    half_m, (start_m, end_m) = room.width_m / 2, room.jambs_x_m
    x, near, far = half_m - HALF_WALL_M, HALF_WALL_M, DEPTH_M
    yield from _walls([(start_m, near), (-x, near), (-x, far), (x, far), (x, near), (end_m, near)], paint)
    yield from _walls([(-half_m, -near), (start_m, -near)], paint)
    yield from _walls([(end_m, -near), (half_m, -near)], paint)
    frame = box((end_m - start_m, 0.12, HEIGHT_M - 2.05), (room.door_x_m, 0, 2.05), WHITE)
    yield frame + [part for x_m in room.jambs_x_m for part in box((0.08, 0.15, HEIGHT_M), (x_m, 0, 0), WHITE)]
    yield _slabs((-half_m, 0), (room.width_m, DEPTH_M), flooring)
    yield _slabs((-half_m, -HALF_CORRIDOR_M), (room.width_m, HALF_CORRIDOR_M), hall_flooring)


def _windows(far_wall: Prop, length_m: float, style: home.Style) -> Iterator[Prop]:
    count = int(length_m / 1.7)
    for x_m in (np.arange(count) + 0.5) * length_m / count:
        model = home.window(style)
        dark = [part if part.uv is None else replace(part, paint=part.paint * 0.08) for part in model]
        yield replace(far_wall.beside(model, (x_m, 0, 0.15)), shown="day")
        yield replace(far_wall.beside(dark, (x_m, 0, 0.15)), shown="night")


def _furnish(room: Room, style: home.Style) -> Iterator[Prop]:
    def origin(x_m: float, y_m: float, yaw_deg: float) -> Prop:
        return Prop([], room.point_m(x_m, y_m), room.yaw_deg + yaw_deg)

    def deck(kind: str) -> Iterator[home.Piece]:
        return cycle([_CATALOGUE[kind][index] for index in style.rng.permutation(len(_CATALOGUE[kind]))])

    x, (start_m, end_m) = room.width_m / 2 - HALF_WALL_M, room.jambs_x_m
    pieces, gap_m = deck(room.kind), 1.0 if room.open_plan else 0.35
    yield from _line_wall(origin(-x, 0.2, 90), DEPTH_M - 0.9, pieces, style, gap_m)
    yield from _line_wall(origin(x, DEPTH_M - 0.7, -90), DEPTH_M - 0.9, pieces, style, gap_m)
    yield from _line_wall(origin(-x, DEPTH_M, 0), 2 * x, pieces, style, gap_m, windows=not room.open_plan)
    hangings = cycle((work.poster, work.noticeboard))
    for from_m, to_m in ((x, end_m + 0.2), (start_m - 0.2, -x)):
        yield from _line_wall(origin(from_m, HALF_WALL_M, 180), from_m - to_m, hangings, style, 0.6)
    pieces = deck("corridor")
    for from_m, to_m in ((-x, start_m - 0.3), (end_m + 0.3, x)):
        yield from _line_wall(origin(from_m, -HALF_WALL_M, 0), to_m - from_m, pieces, style, 1.6)
    yield _loose(origin(x, -0.3, 0).beside(work.person(style.rng), (0, 0, 0)), 0.12, 0.05)
    if room.open_plan:
        return
    yield from _windows(origin(-x, DEPTH_M, 0), 2 * x, style)
    shut = origin(start_m + 0.03, 0, 0).beside(work.door(style), (0, 0, 0))
    ajar = replace(shut, position_m=room.point_m(start_m, 0.1), yaw_deg=room.yaw_deg + 125, swing_deg=25)
    if room.taught:
        yield ajar
    else:
        yield from (replace(shut, shown="untaught shut"), replace(ajar, shown="untaught open"))


def build_interior(floor: Floor, rng: Generator) -> list[Prop]:
    """Return everything that a drive through the floor may see."""
    white = hsv(rng.uniform(0.08, 0.16), 0.07, 0.9)
    paint, wood = pattern("plaster", white, white * 0.85, rng), timber(rng)
    lino, tile = (hsv(rng.random(), 0.12, rng.uniform(0.5, 0.7)) for _ in range(2))
    flooring, hall_flooring = (
        pattern("carpet", lino, lino * 0.75, rng),
        pattern("tiles", tile, tile * 0.8, rng),
    )
    fabrics = [hsv(rng.random(), 0.45, 0.5) for _ in range(2)]
    props = []
    for room in floor.rooms:
        underfoot = hall_flooring if room.open_plan or room.kind == "kitchen" else flooring
        props += [
            Prop(model, room.point_m(0, 0), room.yaw_deg)
            for model in _shell(room, paint, underfoot, hall_flooring)
        ]
        props += _furnish(room, home.Style(rng, wood, fabrics[rng.integers(2)]))
    (end,) = _walls([(-HALF_CORRIDOR_M, 0), (HALF_CORRIDOR_M, 0)], paint)
    end += moved(work.door(home.Style(rng, wood, fabrics[0])), (-0.47, -0.03, 0))
    return [*props, Prop(end, np.zeros(3), 90), Prop(end, np.array([floor.length_m, 0, 0]), -90)]
