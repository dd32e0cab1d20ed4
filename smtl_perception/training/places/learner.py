"""Learning rooms: a memory of key frames, and how sure a match makes us."""

from __future__ import annotations

import numpy as np

from smtl_perception.arrays import Array, thinned
from smtl_perception.scoring.measures import RIGHT_POINTS, WRONG_POINTS
from smtl_perception.tasks.place.kind import break_even
from smtl_perception.tasks.place.memory import (
    WEIGHTS,
    DescriptorProjection,
    PlaceMemory,
    cells_of,
    local_similarity,
    stored,
    unit,
)
from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.heads.calibration import fit_choice
from smtl_perception.training.places.descriptors import fit_describer
from smtl_perception.training.places.queries import Rehearsal
from smtl_perception.training.places.views import LIGHTS, OWN
from smtl_perception.training.training_set import Fitted, TrainingSet

MOST_FRAMES = 4000
_DESCRIBED_FRAMES = 250
# A frame this like the last key frame adds nothing to the memory.
_SAME_VIEW = 0.8
# The weights that whole drives come to.
_USUAL_WEIGHTS = np.array([30.0, 9.0, -2.0, 10.0])
# Where no two taught views overlap, hidden ones match by chance, and a free fit may favour the worst match.
_LEAST_WEIGHTS = np.array([_USUAL_WEIGHTS[0] / 3, -np.inf, -np.inf, -np.inf])
# Hiding a frame's nearest views makes more mistakes than a second drive does, which leaves too much doubt.
_SHARPENING = 1.4
# So few rooms may be unlike each other by luck, and then say too little about untaught ones.
_FEW_ROOMS = 3


class PlaceLearner:
    """Builds the memory, and calibrates it on views and rooms that are hidden from it."""

    def __init__(self, lesson: TrainingSet, cache: FeatureCache) -> None:
        self.lesson, self.cache = lesson, cache

    def fit(self) -> Fitted:
        """Fit the memory to the cache's present features."""
        describe = self.describer()
        memory = self._memory(describe)
        weights, accuracy = self._calibrate(describe, memory)
        tensors = {
            "memory.mean": describe.mean,
            "memory.projection": describe.projection,
            "memory.night": describe.night,
            "memory.keys": memory.keys,
            "memory.rooms": memory.rooms,
        }
        calibration = dict(zip(WEIGHTS, weights.tolist(), strict=True))
        calibration["abstain_below"] = break_even(RIGHT_POINTS, WRONG_POINTS)
        return Fitted(tensors, accuracy, calibration)

    def describer(self) -> DescriptorProjection:
        """Fit the descriptors to the taught frames."""
        frames = thinned(self.lesson.taught, _DESCRIBED_FRAMES)
        return fit_describer(np.stack([self._cells(frames, view) for view in LIGHTS]), self.lesson.input)

    def _cells(self, index: int | Array, view: int | Array) -> Array:
        return cells_of(self.cache.features[index, view], self.lesson.input)

    def _memory(self, describe: DescriptorProjection) -> PlaceMemory:
        """A key frame is the mean of a frame's descriptors by its own light and by the others."""
        keys: list[Array] = []
        rooms: list[int] = []
        for index in self.lesson.taught.tolist():
            own, *relit = describe(self._cells(index, np.array(LIGHTS)))
            key, room = unit(own + np.mean(relit, axis=0)), self.lesson.truth[index]
            if rooms[-1:] != [room] or local_similarity(keys[-1][None], key)[0][0] < _SAME_VIEW:
                keys.append(stored(key))
                rooms.append(room)
        return PlaceMemory(np.stack(keys), np.array(rooms, np.int32), len(self.lesson.labels))

    def _calibrate(self, describe: DescriptorProjection, memory: PlaceMemory) -> tuple[Array, float | None]:
        """Return the evidence's weights, and how often the best room was the right one."""
        rehearsal = Rehearsal(self.lesson, memory, lambda index: describe(self._cells(index, OWN)))
        unknown = len(self.lesson.labels)
        evidence, truth, available = [], [], []
        for index, view, usable in rehearsal.queries():
            cells, room = self._cells(index, view), self.lesson.truth[index]
            evidence.append(memory.evidence(describe(cells), describe.nightness(cells), usable))
            available.append(np.append(np.bincount(memory.rooms[usable], minlength=unknown) > 0, True))
            truth.append(room if available[-1][room] else unknown)
        scores, answers = np.array(evidence), np.array(truth)
        right = (scores[:, :-1, 0].argmax(axis=1) == answers)[answers < unknown]
        accuracy = float(right.mean()) if len(right) else None
        # A lone room has no other to stand in for Unknown.
        if unknown not in answers:
            return _USUAL_WEIGHTS, accuracy
        weights = fit_choice(scores, answers, np.array(available), _USUAL_WEIGHTS, _LEAST_WEIGHTS)
        if len(rehearsal.other_drive):
            return weights, accuracy
        if unknown <= _FEW_ROOMS:
            weights = _warier(weights, rival=scores[0, -1, -1])
        return weights * _SHARPENING, accuracy


def _warier(weights: Array, rival: float) -> Array:
    """Raise the likeness that a room needs by day halfway to the usual one, if it is below that."""
    by_day = np.array([0, 1, 0, rival])
    own, usual = (by_day @ each / each[0] for each in (weights, _USUAL_WEIGHTS))
    raised: Array = weights + np.array([0, weights[0] * max(0, usual - own) / 2, 0, 0])
    return raised
