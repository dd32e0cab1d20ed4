"""Learning rooms: descriptors that hold in any light, a memory of keyframes, and its calibration."""

import numpy as np
from scipy.linalg import eigh

from smtl_perception.arrays import Array, thinned
from smtl_perception.camera.encodings import DEPTH_ENCODINGS
from smtl_perception.model import InputSpec
from smtl_perception.model.resnet import CHANNELS
from smtl_perception.scoring.measures import RIGHT_POINTS, WRONG_POINTS
from smtl_perception.tasks.place.kind import PlaceHead, break_even
from smtl_perception.tasks.place.memory import (
    WEIGHTS,
    DescriptorProjection,
    PlaceMemory,
    cells_of,
    centred,
    local_similarity,
    stored,
    unit,
)
from smtl_perception.tasks.place.views import LIGHTS, OWN
from smtl_perception.training.heads.calibration import fit_choice
from smtl_perception.training.learner import Fitted, Learner
from smtl_perception.training.places.queries import CalibrationQueries

_DESCRIBED_FRAMES = 250
# A frame this similar to the last keyframe adds nothing to the memory.
_SAME_VIEW = 0.8
# Typical fitted weights on whole drives, which serve as the prior.
_USUAL_WEIGHTS = np.array([30.0, 9.0, -2.0, 10.0])
# Where no two taught views overlap, hidden ones match by chance, and a free fit may favour the worst match.
_LEAST_WEIGHTS = np.array([_USUAL_WEIGHTS[0] / 3, -np.inf, -np.inf, -np.inf])
# Hiding a frame's nearest views makes more mistakes than a second drive does, which leaves too much doubt.
_SHARPENING = 1.4
# So few rooms may be unlike each other by luck, and then say too little about untaught ones.
_FEW_ROOMS = 3
_LENGTH = 128
# At 0.5 every axis would count alike, which suits the taught frames and no others.
_WHITENING_POWER = 0.2
# Light does not change depth, so unweighted depth would win every axis. Yet rooms differ little in shape.
_DEPTH_WEIGHT = 0.25


class PlaceLearner(Learner):
    """Builds the memory, and calibrates it on views and rooms that are hidden from it."""

    head = PlaceHead
    is_memory = True
    most_samples = 4000

    def fit(self) -> Fitted:
        """Fit the memory to the features as they are now."""
        describe = self.fit_descriptors()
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

    def fit_descriptors(self) -> DescriptorProjection:
        """Fit the descriptors to the taught frames."""
        frames = thinned(self.training_set.taught, _DESCRIBED_FRAMES)
        return fit_projection(
            np.stack([self._cells(frames, view) for view in LIGHTS]), self.training_set.input
        )

    def _cells(self, index: int | Array, view: int | Array) -> Array:
        return cells_of(self.features[index, view], self.training_set.input)

    def _memory(self, describe: DescriptorProjection) -> PlaceMemory:
        """A keyframe is the mean of a frame's descriptors by its own light and by the others."""
        keys: list[Array] = []
        rooms: list[int] = []
        for index in self.training_set.taught.tolist():
            own, *relit = describe(self._cells(index, np.array(LIGHTS)))
            key, room = unit(own + np.mean(relit, axis=0)), self.training_set.truth[index]
            if rooms[-1:] != [room] or local_similarity(keys[-1][None], key)[0][0] < _SAME_VIEW:
                keys.append(stored(key))
                rooms.append(room)
        return PlaceMemory(np.stack(keys), np.array(rooms, np.int32), len(self.training_set.labels))

    def _calibrate(self, describe: DescriptorProjection, memory: PlaceMemory) -> tuple[Array, float | None]:
        """Return the evidence's weights, and how often the best room was the right one."""
        queries = CalibrationQueries(
            self.training_set, memory, lambda index: describe(self._cells(index, OWN))
        )
        unknown = len(self.training_set.labels)
        evidence, truth, available = [], [], []
        for index, view, usable in queries.queries():
            cells, room = self._cells(index, view), self.training_set.truth[index]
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
        if len(self.training_set.other_drive):
            return weights, accuracy
        if unknown <= _FEW_ROOMS:
            weights = _with_stricter_rejection(weights, rival=scores[0, -1, -1])
        return weights * _SHARPENING, accuracy


def _with_stricter_rejection(weights: Array, rival: float) -> Array:
    """Make a lenient threshold for Unknown stricter.

    The weights imply the similarity that a room needs by day to beat Unknown. If that is lower than with the
    usual weights, it is replaced by the mean of the two.
    """
    by_day = np.array([0, 1, 0, rival])
    own, usual = (by_day @ each / each[0] for each in (weights, _USUAL_WEIGHTS))
    raised: Array = weights + np.array([0, weights[0] * max(0, usual - own) / 2, 0, 0])
    return raised


def fit_projection(features: Array, streams: InputSpec) -> DescriptorProjection:
    """Find the axes along which cells differ most from each other, and least from light to light.

    `features` is lights x frames x cells x channels, with the frames' own light first.
    """
    is_depth = [s.encoding in DEPTH_ENCODINGS for s in streams.streams for _ in s.taps]
    channels = [CHANNELS[tap.stage] for stream in streams.streams for tap in stream.taps]
    weights = np.repeat(np.where(is_depth, _DEPTH_WEIGHT, 1), channels).astype(np.float32)
    cells = centred(features)
    mean = cells.mean(axis=(0, 1, 2))
    cells = (cells - mean) * weights
    light_scatter = _regularised(_scatter(cells[1:] - cells[0]), 0.3)
    variances, axes = (x[..., -_LENGTH:] for x in eigh(_scatter(cells), light_scatter))
    projection = weights[:, None] * axes / (variances + 1e-3 * variances[-1] + 1e-12) ** _WHITENING_POWER
    return DescriptorProjection(mean, projection.astype(np.float32), _night_regression(features.mean(axis=2)))


def _night_regression(pooled: Array) -> Array:
    """Fit slopes and an offset that give 0 for a frame's own light and 1 for the others."""
    relit = np.repeat(np.arange(len(pooled)) > 0, pooled.shape[1])
    usual = pooled.mean(axis=(0, 1))
    rows = (pooled - usual).reshape(len(relit), -1)
    slopes = np.linalg.solve(_regularised(_scatter(rows), 0.1), rows.T @ relit / len(relit))
    return np.append(slopes, relit.mean() - usual @ slopes).astype(np.float32)


def _scatter(vectors: Array) -> Array:
    rows = vectors.reshape(-1, vectors.shape[-1])
    return np.asarray(rows.T @ rows / len(rows), np.float64)


def _regularised(scatter: Array, share: float) -> Array:
    regularised: Array = scatter + (share * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    return regularised
