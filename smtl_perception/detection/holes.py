"""Dark, shiny and steep surfaces give no depth. A hole in the table that is not its colour is an object."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box
from smtl_perception.camera.geometry import box_round
from smtl_perception.detection.patches import CROSS

_FEWEST_CELLS = 12
_LEAST_AREA = 10
_MOST_HOLES = 12
_OTHER_COLOUR = 40
_GLARE = (245, 245, 245), (255, 255, 255)
_SURROUND_CELLS = 8


class Hole(NamedTuple):
    """Cells with no depth: their box in the grid, and their flat indices."""

    box: Box
    indices: Array


def holes_in(table: Array, on_plane: Array, valid: Array, rgb: Array) -> Iterator[Hole]:
    """Yield each solid hole inside the table's outline in the picture."""
    inside = cv2.fillConvexPoly(np.zeros(valid.shape, np.uint8), cv2.convexHull(table), (1,))
    unseen = cv2.subtract(inside, valid.view(np.uint8))
    solid = cv2.morphologyEx(cv2.subtract(unseen, cv2.inRange(rgb, *_GLARE)), cv2.MORPH_OPEN, CROSS)
    outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    parts = cv2.connectedComponents(solid)[1] if outlines else solid
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:_MOST_HOLES]:
        if cv2.contourArea(outline) < _LEAST_AREA:
            return
        x, y, width, height = cv2.boundingRect(outline)
        own = np.s_[y : y + height, x : x + width]
        around = np.s_[
            max(0, y - _SURROUND_CELLS) : y + height + _SURROUND_CELLS,
            max(0, x - _SURROUND_CELLS) : x + width + _SURROUND_CELLS,
        ]
        red, green, blue, _ = cv2.mean(rgb[around], on_plane[around].view(np.uint8))
        low = red - _OTHER_COLOUR, green - _OTHER_COLOUR, blue - _OTHER_COLOUR
        high = red + _OTHER_COLOUR, green + _OTHER_COLOUR, blue + _OTHER_COLOUR
        column, row = outline[0, 0].tolist()
        other = (parts[own] == parts[row, column]) > cv2.inRange(rgb[own], low, high)
        if np.count_nonzero(other) < _FEWEST_CELLS or not np.count_nonzero(on_plane[around]):
            continue
        hole = cv2.morphologyEx(other.view(np.uint8), cv2.MORPH_OPEN, CROSS)
        rows, columns = np.nonzero(hole.view(bool))
        if len(rows) >= _FEWEST_CELLS:
            yield Hole(box_round(hole, x, y), (rows + y) * valid.shape[1] + columns + x)
