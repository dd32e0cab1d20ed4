"""Answers drawn on their frame."""

from __future__ import annotations

from collections import defaultdict

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.regions import Box, resize
from smtl_perception.tasks.answers import LabelAnswer, ObjectAnswer, Result
from smtl_perception.tasks.rotations import rotated_axes

_WIDTH_PX = (720, 1280)
_FONT, _FONT_SCALE, _LINE_PX = cv2.FONT_HERSHEY_SIMPLEX, 0.55, 22
_INK = (20, 20, 24)
_COLOURS = {
    "known": (120, 230, 140),
    "unknown": (140, 190, 255),
    "abstain": (255, 205, 90),
    "no_data": (190, 190, 190),
}
_AXIS_COLOURS = ((255, 70, 70), (70, 230, 70), (80, 130, 255))


def caption(answer: LabelAnswer | ObjectAnswer) -> str:
    """Put an answer into a few words."""
    if answer.status == "no_data":
        return "no data"
    return f"{answer.label}{'?' if answer.status == 'abstain' else ''} {answer.confidence:.0%}"


def annotate(rgb: Array, result: Result) -> Array:
    """Return a copy, at a size that can be read, with labels, boxes and each rotation's x, y and z axes."""
    scale = float(np.clip(max(rgb.shape[:2]), *_WIDTH_PX)) / max(rgb.shape[:2])
    canvas = resize(rgb, (max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))))
    by_box: dict[Box, list[ObjectAnswer]] = defaultdict(list)
    lines = []
    for name, answer in result.tasks.items():
        if isinstance(answer, LabelAnswer):
            lines.append((f"{name}: {caption(answer)}", answer.status))
        elif answer.status == "no_data":
            lines.append((f"{name}: no data", answer.status))
        else:
            for found in answer.objects:
                by_box[found.box].append(found)
    for box, answers in by_box.items():
        _draw_object(canvas, np.rint(np.array(box) * scale).astype(int).tolist(), answers)
    for row, (text, status) in enumerate(lines):
        _draw_text(canvas, text, 6, 6 + row * (_LINE_PX + 2), _COLOURS[status])
    return canvas


def _draw_object(canvas: Array, box: list[int], answers: list[ObjectAnswer]) -> None:
    x0, y0, x1, y1 = box
    cv2.rectangle(canvas, (x0, y0), (x1, y1), _COLOURS[answers[0].status], 2)
    centre = np.array([x0 + x1, y0 + y1]) // 2
    by_label: dict[str, ObjectAnswer] = {}
    for answer in answers:
        by_label.setdefault(answer.label, answer)
        if answer.quaternion_xyzw and answer.status == "known":
            for axis, colour in zip(rotated_axes(answer.quaternion_xyzw), _AXIS_COLOURS, strict=True):
                tip = centre + np.rint(axis[:2] * 0.6 * min(x1 - x0, y1 - y0)).astype(int)
                cv2.line(canvas, centre.tolist(), tip.tolist(), colour, 2, cv2.LINE_AA)
    top = max(0, y0 - _LINE_PX * len(by_label))
    for row, answer in enumerate(by_label.values()):
        _draw_text(canvas, caption(answer), x0, top + row * _LINE_PX, _COLOURS[answer.status])


def _draw_text(canvas: Array, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    width = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)[0][0] + 8
    x = max(0, min(x, canvas.shape[1] - width))
    cv2.rectangle(canvas, (x, y), (x + width, y + _LINE_PX - 1), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x + 4, y + _LINE_PX - 6), _FONT, _FONT_SCALE, _INK, 1, cv2.LINE_AA)
