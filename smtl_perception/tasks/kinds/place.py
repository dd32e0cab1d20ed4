"""Which room is this?"""

from __future__ import annotations

import msgspec
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.tasks.answers import UNKNOWN, Answer, Guess, LabelAnswer
from smtl_perception.tasks.kinds.base import Kind, Sighting, softmax
from smtl_perception.tasks.pack import Pack
from smtl_perception.tasks.place_filter import PlaceFilter
from smtl_perception.tasks.place_memory import PlaceMemory, Whitening, cells_of


def break_even(right_points: float, wrong_points: float) -> float:
    """Return the probability above which answering pays better than an abstention's zero."""
    return wrong_points / (wrong_points - right_points)


class Place(Kind):
    """A taught room or Unknown for the frame, smoothed over the frames that have stamps."""

    name = "place"

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._input = pack.header.input
        cells, channels = cells_of(np.zeros(self._input.length), self._input).shape
        projection = pack.tensor("memory.projection", channels, None)
        keys = pack.tensor("memory.keys", None, cells, projection.shape[1])
        self._whitening = Whitening(pack.tensor("memory.mean", channels), projection)
        self._memory = PlaceMemory(keys, pack.tensor("memory.rooms", len(keys)), len(self.labels))
        self._weights = np.array([pack.header.calibration[key] for key in ("likeness_gain", "unknown_logit")])
        self._filter = PlaceFilter()
        self.labels = (*self.labels, UNKNOWN)

    def decide(self, features: Array, sighting: Sighting) -> LabelAnswer:
        """Name the room."""
        descriptors = self._whitening(cells_of(features[0], self._input))
        single = softmax(self._memory.evidence(descriptors) @ self._weights)
        stamp = sighting.frame.stamp
        smoothed = single if stamp is None else self._filter.update(single, stamp)
        return msgspec.structs.replace(self.frame_answer(smoothed), single=self.guess(single))

    def guess(self, probabilities: Array) -> Guess:
        """Pick the likeliest of the rooms and Unknown; an abstention names the likeliest room."""
        best = super().guess(probabilities)
        if best.label != UNKNOWN:
            return best
        if best.status == "known":
            return Guess("unknown", UNKNOWN, best.confidence)
        return super().guess(probabilities[:-1])

    def no_data(self) -> Answer:
        """Answer for a frame that lacks the task's input."""
        return msgspec.structs.replace(super().no_data(), single=Guess("no_data"))

    def reset(self) -> None:
        """Forget earlier frames."""
        self._filter = PlaceFilter()
