"""Learning rooms: a memory of key frames, and how sure a match makes us."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from smtl_perception.arrays import Array, thinned
from smtl_perception.fitting.cache import Cache
from smtl_perception.fitting.calibration import fit_choice
from smtl_perception.fitting.lesson import Fitted, Lesson
from smtl_perception.scoring.measures import RIGHT_POINTS, WRONG_POINTS
from smtl_perception.tasks.place_memory import PlaceMemory, Whitening, cells_of, likeness, stored

_DESCRIPTOR_LENGTH = 96
# A frame this like the last key frame adds nothing to the memory.
_SAME_VIEW = 0.7
_MOST_QUERIES = 400
_UNKNOWN_EVERY = 3
# The likeness gain and Unknown's logit that whole drives come to.
_USUAL_WEIGHTS = np.array([25.0, 10.0])


class PlaceLearner:
    """Builds the memory, and calibrates it on frames that are hidden from it one at a time."""

    def __init__(self, lesson: Lesson, cache: Cache) -> None:
        self.lesson, self.cache = lesson, cache

    def fit(self) -> Fitted:
        """Fit the memory to the cache's present features."""
        lesson = self.lesson
        whitening = self.whitening()
        keys, sources, owners = self._key_frames(whitening)
        rooms = lesson.truth[sources]
        memory = PlaceMemory(keys, rooms, len(lesson.labels))
        evidence, truth, available = [], [], []
        for index, view, usable in self._queries(sources, owners):
            evidence.append(memory.evidence(whitening(self._cells(index, view)), usable))
            present = np.append(np.bincount(rooms[usable], minlength=len(lesson.labels)) > 0, True)
            truth.append(lesson.truth[index] if present[lesson.truth[index]] else len(lesson.labels))
            available.append(present)
        scores, answers = np.array(evidence), np.array(truth)
        gain, unknown_logit = fit_choice(scores, answers, np.array(available), _USUAL_WEIGHTS).tolist()
        right = (scores[:, :-1, 0].argmax(axis=1) == answers)[answers < len(lesson.labels)]
        tensors = {
            "memory.mean": whitening.mean,
            "memory.projection": whitening.projection,
            "memory.keys": keys,
            "memory.rooms": rooms.astype(np.int32),
        }
        # Answering pays when p * right + (1 - p) * wrong is above an abstention's zero.
        break_even = WRONG_POINTS / (WRONG_POINTS - RIGHT_POINTS)
        calibration = {"abstain_below": break_even, "likeness_gain": gain, "unknown_logit": unknown_logit}
        return Fitted(tensors, float(right.mean()) if len(right) else None, calibration)

    def whitening(self) -> Whitening:
        """Fit the descriptors' axes to the taught frames."""
        cells = self._cells(thinned(self.lesson.taught, 1000), 0)
        rows = cells.reshape(-1, cells.shape[-1])
        variances, axes = (x[..., -_DESCRIPTOR_LENGTH:] for x in np.linalg.eigh(np.cov(rows.T)))
        projection = axes / np.sqrt(variances + 1e-3 * variances[-1] + 1e-12)
        return Whitening(rows.mean(axis=0), projection.astype(np.float32))

    def _cells(self, index: int | Array, view: int) -> Array:
        return cells_of(self.cache.features[index, view], self.lesson.input)

    def _key_frames(self, whitening: Whitening) -> tuple[Array, Array, Array]:
        """Return the key frames, the sample that each came from, and each sample's key frame."""
        keys: list[Array] = []
        sources: list[int] = []
        owners = []
        for index in self.lesson.taught:
            descriptors = whitening(self._cells(index, 0))
            same_room = bool(keys) and self.lesson.truth[index] == self.lesson.truth[sources[-1]]
            if not same_room or likeness(keys[-1][None], descriptors)[0] < _SAME_VIEW:
                keys.append(stored(descriptors))
                sources.append(index)
            owners.append(len(keys) - 1)
        return np.stack(keys), np.array(sources), np.array(owners)

    def _queries(self, sources: Array, owners: Array) -> Iterator[tuple[int, int, Array]]:
        """Yield frames as if from another drive, each with the key frames that it may be matched against."""
        lesson = self.lesson
        rooms, views = lesson.truth[sources], self.cache.features.shape[1]
        other_drive = np.setdiff1d(lesson.validation, lesson.taught)
        frames = (
            other_drive if len(other_drive) else lesson.validation if lesson.input.adapts else lesson.taught
        )
        for turn, index in enumerate(thinned(frames, _MOST_QUERIES).tolist()):
            # A taught frame gets another viewpoint and light, and loses its key frame if its room has more.
            usable = np.ones(len(sources), bool)
            if not len(other_drive) and np.count_nonzero(rooms == lesson.truth[index]) > 1:
                usable[owners[index]] = False
            view = 0 if len(other_drive) else 1 + turn % (views - 1)
            yield index, view, usable
            if turn % _UNKNOWN_EVERY == 0 and lesson.truth[index] < len(lesson.labels):
                yield index, view, rooms != lesson.truth[index]
