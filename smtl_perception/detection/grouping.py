"""Grouping the blocks of the segmentation network's output into objects.

Every block of 2x2 cells that shows an object votes for that object's box, and estimates the vote's quality:
how well it overlaps the true box. Blocks that vote alike form a group. A handle, or the far half of a box
behind a bottle, often becomes a group of its own, so a logistic regression says which groups are one object.
"""

from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array, logistic, matmul
from smtl_perception.detection.channels import COLOUR, DISTANCE, HAS_DEPTH

# The network's output channels. A block has four cells, and a cell at an edge lies between two objects.
OBJECT_LOGITS, BOX_DISTANCES, EDGE_LOGITS = slice(0, 4), slice(4, 8), slice(10, 14)
QUALITY_LOGIT, SURFACE_LOGIT, OUTPUTS = 8, 9, 14
BOX_UNIT_CELLS = 4

_LEAST_PEAK_QUALITY = 0.2
_MOST_PEAKS, _MOST_GROUPS = 200, 64
# Two peaks that overlap this much are one group, and a vote must overlap its group's peak this much.
_DUPLICATE_OVERLAP, _MEMBER_OVERLAP = 0.5, 0.1
_SIGNS = np.array([[-1], [-1], [1], [1]], np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Groups(NamedTuple):
    """Each block's group, from 1 or else 0, and what is known of the groups, the best first."""

    labels: Array
    # The box and the quality of each group's best vote, as 4xN and N.
    boxes: Array
    qualities: Array
    areas: Array
    # At [i, j], the mean overlap of group j's votes with group i's box.
    agreement: Array
    # The mean of each group's colour channels, and of its channel of distance.
    colours: Array
    distances: Array


def group_votes(channels: Array, output: Array) -> Groups | None:
    """Start a group at each local peak of quality, and give it the blocks that vote most like it."""
    is_object = output[OBJECT_LOGITS].max(axis=0) > 0
    blocks, quality = np.flatnonzero(is_object), is_object * logistic(output[QUALITY_LOGIT])
    rows, columns = np.divmod(blocks, is_object.shape[1])
    centres = 2 * np.array([columns, rows, columns, rows], np.float32) + 1
    log_distances = output[BOX_DISTANCES].reshape(4, -1).take(blocks, axis=1).clip(-1, 5)
    votes, qualities = centres + _SIGNS * (BOX_UNIT_CELLS * np.exp(log_distances) - 1), quality.take(blocks)

    is_local_best = cv2.dilate(quality, _NEIGHBOURS).take(blocks) == qualities
    peaks = np.flatnonzero(is_local_best & (qualities > _LEAST_PEAK_QUALITY))
    if not len(peaks):
        return None
    rectangles = np.vstack([votes[:2, peaks], votes[2:, peaks] - votes[:2, peaks]]).T.tolist()
    kept = cv2.dnn.NMSBoxes(rectangles, qualities[peaks].tolist(), 0, _DUPLICATE_OVERLAP, top_k=_MOST_PEAKS)
    peaks = peaks[np.asarray(kept)[:_MOST_GROUPS]]
    boxes = votes[:, peaks]
    shared = _intersections(boxes, votes)
    overlaps = shared / (_areas(boxes)[:, None] + _areas(votes) - shared)
    numbers = (overlaps.argmax(axis=0) + 1) * (overlaps.max(axis=0) > _MEMBER_OVERLAP)
    labels = np.zeros(is_object.shape, np.uint8)
    labels.ravel()[blocks] = numbers
    members = (numbers[:, None] == np.arange(1, len(peaks) + 1)).astype(np.float32)
    areas = np.bincount(numbers, minlength=len(peaks) + 1)[1:]
    inputs = channels[:, 2 * rows, 2 * columns]
    means = matmul(inputs, members) / areas
    distances = means[DISTANCE] / np.maximum(means[HAS_DEPTH], 0.01)
    agreement = matmul(overlaps, members) / areas
    return Groups(labels, boxes, qualities[peaks], areas, agreement, means[COLOUR].T, distances)


def pair_features(groups: Groups, output: Array) -> tuple[Array, Array, Array]:
    """Return the larger and the smaller group of each pair that could be one object, and a row about it."""
    lengths, edges = _contacts(groups, output[EDGE_LOGITS].max(axis=0))
    shared, order = _intersections(groups.boxes, groups.boxes), groups.areas - 1e-3 * np.arange(len(lengths))
    large, small = pairs = np.nonzero(((lengths > 0) | (shared > 0)) & (order[:, None] > order))
    length, box_areas = lengths[pairs], _areas(groups.boxes)
    features = [
        np.ones(len(large)),
        length > 0,
        edges[pairs] / np.maximum(length, 1),
        np.log1p(length),
        np.log(groups.areas[small]),
        np.log(groups.areas[large]),
        groups.qualities[small],
        groups.qualities[large],
        groups.agreement[large, small],
        groups.agreement[small, large],
        groups.agreement[small, small],
        groups.agreement[large, large],
        shared[pairs] / box_areas[small],
        np.log(box_areas[small]),
        np.log(box_areas[large]),
        np.log(np.abs(groups.colours[large] - groups.colours[small]).max(axis=1) + 0.05),
        np.log(np.abs(groups.distances[large] - groups.distances[small]) + 0.02),
    ]
    return large, small, np.array(features).T


def merge_groups(groups: Groups, output: Array, weights: Array) -> Array:
    """Return each block's object, which has the number of its best group."""
    large, small, features = pair_features(groups, output)
    logits, owners = features @ weights, np.arange(len(groups.areas) + 1, dtype=np.uint8)
    # A group joins only its likeliest larger one, so that a scrap between two objects cannot join them.
    hosts = {small[pair] + 1: large[pair] + 1 for pair in np.argsort(logits).tolist() if logits[pair] > 0}
    for part, host in hosts.items():
        kept, merged = sorted((owners[part], owners[host]))
        owners[owners == merged] = kept
    return owners.take(groups.labels)


def _contacts(groups: Groups, edge_logits: Array) -> tuple[Array, Array]:
    """Return, for each two groups, how many of their blocks touch, and the sum of the edge logits there."""
    count, pairs, logits = len(groups.areas), [], []
    labels = groups.labels
    for first, second in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        touching = (labels[first] != labels[second]) & (np.minimum(labels[first], labels[second]) > 0)
        pairs.append((labels[first][touching] - 1).astype(np.intp) * count + labels[second][touching] - 1)
        logits.append(np.maximum(edge_logits[first][touching], edge_logits[second][touching]))
    at = np.concatenate(pairs)
    lengths, edges = (
        np.bincount(at, x, count**2).reshape(count, count) for x in (None, np.concatenate(logits))
    )
    return lengths + lengths.T, edges + edges.T


def _intersections(these: Array, those: Array) -> Array:
    """Return the area that each of 4xM boxes shares with each of 4xN."""
    (x0, y0, x1, y1), (left, top, right, bottom) = these[..., None], those
    shared: Array = np.maximum(np.minimum(x1, right) - np.maximum(x0, left), 0)
    shared *= np.maximum(np.minimum(y1, bottom) - np.maximum(y0, top), 0)
    return shared


def _areas(boxes: Array) -> Array:
    areas: Array = (boxes[2] - boxes[0]) * (boxes[3] - boxes[1])
    return areas
