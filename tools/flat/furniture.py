"""Furniture. Each piece is centred on x with its back to a wall at y = 0, and faces -y."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from .paints import BLACK, STEEL, WHITE, hsv, landscape, pattern
from .shapes import Array, Model, Vector, blob, box, moved, panel, rod


@dataclass(frozen=True)
class Style:
    """What the furniture of one room shares."""

    rng: Generator
    wood: Array
    fabric: Array


Piece: TypeAlias = Callable[[Style], Model]


def table(size_m: Vector, colour: Vector) -> Model:
    """Make a table centred on the origin."""
    x, y, z = size_m
    model = box((x, y, 0.04), (0, 0, z - 0.04), colour)
    for i, j in product((-0.5, 0.5), repeat=2):
        model += box((0.05, 0.05, z - 0.04), (i * (x - 0.12), j * (y - 0.12), 0), np.multiply(colour, 0.8))
    return model


def framed(width_m: float, height_m: float, base_m: Vector, frame: Vector, picture: Array) -> Model:
    """Make a picture in a frame that stands on the point `base_m`."""
    corner_m = np.add(base_m, (0.03 - width_m / 2, -0.023, 0.03))
    face = panel(corner_m, (width_m - 0.06, 0, 0), (0, 0, height_m - 0.06), picture)
    return face + box((width_m, 0.04, height_m), base_m, frame)


def cabinet(size_m: Vector, columns: int, rows: int, colour: Vector) -> Model:
    """Make a cabinet with a grid of doors or drawers."""
    x, y, z = size_m
    model = box(size_m, (0, -y / 2, 0), np.multiply(colour, 0.7))
    width_m, height_m = x / columns, (z - 0.06) / rows
    for column, row in product(range(columns), range(rows)):
        middle_m, low_m = (column + 0.5) * width_m - x / 2, 0.06 + row * height_m
        model += box((width_m - 0.025, 0.02, height_m - 0.025), (middle_m, -y - 0.01, low_m), colour)
        model += box((0.13, 0.03, 0.02), (middle_m, -y - 0.03, low_m + 0.7 * height_m), BLACK)
    return model


def _lamp(base_m: Vector, height_m: float) -> Model:
    model = rod((0, 0, 0), (0, 0, 0.03), 0.09, BLACK) + rod((0, 0, 0), (0, 0, height_m), 0.013, BLACK)
    return moved(
        model + rod((0, 0, height_m - 0.1), (0, 0, height_m + 0.1), 0.16, (1, 0.95, 0.75), 0.6), base_m
    )


def window(style: Style) -> Model:
    """Make a curtained window."""
    model = framed(1.0, 1.0, (0, -0.02, 0.95), WHITE, landscape(style.rng, 0.58, 0.27))
    model += box((0.04, 0.06, 1.0), (0, -0.03, 0.95), WHITE) + box((1.1, 0.12, 0.04), (0, -0.06, 0.92), WHITE)
    for fold, side in product(range(3), (-1, 1)):
        x = side * (0.52 + 0.07 * fold)
        model += box((0.07, 0.06, 1.2), (x, -0.04 - fold % 2 * 0.03, 0.85), style.fabric * (1 - fold % 2 / 5))
    return model


def painting(style: Style) -> Model:
    """Make a painting, hung low enough for a robot to see."""
    return framed(0.75, 0.55, (0, -0.02, 0.95), style.wood * 0.6, landscape(style.rng, *style.rng.random(2)))


def cooker(style: Style) -> Model:
    """Make a run of kitchen units around an oven, with a pan on the hob."""
    unit = cabinet((0.7, 0.56, 0.82), 1, 3, style.fabric) + box((0.7, 0.6, 0.04), (0, -0.3, 0.82), WHITE)
    model = (
        moved(unit, (-0.65, 0, 0)) + moved(unit, (0.65, 0, 0)) + box((0.6, 0.6, 0.86), (0, -0.3, 0), STEEL)
    )
    model += box((0.48, 0.02, 0.4), (0, -0.6, 0.24), BLACK) + box(
        (0.48, 0.06, 0.025), (0, -0.62, 0.67), WHITE
    )
    model += box((0.56, 0.54, 0.01), (0, -0.3, 0.86), BLACK)
    for x in (-0.21, -0.07, 0.07, 0.21):
        model += rod((x, -0.6, 0.78), (x, -0.63, 0.78), 0.025, BLACK)
    model += rod((0.12, -0.35, 0.87), (0.12, -0.35, 1.0), 0.11, STEEL)
    model += box((0.46, 0.32, 0.27), (-0.65, -0.2, 0.86), STEEL)
    return model + box((0.32, 0.02, 0.2), (-0.69, -0.36, 0.895), BLACK)


def sink(style: Style) -> Model:
    """Make a sink unit under a window."""
    model = cabinet((1.5, 0.56, 0.82), 3, 1, style.fabric) + box((1.54, 0.6, 0.04), (0, -0.3, 0.82), WHITE)
    model += box((0.6, 0.38, 0.01), (0, -0.35, 0.86), STEEL) + rod(
        (0, -0.16, 0.86), (0, -0.16, 1.1), 0.02, STEEL
    )
    return model + rod((0, -0.16, 1.1), (0, -0.35, 1.06), 0.016, STEEL) + window(style)


def fridge(style: Style) -> Model:
    """Make a fridge with notes on its door."""
    model = cabinet((0.62, 0.6, 1.7), 1, 2, WHITE)
    for x in (-0.17, 0.0, 0.16):
        note = hsv(style.rng.random(), 0.6, 0.95)
        model += box((0.09, 0.01, 0.11), (x, -0.625, style.rng.uniform(0.95, 1.25)), note)
    return model


def sofa(style: Style, seats: int = 3) -> Model:
    """Make a sofa."""
    width_m = 0.55 * seats
    model = box((width_m + 0.2, 0.75, 0.28), (0, -0.42, 0.03), style.fabric * 0.7)
    for x in (np.arange(seats) + 0.5) * 0.55 - width_m / 2:
        model += blob((0.57, 0.68, 0.2), (x, -0.52, 0.38), style.fabric, 0.35)
        model += blob((0.57, 0.26, 0.58), (x, -0.16, 0.62), style.fabric, 0.35)
    for side in (-1, 1):
        model += blob((0.2, 0.85, 0.62), (side * (width_m / 2 + 0.08), -0.44, 0.33), style.fabric * 0.85, 0.3)
    return model + blob((0.36, 0.15, 0.34), (0.25 - width_m / 2, -0.36, 0.62), 1.15 - style.fabric, 0.55)


def armchair(style: Style) -> Model:
    """Make an armchair beside a standard lamp."""
    return moved(sofa(style, seats=1), (-0.15, 0, 0)) + _lamp((0.5, -0.25, 0), 1.2)


def television(style: Style) -> Model:
    """Make a television on a low cabinet."""
    model = cabinet((1.4, 0.4, 0.45), 3, 1, style.wood) + box((0.3, 0.16, 0.07), (0, -0.2, 0.45), BLACK)
    return model + framed(1.05, 0.62, (0, -0.2, 0.52), BLACK, 0.6 * landscape(style.rng, 0.6, 0.4))


def plant(style: Style) -> Model:
    """Make a shrub in a pot."""
    model = rod((0, -0.3, 0), (0, -0.3, 0.32), 0.12, (0.7, 0.36, 0.22), 1.35)
    model += rod((0, -0.3, 0.3), (0, -0.3, 0.8), 0.018, (0.3, 0.2, 0.1))
    for centre_m in style.rng.uniform((-0.12, -0.42, 0.6), (0.12, -0.18, 1.0), (5, 3)):
        model += blob((0.3, 0.3, 0.26), centre_m, hsv(0.3, 0.65, style.rng.uniform(0.35, 0.6)))
    return model


def bed(style: Style) -> Model:
    """Make a bed that lies along the wall."""
    model = box((1.95, 1.05, 0.22), (0, -0.55, 0.1), style.wood)
    model += blob((1.92, 1.02, 0.26), (0, -0.55, 0.44), WHITE, 0.2)
    model += blob((1.35, 1.12, 0.4), (0.28, -0.56, 0.44), style.fabric, 0.25)
    model += blob((0.24, 1.13, 0.4), (-0.32, -0.56, 0.46), (style.fabric + 1) / 2, 0.25)
    model += blob((0.42, 0.72, 0.2), (-0.72, -0.55, 0.66), WHITE, 0.6)
    for x, height_m in ((-0.99, 1.0), (0.99, 0.66)):
        model += box((0.05, 1.1, height_m), (x, -0.56, 0), style.wood)
    return model


def bunk_bed(style: Style) -> Model:
    """Make a bunk bed with a ladder."""
    model = moved(bed(style), (0, 0, -0.1)) + moved(bed(style), (0, 0, 0.85))
    for x in (0.3, 0.7):
        model += box((0.05, 0.04, 1.5), (x, -1.15, 0), WHITE)
    for z in (0.3, 0.55, 0.8, 1.05, 1.3):
        model += box((0.4, 0.03, 0.04), (0.5, -1.15, z), WHITE)
    for y in (-0.05, -1.07):
        model += box((0.06, 0.06, 0.9), (0.99, y, 0), style.wood)
    return model


def wardrobe(style: Style) -> Model:
    """Make a wardrobe."""
    return cabinet((1.1, 0.55, 1.6), 2, 1, style.wood)


def drawers(style: Style) -> Model:
    """Make a chest of drawers with a lamp on it."""
    return cabinet((0.85, 0.42, 0.72), 2, 3, style.wood) + _lamp((0.2, -0.22, 0.72), 0.3)


def workstation(style: Style) -> Model:
    """Make a desk with two monitors."""
    model = moved(table((1.6, 0.65, 0.73), WHITE), (0, -0.34, 0)) + box(
        (0.42, 0.14, 0.02), (0, -0.5, 0.73), BLACK
    )
    for x in (-0.1, 0.48):
        text = pattern("planks", np.array(WHITE), hsv(0.6, 0.8, 0.7), style.rng)
        model += framed(0.55, 0.36, (x, -0.2, 0.83), BLACK, text) + box(
            (0.08, 0.04, 0.1), (x, -0.19, 0.73), BLACK
        )
    return model + box((0.2, 0.45, 0.45), (0.55, -0.35, 0), BLACK)


def swivel_chair(style: Style) -> Model:
    """Make a chair that stands on the origin and faces +y."""
    chair = blob((0.46, 0.46, 0.1), (0, 0, 0.47), style.fabric, 0.5) + rod(
        (0, 0, 0), (0, 0, 0.45), 0.03, STEEL
    )
    chair += blob((0.42, 0.08, 0.48), (0, -0.23, 0.76), style.fabric, 0.5)
    return chair + box((0.5, 0.05, 0.04), (0, 0, 0), BLACK) + box((0.05, 0.5, 0.04), (0, 0, 0), BLACK)


def desk(style: Style) -> Model:
    """Make a workstation with its chair."""
    return workstation(style) + moved(swivel_chair(style), (-0.55, -0.8, 0), style.rng.uniform(-40, 40))


def bookcase(style: Style) -> Model:
    """Make a bookcase."""
    model = [part for x in (-0.5, 0.5) for part in box((0.03, 0.32, 1.5), (x, -0.16, 0), style.wood)]
    for z in (0.03, 0.4, 0.77, 1.14):
        model += box((1.0, 0.3, 0.03), (0, -0.16, z), style.wood)
        for x in np.arange(-0.44, style.rng.uniform(0.2, 0.46), 0.075):
            cover = hsv(*style.rng.uniform((0, 0.3, 0.35), (1, 0.7, 0.85)))
            model += box((0.068, 0.2, style.rng.uniform(0.2, 0.3)), (x, -0.18, z + 0.03), cover)
    return model + box((1.0, 0.02, 1.5), (0, -0.02, 0), style.wood * 0.6)


def files(style: Style) -> Model:
    """Make a steel filing cabinet with a printer on it."""
    model = cabinet((0.9, 0.5, 0.85), 2, 3, STEEL) + box((0.45, 0.35, 0.2), (0, -0.25, 0.85), WHITE)
    return model + box((0.32, 0.1, 0.05), (0, -0.4, 0.92), BLACK)
