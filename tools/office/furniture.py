"""What an office has and a flat lacks. Pieces stand as in `tools.flat.furniture`."""

import cv2
import numpy as np
from numpy.random import Generator

from tools.flat.furniture import Style, cabinet, framed, table
from tools.flat.paints import BLACK, SIZE_PX, STEEL, WHITE, hsv, landscape
from tools.flat.shapes import Array, Model, blob, box, moved, rod

CARDBOARD = (0.72, 0.56, 0.36)


def _any_colour(rng: Generator) -> Array:
    return hsv(*rng.uniform((0, 0.1, 0.25), (1, 0.65, 0.85)))


def _sheets(rng: Generator, ground: Array, count: int) -> Array:
    picture = np.tile(ground, (SIZE_PX, SIZE_PX, 1))
    for x, y, width, height in rng.integers((4, 4, 16, 22), (96, 88, 34, 40), (count, 4)):
        picture[y : y + height, x : x + width] = _any_colour(rng) if rng.random() < 0.4 else WHITE
        picture[y + 4 : y + height - 3 : 4, x + 3 : x + width - 3] *= 0.6
    return picture


def whiteboard(style: Style) -> Model:
    """Make a whiteboard with scribbles."""
    picture = np.full((SIZE_PX, SIZE_PX, 3), 245, np.uint8)
    for start in style.rng.integers(15, 110, (style.rng.integers(3, 10), 2)):
        stroke = (start + np.cumsum(style.rng.integers(-9, 10, (8, 2)), axis=0)).astype(np.int32)
        cv2.polylines(picture, [stroke], False, (_any_colour(style.rng) * 160).tolist(), 1, cv2.LINE_AA)
    return framed(1.4, 0.95, (0, -0.02, 0.95), STEEL, picture / 255)


def noticeboard(style: Style) -> Model:
    """Make a cork board with notices."""
    return framed(1.0, 0.8, (0, -0.02, 1.1), STEEL, _sheets(style.rng, np.array(CARDBOARD), 7))


def poster(style: Style) -> Model:
    """Make a conference poster or a print."""
    rng = style.rng
    picture = _sheets(rng, _any_colour(rng), 9) if rng.random() < 0.6 else landscape(rng, *rng.random(2))
    width_m, height_m = rng.uniform(0.5, 0.85, 2)
    return framed(width_m, height_m, (0, -0.02, 1.3), WHITE, picture)


def cupboard(style: Style) -> Model:
    """Make a cupboard, low or tall."""
    return cabinet((0.9, 0.42, style.rng.choice([0.8, 1.2, 1.85])), 2, 1, style.wood)


def copier(style: Style) -> Model:
    """Make a photocopier."""
    model = cabinet((0.7, 0.6, 0.7), 1, 3, WHITE) + box((0.6, 0.5, 0.18), (0, -0.28, 0.7), BLACK)
    model += box((0.74, 0.62, 0.2), (0, -0.32, 0.88), WHITE) + box((0.3, 0.35, 0.03), (0.5, -0.3, 0.6), STEEL)
    return model + box((0.3, 0.12, 0.05), (0.1, -0.66, 1.0), style.fabric)


def lift(style: Style) -> Model:
    """Make a lift's doors and call button."""
    model = box((1.3, 0.06, 2.15), (0, -0.03, 0), style.fabric * 0.6)
    for x in (-0.26, 0.26):
        model += box((0.5, 0.04, 2.0), (x, -0.06, 0), STEEL)
    return model + box((0.09, 0.03, 0.2), (0.76, -0.02, 1.05), BLACK)


def rack(style: Style) -> Model:
    """Make steel shelves with boxes."""
    model = [part for x in (-0.5, 0.5) for part in box((0.04, 0.42, 1.9), (x, -0.22, 0), STEEL)]
    for z in (0.1, 0.6, 1.1, 1.6):
        model += box((1.0, 0.42, 0.03), (0, -0.22, z), STEEL)
        for x in style.rng.choice([-0.32, 0, 0.32], 2, replace=False):
            colour = CARDBOARD if style.rng.random() < 0.6 else _any_colour(style.rng)
            model += box((0.28, 0.34, style.rng.uniform(0.12, 0.38)), (x, -0.22, z + 0.03), colour)
    return model


def bench(style: Style) -> Model:
    """Make a workbench with instruments."""
    model = moved(table((1.6, 0.65, 0.73), style.wood), (0, -0.34, 0))
    for x in (-0.55, -0.1, 0.45):
        height_m = style.rng.uniform(0.15, 0.45)
        model += box((0.34, 0.25, height_m), (x, -0.15, 0.73), STEEL)
        model += box((0.2, 0.01, height_m / 2), (x - 0.04, -0.28, 0.73 + height_m / 3), BLACK)
    return model


def shared_table(style: Style) -> Model:
    """Make a bare table for meals or meetings."""
    return moved(table((1.6, 0.75, 0.73), style.wood), (0, -0.4, 0))


def door(style: Style) -> Model:
    """Make a door that runs from its hinge at the origin along +x."""
    return box((0.94, 0.04, 2.04), (0.47, 0, 0), style.wood) + box((0.13, 0.12, 0.025), (0.82, 0, 1), STEEL)


def desk_clutter(rng: Generator) -> Model:
    """Make a pile of papers, a binder or a cup."""
    sizes_m = ((0.21, 0.3, rng.uniform(0.01, 0.1)), (0.07, 0.26, 0.3), (0.08, 0.08, 0.11))
    return box(sizes_m[rng.integers(3)], (0, 0, 0), WHITE if rng.random() < 0.4 else _any_colour(rng))


def floor_clutter(rng: Generator) -> Model:
    """Make a bin, a box or a bag."""
    return [
        rod((0, 0, 0), (0, 0, 0.36), 0.12, BLACK, 1.25),
        box(rng.uniform(0.25, 0.5, 3), (0, 0, 0), CARDBOARD),
        blob((0.36, 0.24, 0.45), (0, 0, 0.22), _any_colour(rng), 0.6),
    ][rng.integers(3)]


def person(rng: Generator) -> Model:
    """Make someone standing."""
    top, trousers = _any_colour(rng), _any_colour(rng) * 0.5
    model = blob((0.42, 0.25, 0.66), (0, 0, 1.16), top, 0.6)
    for side in (-1, 1):
        model += rod((side * 0.1, 0, 0), (side * 0.09, 0, 0.9), 0.06, trousers, 1.5)
        model += rod((side * 0.27, 0, 0.82), (side * 0.22, 0, 1.42), 0.04, top, 1.4)
    return model + blob((0.17, 0.2, 0.24), (0, 0, 1.61), hsv(0.06, 0.4, rng.uniform(0.35, 0.9)))
