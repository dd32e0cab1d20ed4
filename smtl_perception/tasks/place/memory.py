"""Matching a frame's local features against those of the taught keyframes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from smtl_perception.arrays import Array, matmul
from smtl_perception.model import InputSpec
from smtl_perception.model.resnet import CHANNELS

SHORTLIST = 48
# The weights of the columns of `evidence`, as a pack's calibration names them.
WEIGHTS = ("likeness_gain", "unknown_logit", "night_logit", "rival_gain")
_INT8_UNIT = 127
_USUAL_RIVAL = 0.3
_CENTRING = 0.85


def cells_of(features: Array, streams: InputSpec) -> Array:
    """Rearrange rows of features as ... x cells x channels, with the streams' channels side by side."""
    taps = [tap for stream in streams.streams for tap in stream.taps]
    parts = np.split(features, np.cumsum([tap.length for tap in taps])[:-1], axis=-1)
    shaped = [x.reshape(*x.shape[:-1], -1, CHANNELS[tap.stage]) for x, tap in zip(parts, taps, strict=True)]
    return np.concatenate(shaped, axis=-1)


def centred(cells: Any) -> Any:
    """Remove most of what a frame's cells have in common, which is mainly its light. For numpy and torch."""
    return cells - _CENTRING * cells.mean(-2)[..., None, :]


@dataclass(frozen=True)
class DescriptorProjection:
    """Turns a cell's channels into a descriptor: a short unit vector that changes little with the light."""

    mean: Array
    projection: Array
    night: Array

    def __call__(self, cells: Array) -> Array:
        """Return the cells' descriptors."""
        return unit(matmul(centred(cells) - self.mean, self.projection))

    def nightness(self, cells: Array) -> float:
        """Estimate, from 0 to 1, whether a frame is in other light than the taught ones."""
        return float(np.clip(cells.mean(axis=0) @ self.night[:-1] + self.night[-1], 0, 1))


def stored(descriptors: Array) -> Array:
    """Return descriptors as the int8 that a pack keeps."""
    return np.asarray(np.rint(descriptors * _INT8_UNIT), np.int8)


def local_similarity(keys: Array, query: Array) -> tuple[Array, Array]:
    """Score stored frames against one frame's descriptors: each cell's best match, averaged both ways.

    A cell may match any other, so the robot need not stand where it was taught. The second array has the
    best match of each of the query's cells in each stored frame.
    """
    count, cells, length = keys.shape
    by_cell = keys.transpose(1, 0, 2).astype(np.float32, order="C").reshape(-1, length)
    similarity = matmul(query / _INT8_UNIT, by_cell.T).reshape(cells, cells, count)
    best = similarity.max(axis=1)
    return (best.mean(axis=0) + similarity.max(axis=0).mean(axis=0)) / 2, best


class PlaceMemory:
    """The keyframes of every room."""

    def __init__(self, keys: Array, rooms: Array, room_count: int) -> None:
        self.keys, self.rooms, self._room_count = keys, rooms, room_count
        self._global_descriptors = unit(keys.sum(axis=1, dtype=np.float32))

    def shortlist(self, query: Array, usable: Array | None = None) -> Array:
        """Return the keyframes with the most similar global descriptors, and each room's best one."""
        candidates = np.arange(len(self.keys)) if usable is None else np.flatnonzero(usable)
        similarity = matmul(self._global_descriptors, query.sum(axis=0)[:, None])[:, 0]
        order = candidates[np.argsort(-similarity[candidates], kind="stable")]
        return np.union1d(order[:SHORTLIST], order[np.unique(self.rooms[order], return_index=True)[1]])

    def evidence(self, query: Array, nightness: float, usable: Array | None = None) -> Array:
        """Return a row for each room and one for Unknown, whose product with the weights gives the logits.

        A room's similarity is the mean of two scores. One is that of its best keyframe. The other lets each
        cell match in any of its keyframes, which recognises a view that lies between them. The threshold for
        Unknown drops at night. It rises with the similarity of the third best room, because a view that
        resembles many rooms is no evidence for any of them.
        """
        compared = self.shortlist(query, usable)
        compared = compared[np.argsort(self.rooms[compared], kind="stable")]
        rooms, starts = np.unique(self.rooms[compared], return_index=True)
        frames, cells = local_similarity(self.keys[compared], query)
        gathered = np.maximum.reduceat(cells, starts, axis=1).mean(axis=0)
        evidence = np.zeros((self._room_count + 1, len(WEIGHTS)))
        evidence[rooms, 0] = (np.maximum.reduceat(frames, starts) + gathered) / 2
        # Calibration hides one room, and must still have a third.
        rival = np.sort(evidence[:, 0])[-3] if self._room_count > 3 else _USUAL_RIVAL
        evidence[-1, 1:] = 1, nightness, rival
        return evidence


def unit(vectors: Array) -> Array:
    """Scale the last axis to length 1."""
    scaled: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))
    return scaled
