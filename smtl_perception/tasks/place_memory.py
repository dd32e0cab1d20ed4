"""Matching a frame's local features against those of the taught key frames."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.tasks.resnet import CHANNELS
from smtl_perception.tasks.streams import Input

SHORTLIST = 64
_INT8_UNIT = 127


def cells_of(features: Array, streams: Input) -> Array:
    """Rearrange rows of features as ... x cells x channels, with the streams' channels side by side."""
    taps = [tap for stream in streams.streams for tap in stream.taps]
    parts = np.split(features, np.cumsum([tap.length for tap in taps])[:-1], axis=-1)
    shaped = [x.reshape(*x.shape[:-1], -1, CHANNELS[tap.stage]) for x, tap in zip(parts, taps, strict=True)]
    return np.concatenate(shaped, axis=-1)


@dataclass(frozen=True)
class Whitening:
    """Turns a cell's channels into a short unit vector, in which rare patterns count like common ones."""

    mean: Array
    projection: Array

    def __call__(self, cells: Array) -> Array:
        """Return the cells' descriptors."""
        return _unit((cells - self.mean) @ self.projection)


def stored(descriptors: Array) -> Array:
    """Return descriptors as the int8 that a pack keeps."""
    return np.asarray(np.rint(descriptors * _INT8_UNIT), np.int8)


def likeness(keys: Array, query: Array) -> Array:
    """Score stored frames against one frame's descriptors: each cell's best match, averaged both ways.

    A cell may match any other, so the robot need not stand where it was taught.
    """
    count, cells, length = keys.shape
    similarity = (query @ keys.reshape(-1, length).astype(np.float32).T).reshape(cells, count, cells)
    both: Array = similarity.max(axis=2).mean(axis=0) + similarity.max(axis=0).mean(axis=1)
    return both / (2 * _INT8_UNIT)


class PlaceMemory:
    """The key frames of every room."""

    def __init__(self, keys: Array, rooms: Array, room_count: int) -> None:
        self._keys, self._rooms, self._room_count = keys, rooms, room_count
        self._gists = _unit(keys.sum(axis=1, dtype=np.float32))

    def evidence(self, query: Array, usable: Array | None = None) -> Array:
        """Return a row for each room and one for Unknown, whose product with two weights gives the logits.

        A room has its best key frame's likeness, and Unknown a constant.
        """
        candidates = np.arange(len(self._keys)) if usable is None else np.flatnonzero(usable)
        order = candidates[np.argsort(-(self._gists @ query.sum(axis=0))[candidates], kind="stable")]
        first_of_each_room = order[np.unique(self._rooms[order], return_index=True)[1]]
        compared = np.union1d(order[:SHORTLIST], first_of_each_room)
        scores = likeness(self._keys[compared], query)
        evidence = np.zeros((self._room_count + 1, 2))
        np.maximum.at(evidence[:, 0], self._rooms[compared], scores)
        evidence[-1, 1] = 1
        return evidence


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))
    return unit
