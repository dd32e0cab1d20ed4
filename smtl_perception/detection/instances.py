"""From the segmentation network's output to a mask and a score for each object."""

import math
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from smtl_perception.arrays import Array, logistic
from smtl_perception.camera import Box
from smtl_perception.camera.regions import overlap
from smtl_perception.detection.grouping import OBJECT_LOGITS, group_votes, merge_groups

FEWEST_CELLS = 8
_LEAST_SCORE = 0.5
# A separate part of an object that is smaller than this share of its largest part is a stray.
_STRAY_SHARE = 0.2


class Regressions(msgspec.Struct, frozen=True):
    """The weights of two logistic regressions, fitted to the network's output on rendered scenes."""

    # Whether two groups are one object, and whether a candidate's box overlaps a true one by half.
    merging: tuple[float, ...]
    scoring: tuple[float, ...]


class Instance(NamedTuple):
    """An object's box in the grid, a uint8 mask of its cells in that box, and how likely it is right."""

    box: Box
    cells: Array
    score: float


def find_instances(
    channels: Array, output: Array, shape: tuple[int, ...], regressions: Regressions
) -> list[Instance]:
    """Return the objects of a grid of `shape`."""
    if not (found := candidates(channels, output, shape, np.array(regressions.merging))):
        return []
    scores = logistic(np.array([features for _, _, features in found]) @ regressions.scoring).tolist()
    scored = (Instance(box, cells, score) for (box, cells, _), score in zip(found, scores, strict=True))
    return [instance for instance in scored if instance.score > _LEAST_SCORE]


def candidates(
    channels: Array, output: Array, shape: tuple[int, ...], merging: Array
) -> list[tuple[Box, Array, list[float]]]:
    """Return each possible object's box, its mask in that box, and the features that it is scored by."""
    if (groups := group_votes(channels, output)) is None:
        return []
    objects = merge_groups(groups, output, merging)
    logits = np.empty((2 * objects.shape[0], 2 * objects.shape[1]), np.float32)
    for index, channel in enumerate(output[OBJECT_LOGITS]):
        logits[index // 2 :: 2, index % 2 :: 2] = channel
    labels = cv2.resize(objects, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) * (logits > 0)
    labels = labels[: shape[0], : shape[1]]
    found = []
    for group in np.flatnonzero(np.bincount(objects.ravel())[1:]).tolist():
        box, cells = _without_strays((labels == group + 1).view(np.uint8))
        if (area := cv2.countNonZero(cells)) >= FEWEST_CELLS:
            mean_logit = cv2.mean(logits[box[1] : box[3], box[0] : box[2]], cells)[0]
            features = [
                1.0,
                math.log(mean_logit),
                math.log(area),
                math.log(cells.size),
                groups.qualities[group],
                groups.agreement[group, group],
                overlap(box, groups.boxes[:, group].tolist()),
            ]
            found.append((box, cells, features))
    return found


def _without_strays(mask: Array) -> tuple[Box, Array]:
    """Return the box round a mask's large parts, and the mask inside it."""
    left, top, width, height = cv2.boundingRect(mask)
    cells = mask[top : top + height, left : left + width]
    count, parts = cv2.connectedComponents(cells) if width else (0, cells)
    if count <= 2:
        return (left, top, left + width, top + height), cells if width else mask[:1, :1]
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    cells = (sizes >= _STRAY_SHARE * sizes.max()).view(np.uint8).take(parts)
    x, y, width, height = cv2.boundingRect(cells)
    return (left + x, top + y, left + x + width, top + y + height), cells[y : y + height, x : x + width]
