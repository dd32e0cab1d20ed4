"""The flat: five rooms in a row along x, with doorways on alternate sides so that each hides the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.random import Generator

from . import furniture as f
from .objects import origin_height_m
from .paints import WHITE, hsv, pattern, timber
from .shapes import Array, Model, box, moved, panel

LENGTH_M, HALF_WIDTH_M, HEIGHT_M = 4.0, 2.1, 2.4
HALF_WALL_M = 0.05
DOOR_Y_M, DOOR_WIDTH_M = 0.7, 1.0
TABLE_SIZE_M = (0.72, 1.1, 0.68)
# Objects reach at most 0.13 m from their origins, so this leaves a clear gap between them.
OBJECT_SPACING_M = 0.32

# Where furniture stands, as a room's (x, y) and the yaw that puts its back to the wall.
# The first is behind the table, in view on the way in, so it takes the room's most telling piece.
_SLOTS = (
    (3.95, -0.95, -90),
    (3.05, 2.1, 0),
    (1.25, 2.1, 0),
    (2.1, -2.1, 180),
    (0.9, -2.1, 180),
    (0.05, 0.75, 90),
)
_FURNITURE: dict[str, tuple[f.Piece, ...]] = {
    "kitchen": (f.cooker, f.sink, f.plant, f.fridge, f.painting, f.window),
    "living_room": (f.sofa, f.television, f.armchair, f.plant, f.window, f.plant),
    "office": (f.desk, f.bookcase, f.desk, f.files, f.window, f.bookcase),
    "bedroom": (f.bed, f.drawers, f.bed, f.window, f.wardrobe, f.painting),
}
_GUEST_FURNITURE = (f.bunk_bed, f.wardrobe, f.bed, f.drawers, f.plant, f.window)
_ROOMS = (
    ("Kitchen", "kitchen"),
    ("LivingRoom", "living_room"),
    ("Bedroom", "bedroom"),
    ("Study", "office"),
    ("GuestRoom", "bedroom"),
)


@dataclass(frozen=True)
class Room:
    """A room, entered at (0, -DOOR_Y_M) in its own coordinates and left at (LENGTH_M, DOOR_Y_M)."""

    index: int
    place: str
    scene: str

    @property
    def side(self) -> int:
        """Return -1 if the room's y is mirrored in the world, else 1."""
        return -1 if self.index % 2 else 1

    @property
    def table_m(self) -> Array:
        """Return the centre of the tabletop in the world."""
        return self.point_m(2.15, -DOOR_Y_M, TABLE_SIZE_M[2])

    def point_m(self, x_m: float, y_m: float, z_m: float = 0.0) -> Array:
        """Convert the room's coordinates to the world's."""
        return np.array([self.index * LENGTH_M + x_m, self.side * y_m, z_m])


ROOMS = tuple(Room(index, *names) for index, names in enumerate(_ROOMS))
TAUGHT_ROOMS = ROOMS[:-1]


@dataclass(frozen=True)
class Placement:
    """An object that stands upright on a room's table."""

    label: str
    room: Room
    position_m: Array
    yaw_deg: float


