"""Answers drawn on their frame."""

from collections import defaultdict

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, resize
from smtl_perception.drawing.tags import INK, Colour, Line, Tags
from smtl_perception.tasks import LabelAnswer, ObjectAnswer, Result
from smtl_perception.tasks.rotation.arithmetic import rotated_axes

_LONG_SIDE_RANGE_PX = (720, 1280)
_MOST_TAGGED = 40
_LONGEST_LABEL = 28
_COLOURS = {
    "known": (120, 230, 140),
    "unknown": (140, 190, 255),
    "abstain": (255, 205, 90),
    "no_data": (190, 190, 190),
}
# An object keeps its colour as long as its id. None of these is an abstention's amber.
_OBJECT_COLOURS = (
    _COLOURS["known"],
    (110, 215, 255),
    (255, 160, 210),
    (195, 170, 255),
    (110, 240, 220),
    (200, 240, 110),
    (245, 245, 245),
)
_AXIS_COLOURS = ((255, 70, 70), (70, 230, 70), (80, 130, 255))


def caption(answer: LabelAnswer | ObjectAnswer) -> str:
    """Put an answer into a few words, with the confidence that its status rests on."""
    if answer.status == "no_data":
        return "no data"
    label = (
        answer.label if len(answer.label) <= _LONGEST_LABEL else f"{answer.label[: _LONGEST_LABEL - 3]}..."
    )
    rotation_confidence = answer.rotation_confidence if isinstance(answer, ObjectAnswer) else None
    confidence = answer.confidence if rotation_confidence is None else rotation_confidence
    return f"{label}{'?' if answer.status == 'abstain' else ''} {confidence:.0%}"


def annotate(rgb: Array, result: Result) -> Array:
    """Return a copy, at a size that can be read, with boxes, ids, labels and each rotation's axes."""
    scale = float(np.clip(max(rgb.shape[:2]), *_LONG_SIDE_RANGE_PX)) / max(rgb.shape[:2])
    canvas = resize(rgb, (max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))))
    by_box: dict[Box, list[ObjectAnswer]] = defaultdict(list)
    heading: list[Line] = []
    for name, answer in result.tasks.items():
        if isinstance(answer, LabelAnswer):
            heading.append((f"{name}: {caption(answer)}", _COLOURS[answer.status]))
        elif answer.status == "no_data":
            heading.append((f"{name}: no data", _COLOURS[answer.status]))
        else:
            for found in answer.objects:
                x0, y0, x1, y1 = (round(side * scale) for side in found.box)
                by_box[x0, y0, x1, y1].append(found)
    lines = {box: _lines(answers, index) for index, (box, answers) in enumerate(by_box.items())}
    for box, answers in by_box.items():
        for colour, thickness in ((INK, 3), (lines[box][0][1], 2)):
            cv2.rectangle(canvas, box[:2], (box[2] - 1, box[3] - 1), colour, thickness)
        for found in answers:
            if found.quaternion_xyzw and found.status == "known":
                _draw_axes(canvas, box, rotated_axes(found.quaternion_xyzw))
    largest = sorted(by_box, key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))[:_MOST_TAGGED]
    tags = Tags(canvas, heading, largest)
    # A small box has the fewest places for its tag, so it chooses first.
    for box in reversed(largest):
        tags.add(box, lines[box])
    tags.draw()
    return canvas


def _lines(answers: list[ObjectAnswer], index: int) -> list[Line]:
    """Name a box once for each label that the tasks give it, sure answers first."""
    number = answers[0].id
    own = _OBJECT_COLOURS[(index if number is None else number - 1) % len(_OBJECT_COLOURS)]
    lines: dict[str, Line] = {}
    for answer in sorted(answers, key=lambda answer: answer.status != "known"):
        colour: Colour = own if answer.status == "known" else _COLOURS[answer.status]
        prefix = "" if lines or number is None else f"#{number} "
        lines.setdefault(answer.label, (prefix + caption(answer), colour))
    return list(lines.values())


def _draw_axes(canvas: Array, box: Box, axes: Array) -> None:
    """Draw x, y and z in red, green and blue, the farthest first."""
    x0, y0, x1, y1 = box
    centre = np.array([x0 + x1, y0 + y1]) // 2
    for axis, colour in sorted(zip(axes, _AXIS_COLOURS, strict=True), key=lambda pair: -pair[0][2]):
        tip = centre + np.rint(axis[:2] * 0.6 * min(x1 - x0, y1 - y0)).astype(int)
        for ink, thickness in ((INK, 4), (colour, 2)):
            cv2.line(canvas, centre.tolist(), tip.tolist(), ink, thickness, cv2.LINE_AA)
