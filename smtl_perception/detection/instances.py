"""From the segmentation network's output to one mask for each object.

Every block of 2x2 cells says which of its cells show an object, and which lie at an edge between two
objects. It also votes for its object's box, and estimates how well that vote overlaps the true box. Blocks
that vote for the same box form a group, and touching groups with no edge between them form one object.
"""

from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box

# The network's output channels.
OBJECT_LOGITS, BOX_DISTANCES, EDGE_LOGITS = slice(0, 4), slice(4, 8), slice(10, 14)
QUALITY_LOGIT, SURFACE_LOGIT, OUTPUTS = 8, 9, 14
BOX_UNIT_CELLS = 4
FEWEST_CELLS = 8

# The least logit of an object's cell, and the least mean probability of all its cells.
_LEAST_CELL_LOGIT, _LEAST_SCORE = 0.0, 0.75
# The least quality of a vote that starts a group, and of the best vote of an object.
_LEAST_PEAK_QUALITY, _LEAST_QUALITY = 0.2, 0.3
_MOST_PEAKS, _MOST_GROUPS = 200, 100
# Two peaks that overlap this much are one group, and a vote must overlap its group's peak this much.
_DUPLICATE_OVERLAP, _MEMBER_OVERLAP = 0.4, 0.1
_LEAST_EDGE_PROBABILITY = 0.3
# A separate part of an object that is smaller than this share of its largest part is a stray.
_STRAY_SHARE = 0.2
_SIGNS = np.array([[-1], [-1], [1], [1]], np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Instance(NamedTuple):
    """An object's box in the grid, a uint8 mask of its cells in that box, and their mean probability."""

    box: Box
    cells: Array
    score: float


def find_instances(output: Array, shape: tuple[int, ...]) -> list[Instance]:
    """Return the objects of a grid of `shape`."""
    groups, qualities = _group_votes(output)
    if not len(qualities):
        return []
    owners = _merge_groups(groups, output[EDGE_LOGITS].max(axis=0), len(qualities))
    logits = np.empty((2 * groups.shape[0], 2 * groups.shape[1]), np.float32)
    for index, channel in enumerate(output[OBJECT_LOGITS]):
        logits[index // 2 :: 2, index % 2 :: 2] = channel
    labels = cv2.resize(owners.take(groups), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    labels = (labels * (logits > _LEAST_CELL_LOGIT))[: shape[0], : shape[1]]
    probabilities = _logistic(logits)

    instances = []
    # A merged object has the number of its best group.
    for label in np.flatnonzero(
        (owners[1:] == np.arange(1, len(owners))) & (qualities > _LEAST_QUALITY)
    ).tolist():
        (x0, y0, x1, y1), cells = _without_strays((labels == label + 1).view(np.uint8))
        if cv2.countNonZero(cells) >= FEWEST_CELLS:
            score = cv2.mean(probabilities[y0:y1, x0:x1], cells)[0]
            instances += [Instance((x0, y0, x1, y1), cells, score)] if score > _LEAST_SCORE else []
    return instances


def _group_votes(output: Array) -> tuple[Array, Array]:
    """Return each block's group, from 1 or else 0, and each group's best quality, in falling order."""
    is_object = output[OBJECT_LOGITS].max(axis=0) > _LEAST_CELL_LOGIT
    blocks, quality = np.flatnonzero(is_object), is_object * _logistic(output[QUALITY_LOGIT])
    rows, columns = np.divmod(blocks, is_object.shape[1])
    centres = 2 * np.array([columns, rows, columns, rows], np.float32) + 1
    distances = (
        BOX_UNIT_CELLS * np.exp(output[BOX_DISTANCES].reshape(4, -1).take(blocks, axis=1).clip(-1, 5)) - 1
    )
    votes, qualities = centres + _SIGNS * distances, quality.take(blocks)

    is_local_best = cv2.dilate(quality, _NEIGHBOURS).take(blocks) == qualities
    peaks = np.flatnonzero(is_local_best & (qualities > _LEAST_PEAK_QUALITY))
    rectangles = np.vstack([votes[:2, peaks], votes[2:, peaks] - votes[:2, peaks]]).T.tolist()
    kept = cv2.dnn.NMSBoxes(rectangles, qualities[peaks].tolist(), 0, _DUPLICATE_OVERLAP, top_k=_MOST_PEAKS)
    peaks = peaks[np.asarray(kept, int)[:_MOST_GROUPS]]
    groups = np.zeros(is_object.shape, np.uint8)
    if len(peaks):
        overlaps = _overlaps(votes[:, peaks], votes)
        groups.ravel()[blocks] = (overlaps.argmax(axis=0) + 1) * (overlaps.max(axis=0) > _MEMBER_OVERLAP)
    return groups, qualities[peaks]


def _merge_groups(groups: Array, edge_logits: Array, count: int) -> Array:
    """Return the object of each group, from group 0. An object has the lowest number of its groups."""
    pairs, logits = [], []
    for first, second in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        low, high = cv2.min(groups[first], groups[second]), cv2.max(groups[first], groups[second])
        touching = (low > 0) & (low != high)
        pairs.append(low[touching].astype(np.intp) * (count + 1) + high[touching])
        logits.append(np.maximum(edge_logits[first][touching], edge_logits[second][touching]))
    pair_ids = np.concatenate(pairs)
    edges, lengths = np.bincount(pair_ids, _logistic(np.concatenate(logits))), np.bincount(pair_ids)
    owners = np.arange(count + 1, dtype=np.uint8)
    # Half an edge is assumed, so that a contact of a block or two is too little to merge on.
    for pair in np.flatnonzero(edges + 0.5 < _LEAST_EDGE_PROBABILITY * (lengths + 0.5)).tolist():
        kept, merged = sorted(owners[list(divmod(pair, count + 1))])
        owners[owners == merged] = kept
    return owners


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


def _overlaps(these: Array, those: Array) -> Array:
    """Return the intersection over union of each of 4xM boxes with each of 4xN."""
    (x0, y0, x1, y1), (left, top, right, bottom) = these[..., None], those
    shared = np.maximum(np.minimum(x1, right) - np.maximum(x0, left), 0)
    shared *= np.maximum(np.minimum(y1, bottom) - np.maximum(y0, top), 0)
    overlaps: Array = shared / ((x1 - x0) * (y1 - y0) + (right - left) * (bottom - top) - shared)
    return overlaps


def _logistic(logits: Array) -> Array:
    probabilities: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return probabilities