def room_at(x_m: float) -> Room:
    """Return the room that holds a world x."""
    return ROOMS[int(np.clip(x_m // LENGTH_M, 0, len(ROOMS) - 1))]


def furniture_spots_m(room: Room) -> Array:
    """Return where a room's main pieces stand."""
    return np.array([room.point_m(x, y) for x, y, _ in _SLOTS[:3]])


def lay_table(room: Room, labels: Sequence[str], rng: Generator) -> list[Placement]:
    """Spread up to three objects across a table, side by side as seen from the way in."""
    while True:
        spots_m = rng.uniform((-0.18, -0.39, 0), (0.14, 0.39, 0), (len(labels), 3))
        if all(abs(a - b) > OBJECT_SPACING_M for a, b in combinations(spots_m[:, 1], 2)):
            break
    return [
        Placement(label, room, room.table_m + spot_m + (0, 0, origin_height_m(label)), rng.uniform(0, 360))
        for label, spot_m in zip(labels, spots_m, strict=True)
    ]


def guest_door() -> Model:
    """Return the door that hides GuestRoom by day."""
    leaf = box((0.04, DOOR_WIDTH_M, 2.0), (0, 0, 0), WHITE) + box(
        (0.12, 0.13, 0.025), (0, 0.35, 0.95), (0.3,) * 3
    )
    return moved(leaf, ROOMS[-1].point_m(0, -DOOR_Y_M))


def wall(start_m: Array, end_m: Array, paper: Array) -> Model:
    """Make a wall with a skirting board, seen from where it runs left to right."""
    along_m = end_m - start_m
    skirting = box(np.add(np.abs(along_m), (0.03, 0.03, 0.1)), (start_m + end_m) / 2, WHITE)
    return skirting + panel(start_m, along_m, (0, 0, HEIGHT_M), paper, tiled=True)


def _shell(room: Room, paper: Array, flooring: Array) -> Model:
    """Make the walls, door posts and floor. A camera that looks down never sees a ceiling."""
    near, far, y = HALF_WALL_M, LENGTH_M - HALF_WALL_M, HALF_WIDTH_M
    inner, outer = DOOR_Y_M - DOOR_WIDTH_M / 2, DOOR_Y_M + DOOR_WIDTH_M / 2
    runs = [(near, y, far, y), (far, -y, near, -y)]
    runs += [(near, -y, near, -outer), (near, -inner, near, y)] if room.index else [(near, -y, near, y)]
    model: Model = []
    if room in TAUGHT_ROOMS:
        runs += [(far, y, far, outer), (far, inner, far, -y)]
        for post_y in (inner, outer):
            model += box((0.15, 0.08, HEIGHT_M), room.point_m(LENGTH_M, post_y), WHITE)
    else:
        runs += [(far, y, far, -y)]
    for x0, y0, x1, y1 in runs:
        start_m, end_m = (room.point_m(x0, y0), room.point_m(x1, y1))[:: room.side]
        model += wall(start_m, end_m, paper)
    return model + panel(
        (room.index * LENGTH_M, -y, 0), (LENGTH_M, 0, 0), (0, 2 * y, 0), flooring, tiled=True
    )


def _furnish(room: Room, style: f.Style) -> list[Model]:
    rng = style.rng
    top = hsv(rng.uniform(0.07, 0.11), rng.uniform(0.15, 0.45), rng.uniform(0.65, 0.85))
    models = [moved(f.table(TABLE_SIZE_M, top), room.table_m * (1, 1, 0))]
    pieces = _FURNITURE[room.scene] if room in TAUGHT_ROOMS else _GUEST_FURNITURE
    for slot, (piece, (x, y, yaw_deg)) in enumerate(zip(pieces, _SLOTS, strict=True)):
        model = piece(style)
        if piece in (f.sofa, f.bed):
            model += f.painting(style)
        slide_m = rng.uniform(-1, 1) * (0.12 if slot else 0.08)
        # Mirroring the room swaps its long walls and leaves the short ones facing the same way.
        facing_deg = yaw_deg if room.side > 0 else 180 - yaw_deg
        models.append(moved(moved(model, (slide_m, 0, 0)), room.point_m(x, y), facing_deg))
    return models


def build_flat(rng: Generator) -> dict[Room, list[Model]]:
    """Decorate and furnish every room."""
    # Evenly spaced hues and a wallpaper each keep the rooms of a flat apart, whatever the seed.
    hues = rng.random() + np.array([0, 0.4, 0.8, 0.6, 0.2]) * rng.choice([-1, 1])
    papers = ["tiles", *rng.permutation(["plaster", "stripes", "dots", "diamonds"])]
    floors = ["checks", *rng.permutation(["planks", "carpet"]), *rng.permutation(["planks", "carpet"])]
    if floors[4] == floors[2]:
        floors[3], floors[4] = floors[4], floors[3]
    flat = {}
    for room, hue, paper_name, floor_name in zip(ROOMS, hues, papers, floors, strict=True):
        paper = pattern(paper_name, hsv(hue, rng.uniform(0.15, 0.3), 0.92), hsv(hue, 0.35, 0.76), rng)
        ground = (
            timber(rng)
            if floor_name == "planks"
            else hsv(hue, rng.uniform(0.05, 0.3), rng.uniform(0.6, 0.85))
        )
        flooring = pattern(floor_name, ground, ground * 0.55, rng)
        fabric = hsv(hue + rng.uniform(0.35, 0.65), rng.uniform(0.35, 0.6), rng.uniform(0.55, 0.8))
        flat[room] = [*_furnish(room, f.Style(rng, timber(rng), fabric)), _shell(room, paper, flooring)]
    return flat
