"""Which room is this?"""

from __future__ import annotations

import msgspec
import numpy as np

from smtl_perception.arrays import Array, softmax
from smtl_perception.tasks.answers import UNKNOWN, Answer, Guess, LabelAnswer
from smtl_perception.tasks.kinds.base import Kind, Sighting
from smtl_perception.tasks.pack import Pack
from smtl_perception.tasks.place_filter import PlaceFilter, prior
from smtl_perception.tasks.place_memory import WEIGHTS, Describer, PlaceMemory, cells_of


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
        mean, night = pack.tensor("memory.mean", channels), pack.tensor("memory.night", channels + 1)
        self._describe = Describer(mean, projection, night)
        self._memory = PlaceMemory(keys, pack.tensor("memory.rooms", len(keys)), len(self.labels))
        self._weights = np.array([pack.header.calibration[key] for key in WEIGHTS])
        self._filter = PlaceFilter()
        self.labels = (*self.labels, UNKNOWN)

    def decide(self, features: Array, sighting: Sighting) -> LabelAnswer:
        """Name the room."""
        frame, cells = sighting.frame, cells_of(features[0], self._input)
        blank = self.is_blind(sighting)
        if blank:
            single = prior(len(self.labels))
        else:
            evidence = self._memory.evidence(self._describe(cells), self._describe.nightness(cells))
            single = softmax(evidence @ self._weights)
        smoothed = single if frame.stamp is None else self._filter.update(single, frame.stamp)
        steady, own = map(self._abstention if blank else self.guess, (smoothed, single))
        by_label = dict(zip(self.labels, smoothed.tolist(), strict=True))
        return LabelAnswer(self.name, steady.status, steady.label, steady.confidence, by_label, own)

    def guess(self, probabilities: Array) -> Guess:
        """Pick the likeliest of the rooms and Unknown; an abstention names the likeliest room."""
        best = super().guess(probabilities)
        if best.status == "abstain":
            return self._abstention(probabilities)
        return Guess("unknown", UNKNOWN, best.confidence) if best.label == UNKNOWN else best

    def no_data(self) -> Answer:
        """Answer for a frame that lacks the task's input."""
        return msgspec.structs.replace(super().no_data(), single=Guess("no_data"))

    def reset(self) -> None:
        """Forget earlier frames."""
        self._filter = PlaceFilter()

    def _abstention(self, probabilities: Array) -> Guess:
        return msgspec.structs.replace(super().guess(probabilities[:-1]), status="abstain")
