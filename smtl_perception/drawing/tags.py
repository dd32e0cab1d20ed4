"""Text beside boxes, placed so that it hides as little as it can."""

import cv2
import numpy as np
from anyascii import anyascii

from smtl_perception.arrays import Array
from smtl_perception.camera import Box

Colour = tuple[int, int, int]
Line = tuple[str, Colour]

INK = (20, 20, 24)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MARGIN_PX = 4
# Hiding another tag is this much worse than hiding an object.
_TAG_WEIGHT = 30


def spelled(text: str) -> str:
    """Spell text on one line in ASCII, which is all that OpenCV's font is sure to have."""
    return " ".join("".join(c if c.isprintable() else " " for c in anyascii(text)).split())


class Tags:
    """The tags of one picture: a heading in its corner, and one for each box."""

    def __init__(self, canvas: Array, heading: list[Line], boxes: list[Box]) -> None:
        self._canvas, self._boxes = canvas, boxes
        self._font_scale = 0.4 + max(canvas.shape) / 5000
        self._line_px = round(38 * self._font_scale)
        self._taken: list[Box] = []
        self._rows: list[tuple[int, int, int, str, Colour]] = []
        if heading:
            self._put(self._measured(heading), _MARGIN_PX, _MARGIN_PX)

    def add(self, box: Box, lines: list[Line]) -> None:
        """Put a tag above its box or, where that hides less, round it or a little way off."""
        rows = self._measured(lines)
        size = width, height = max(row[0] for row in rows), len(rows) * self._line_px
        x0, y0, x1, y1 = box
        near = [(x, y) for y in (y0 - height, y1, y0, y1 - height) for x in (x0, x1 - width)]
        near += [(x1, y0), (x0 - width, y0)]
        far = [
            (x, y)
            for n in (1, 2, 3)
            for y in (y0 - height - n * self._line_px, y1 + n * self._line_px)
            for x in (x0, x1 - width)
        ]
        corners = np.maximum(0, np.minimum(near + far, np.subtract(self._canvas.shape[1::-1], size)))
        places = np.hstack([corners, corners + size])
        cost = _TAG_WEIGHT * _hidden(places, self._taken) + _hidden(places, self._boxes)
        cost[len(near) :] += 2 * width * height
        best = int((cost + 0.02 * width * height * np.arange(len(cost))).argmin())
        x, y = corners[best].tolist()
        if best >= len(near):
            middle = min(max((x0 + x1) // 2, x), x + width)
            ends = (middle, y + height // 2), ((x0 + x1) // 2, y0 if y < y0 else y1)
            cv2.line(self._canvas, *ends, rows[0][2], 2, cv2.LINE_AA)
        self._put(rows, x, y)

    def draw(self) -> None:
        """Draw every tag, the heading on top."""
        for x, y, width, text, colour in reversed(self._rows):
            cv2.rectangle(self._canvas, (x, y), (x + width - 1, y + self._line_px - 2), colour, cv2.FILLED)
            baseline = x + _MARGIN_PX, y + round(0.7 * self._line_px)
            cv2.putText(self._canvas, text, baseline, _FONT, self._font_scale, INK, 1, cv2.LINE_AA)

    def _measured(self, lines: list[Line]) -> list[tuple[int, str, Colour]]:
        lines = [(spelled(text), colour) for text, colour in lines]
        return [
            (cv2.getTextSize(text, _FONT, self._font_scale, 1)[0][0] + 2 * _MARGIN_PX, text, colour)
            for text, colour in lines
        ]

    def _put(self, rows: list[tuple[int, str, Colour]], x: int, y: int) -> None:
        for index, (width, text, colour) in enumerate(rows):
            top = y + index * self._line_px
            self._rows.append((x, top, width, text, colour))
            self._taken.append((x, top, x + width, top + self._line_px))


def _hidden(places: Array, boxes: list[Box]) -> Array:
    """Return the area of the boxes that each place would cover."""
    others = np.array(boxes, float).reshape(-1, 4)
    sides = np.minimum(places[:, None, 2:], others[:, 2:]) - np.maximum(places[:, None, :2], others[:, :2])
    areas: Array = np.maximum(sides, 0).prod(axis=2).sum(axis=1)
    return areas
