"""Learning rooms: descriptors that hold in any light, key frames, and how sure a match makes us."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from smtl_perception.arrays import Array, thinned
from smtl_perception.camera.encodings import DEPTH_ENCODINGS
from smtl_perception.fitting.augment import Augmentation
from smtl_perception.fitting.cache import Cache
from smtl_perception.fitting.calibration import fit_choice
from smtl_perception.fitting.lesson import Fitted, Lesson
from smtl_perception.fitting.night import Night
from smtl_perception.scoring.measures import RIGHT_POINTS, WRONG_POINTS
from smtl_perception.tasks.kinds.place import break_even
from smtl_perception.tasks.place_filter import UNKNOWN_SHARE
from smtl_perception.tasks.place_memory import (
    WEIGHTS,
    Describer,
    PlaceMemory,
    cells_of,
    centred,
    likeness,
    stored,
    unit,
)
from smtl_perception.tasks.resnet import CHANNELS

# After a frame's own view come two in other light, cell for cell, and one from another standpoint.
CHANGES = (
    Night(grey=1.0, rough=False),
    Night(grey=0.0, rough=True),
    Night(grey=0.5, rough=True, share=0.5, first=Augmentation(zoom=(0.65, 0.95), roll_deg=4, light=0.3)),
)
_LIGHTS, _MOVED = 3, 3
MOST_FRAMES = 4000
_DESCRIPTOR_LENGTH = 128
# At 0.5 every axis would count alike, which suits the taught frames and no others.
_WHITENING_POWER = 0.2
# No light moves depth, so it would take every axis; but one room's shape is much like another's.
_DEPTH_TRUST = 0.25
_DESCRIBED_FRAMES = 250
# A frame this like the last key frame adds nothing to the memory.
_SAME_VIEW = 0.8
_MOST_QUERIES = 240
# Another drive never repeats a view, so a query may not use key frames that are this like its own frame,
# on a scale from the usual best match in another room to a perfect one.
_NEAREST_VIEWS = (0.5, 0.2, 0.1)
_UNKNOWN_VIEWS = (0, _MOVED, 0, _MOVED, 2)
# The weights that whole drives come to.
_USUAL_WEIGHTS = np.array([30.0, 9.0, -2.0, 10.0])

_Query = tuple[int, int, Array]


class PlaceLearner:
    """Builds the memory, and calibrates it on views and rooms that are hidden from it."""

    def __init__(self, lesson: Lesson, cache: Cache) -> None:
        self.lesson, self.cache = lesson, cache

    def fit(self) -> Fitted:
        """Fit the memory to the cache's present features."""
        lesson, describe = self.lesson, self.describer()
        keys, rooms = self._key_frames(describe)
        memory, unknown = PlaceMemory(keys, rooms, len(lesson.labels)), len(lesson.labels)
        evidence, truth, available = [], [], []
        for index, view, usable in self._queries(describe, memory, keys, rooms):
            cells = self._cells(index, view)
            evidence.append(memory.evidence(describe(cells), describe.nightness(cells), usable))
            available.append(np.append(np.bincount(rooms[usable], minlength=unknown) > 0, True))
            truth.append(lesson.truth[index] if available[-1][lesson.truth[index]] else unknown)
        scores, answers, weights = np.array(evidence), np.array(truth), _USUAL_WEIGHTS
        # A lone room has no other to stand in for Unknown.
        if unknown in answers:
            weights = fit_choice(scores, answers, np.array(available), _USUAL_WEIGHTS)
        right = (scores[:, :-1, 0].argmax(axis=1) == answers)[answers < unknown]
        tensors = {
            "memory.mean": describe.mean,
            "memory.projection": describe.projection,
            "memory.night": describe.night,
            "memory.keys": keys,
            "memory.rooms": rooms.astype(np.int32),
        }
        calibration = dict(zip(WEIGHTS, weights.tolist(), strict=True))
        calibration["abstain_below"] = break_even(RIGHT_POINTS, WRONG_POINTS)
        return Fitted(tensors, float(right.mean()) if len(right) else None, calibration)

    def describer(self) -> Describer:
        """Find the axes along which cells differ most from each other, and least from light to light."""
        frames = thinned(self.lesson.taught, _DESCRIBED_FRAMES)
        seen = np.stack([self._cells(frames, view) for view in range(_LIGHTS)])
        cells = centred(seen)
        mean = cells.mean(axis=(0, 1, 2))
        trust = np.concatenate(
            [
                np.full(
                    CHANNELS[tap.stage], _DEPTH_TRUST if stream.encoding in DEPTH_ENCODINGS else 1, np.float32
                )
                for stream in self.lesson.input.streams
                for tap in stream.taps
            ]
        )
        cells = (cells - mean) * trust
        moved = _regularised(_scatter(cells[1:] - cells[0]), 0.3)
        spread, axes = (x[..., -_DESCRIPTOR_LENGTH:] for x in eigh(_scatter(cells), moved))
        projection = trust[:, None] * axes / (spread + 1e-3 * spread[-1] + 1e-12) ** _WHITENING_POWER
        return Describer(mean, projection.astype(np.float32), _night_regression(seen.mean(axis=2)))

    def _cells(self, index: int | Array, view: int | Array) -> Array:
        return cells_of(self.cache.features[index, view], self.lesson.input)

    def _key(self, describe: Describer, index: int) -> Array:
        """Average a frame's descriptors over the lights, with its own counting as much as the others."""
        own, *relit = describe(self._cells(index, np.arange(_LIGHTS)))
        return unit(own + np.mean(relit, axis=0))

    def _key_frames(self, describe: Describer) -> tuple[Array, Array]:
        keys: list[Array] = []
        rooms: list[int] = []
        for index in self.lesson.taught.tolist():
            key, room = self._key(describe, index), self.lesson.truth[index]
            if rooms[-1:] != [room] or likeness(keys[-1][None], key)[0][0] < _SAME_VIEW:
                keys.append(stored(key))
                rooms.append(room)
        return np.stack(keys), np.array(rooms)

    def _queries(
        self, describe: Describer, memory: PlaceMemory, keys: Array, rooms: Array
    ) -> Iterator[_Query]:
        """Yield views as if from another drive, each with the key frames that it may be matched against."""
        lesson = self.lesson
        other_drive = np.setdiff1d(lesson.validation, lesson.taught)
        unseen = lesson.validation if lesson.input.adapts else lesson.taught
        frames = other_drive if len(other_drive) else unseen
        # Another drive shows one light, so a third of its frames are given another.
        views = (0, 1, 0, 0, 2, 0) if len(other_drive) else (_MOVED,)
        known = thinned(frames, _MOST_QUERIES).tolist()

        def neighbours(index: int, usable: Array | None = None) -> tuple[Array, Array]:
            own_view = describe(self._cells(index, 0))
            near = memory.shortlist(own_view, usable)
            return near, likeness(keys[near], own_view)[0]

        rivals = [
            neighbours(i, rooms != lesson.truth[i])[1].max(initial=0) for i in known[:: 1 + len(known) // 30]
        ]
        bars = np.interp(_NEAREST_VIEWS, (0, 1), (np.median(rivals), 1))
        for turn, index in enumerate(known):
            usable = np.ones(len(keys), bool)
            if not len(other_drive):
                near, alike = neighbours(index)
                usable[near[alike > bars[turn % len(bars)]]] = False
                usable |= not usable[rooms == lesson.truth[index]].any()
            yield index, views[turn % len(views)], usable
        # A new room is like any one taught room, however long the robot spent in the corridor.
        taught = [room for room in np.unique(lesson.truth[frames]) if room < len(lesson.labels)]
        for room in taught if len(lesson.labels) > 1 else ():
            own_frames = frames[lesson.truth[frames] == room]
            count = max(1, round(len(known) * UNKNOWN_SHARE / (1 - UNKNOWN_SHARE) / len(taught)))
            for turn, place in enumerate((np.arange(count) + 0.5) / count):
                view = _UNKNOWN_VIEWS[turn % len(_UNKNOWN_VIEWS)]
                yield int(own_frames[int(place * len(own_frames))]), view, rooms != room


def _night_regression(looks: Array) -> Array:
    """Fit slopes and an offset that give 0 for a frame's own light and 1 for the others."""
    relit = np.repeat(np.arange(len(looks)) > 0, looks.shape[1])
    usual = looks.mean(axis=(0, 1))
    rows = (looks - usual).reshape(len(relit), -1)
    slopes = np.linalg.solve(_regularised(_scatter(rows), 0.1), rows.T @ relit / len(relit))
    return np.append(slopes, relit.mean() - usual @ slopes).astype(np.float32)


def _scatter(vectors: Array) -> Array:
    rows = vectors.reshape(-1, vectors.shape[-1])
    return np.asarray(rows.T @ rows / len(rows), np.float64)


def _regularised(scatter: Array, share: float) -> Array:
    steadied: Array = scatter + (share * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    return steadied
