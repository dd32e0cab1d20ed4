"""The things that stand on tables. Each faces +x with z up, and no turn maps it onto itself."""

from functools import cache

import numpy as np

from .paints import BLACK, STEEL, WHITE
from .shapes import Array, Model, blob, box, handle, lathe, moved, rod


def _mug() -> Model:
    red = (0.85, 0.14, 0.14)
    model = lathe([(0, 0), (0.052, 0), (0.062, 0.14)], (0, 0, 0), (0, 0, 1), red)
    model += lathe([(0.062, 0.14), (0.054, 0.14), (0.046, 0.02), (0, 0.02)], (0, 0, 0), (0, 0, 1), WHITE)
    # The badges tell the yaw while the handle is hidden behind the cup.
    model += blob((0.03, 0.06, 0.07), (0.049, 0, 0.07), WHITE)
    model += blob((0.05, 0.03, 0.05), (0, 0.049, 0.07), (1, 0.8, 0.2))
    return model + handle((-0.06, 0, 0.072), 0.043, (75, 290), red)


def _duck() -> Model:
    yellow, amber = (1, 0.85, 0.12), (0.95, 0.68, 0.08)
    model = blob((0.16, 0.12, 0.1), (0, 0, 0.05), yellow, 0.85)
    model += blob((0.082, 0.078, 0.08), (0.042, 0, 0.125), yellow)
    model += blob((0.06, 0.044, 0.02), (0.088, 0, 0.116), (1, 0.35, 0.05))
    model += rod((-0.05, 0, 0.06), (-0.1, 0, 0.115), 0.033, yellow, taper=0.15)
    for side in (-1, 1):
        model += blob((0.09, 0.03, 0.05), (-0.01, side * 0.054, 0.058), amber)
        model += blob((0.016, 0.016, 0.016), (0.065, side * 0.024, 0.139), BLACK)
    return model


def _drill() -> Model:
    teal = (0.05, 0.55, 0.55)
    model = box((0.11, 0.07, 0.04), (-0.015, 0, 0), BLACK)
    model += rod((-0.035, 0, 0.035), (-0.02, 0, 0.15), 0.022, teal)
    model += rod((-0.07, 0, 0.165), (0.06, 0, 0.165), 0.036, teal, taper=0.9)
    model += rod((0.06, 0, 0.165), (0.105, 0, 0.165), 0.025, BLACK, taper=0.65)
    model += rod((0.105, 0, 0.165), (0.145, 0, 0.165), 0.006, STEEL)
    return model + box((0.025, 0.016, 0.03), (0.008, 0, 0.102), (0.9, 0.15, 0.1))


def _teapot() -> Model:
    blue = (0.2, 0.33, 0.85)
    model = blob((0.14, 0.14, 0.115), (0, 0, 0.0575), blue, 0.85)
    model += rod((0, 0, 0.108), (0, 0, 0.126), 0.042, WHITE, taper=0.5)
    model += blob((0.026, 0.026, 0.026), (0, 0, 0.135), blue)
    model += rod((0.05, 0, 0.04), (0.118, 0, 0.112), 0.024, blue, taper=0.42)
    return model + handle((-0.07, 0, 0.064), 0.036, (60, 300), WHITE)


def _toy_truck() -> Model:
    orange = (1, 0.45, 0.08)
    model = box((0.21, 0.085, 0.02), (0, 0, 0.022), BLACK)
    model += box((0.07, 0.09, 0.07), (0.072, 0, 0.035), orange)
    model += box((0.045, 0.093, 0.027), (0.087, 0, 0.071), (0.25, 0.45, 0.65))
    model += box((0.135, 0.1, 0.085), (-0.04, 0, 0.045), (0.6, 0.25, 0.7))
    for x in (-0.065, 0.065):
        model += rod((x, -0.056, 0.026), (x, 0.056, 0.026), 0.026, BLACK)
        model += rod((x, -0.058, 0.026), (x, 0.058, 0.026), 0.011, WHITE)
    return model


def _watering_can() -> Model:
    green = (0.25, 0.68, 0.2)
    model = lathe([(0, 0), (0.058, 0), (0.052, 0.14), (0.04, 0.145)], (0, 0, 0), (0, 0, 1), green)
    model += rod((0, 0, 0.14), (0, 0, 0.145), 0.04, BLACK)
    model += rod((0.04, 0, 0.03), (0.112, 0, 0.14), 0.016, green, taper=0.6)
    model += rod((0.108, 0, 0.134), (0.124, 0, 0.158), 0.01, (1, 0.85, 0.3), taper=2.6)
    return model + handle((-0.045, 0, 0.1), 0.052, (55, 270), green)


_BUILDERS = {
    "drill": _drill,
    "duck": _duck,
    "mug": _mug,
    "teapot": _teapot,
    "toy_truck": _toy_truck,
    "watering_can": _watering_can,
}
LABELS = tuple(_BUILDERS)


@cache
def object_model(label: str) -> Model:
    """Return an object with its origin at the centre of its bounding box."""
    model = _BUILDERS[label]()
    vertices_m = np.concatenate([part.vertices_m for part in model])
    return moved(model, -(vertices_m.min(axis=0) + vertices_m.max(axis=0)) / 2)


def origin_height_m(label: str) -> float:
    """Return how far an object's origin is above what it stands on."""
    return -min(float(part.vertices_m[:, 2].min()) for part in object_model(label))


@cache
def surface_samples(label: str) -> tuple[Array, Array]:
    """Return the centre of each of an object's faces, and its normal scaled by area."""
    model = object_model(label)
    centres_m = np.concatenate([part.vertices_m[part.faces].mean(axis=1) for part in model])
    return centres_m, np.concatenate([part.face_normals() for part in model])
