"""From the segmentation network's output to one mask for each object.

Every block of 2x2 cells says which of its cells show an object, votes for that object's box, and estimates
how well its vote overlaps the true box. Blocks that vote for the same box form one object.
"""

from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array

# The network's output channels.
CELL_LOGITS, BOX_DISTANCES, QUALITY_LOGIT, SURFACE_LOGIT = slice(0, 4), slice(4, 8), 8, 9
OUTPUTS = 10
BOX_UNIT_CELLS = 4
FEWEST_CELLS = 8

_LEAST_SCORE = 0.45
_MOST_CANDIDATES, _MOST_INSTANCES = 200, 100
# Two candidates that overlap this much are one object, and a vote must overlap its object this much.
_DUPLICATE_OVERLAP, _MEMBER_OVERLAP = 0.4, 0.3
_SIGNS = np.float32([[-1], [-1], [1], [1]])


class Instances(NamedTuple):
    """For each cell its object, from 1, or 0; and for each object, in that order, a score from 0 to 1."""

    labels: Array
    scores: Array


def find_instances(output: Array, shape: tuple[int, ...]) -> Instances:
    """Group the votes, for a grid of `shape`. The surest object comes first."""
    logits = output[CELL_LOGITS]
    is_object = logits.max(axis=0) > 0
    quality = is_object / (1 + np.exp(-output[QUALITY_LOGIT]))
    blocks = np.flatnonzero(is_object)
    rows, columns = np.divmod(blocks, is_object.shape[1])
    centres = 2 * np.array([columns, rows, columns, rows], np.float32) + 1
    distances = BOX_UNIT_CELLS * np.exp(output[BOX_DISTANCES].reshape(4, -1)[:, blocks].clip(-1, 5)) - 1
    votes, vote_quality = centres + _SIGNS * distances, quality.take(blocks)

    is_peak = (cv2.dilate(quality, np.ones((3, 3))).take(blocks) == vote_quality) & (
        vote_quality > _LEAST_SCORE
    )
    peaks = np.flatnonzero(is_peak)
    sized = np.vstack([votes[:2, peaks], votes[2:, peaks] - votes[:2, peaks]]).T.tolist()
    kept = cv2.dnn.NMSBoxes(
        sized, vote_quality[peaks].tolist(), 0, _DUPLICATE_OVERLAP, top_k=_MOST_CANDIDATES
    )
    peaks = peaks[np.asarray(kept, int)[:_MOST_INSTANCES]]
    if not len(peaks):
        return Instances(np.zeros(shape, np.uint8), np.zeros(0))

    overlaps = _overlaps(votes[:, peaks], votes)
    owners = np.zeros(is_object.shape, np.uint8)
    owners.ravel()[blocks] = (overlaps.argmax(axis=0) + 1) * (overlaps.max(axis=0) > _MEMBER_OVERLAP)
    by_cell = (logits > 0) * owners
    labels = by_cell.reshape(2, 2, *owners.shape).transpose(2, 0, 3, 1).reshape(2 * len(owners), -1)
    return Instances(np.ascontiguousarray(labels[: shape[0], : shape[1]]), vote_quality[peaks])


def _overlaps(these: Array, those: Array) -> Array:
    """Return the intersection over union of each of 4xM boxes with each of 4xN."""
    (x0, y0, x1, y1), (left, top, right, bottom) = these[..., None], those
    shared = np.maximum(np.minimum(x1, right) - np.maximum(x0, left), 0)
    shared *= np.maximum(np.minimum(y1, bottom) - np.maximum(y0, top), 0)
    overlaps: Array = shared / ((x1 - x0) * (y1 - y0) + (right - left) * (bottom - top) - shared)
    return overlaps
