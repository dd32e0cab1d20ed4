"""What is this object?"""

from __future__ import annotations

from smtl_perception.arrays import Array
from smtl_perception.tasks.answers import ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.kinds.base import Classifier, Sighting
from smtl_perception.tasks.pack import Pack
from smtl_perception.tasks.steadying import Steadier


class Objects(Classifier):
    """A label for each box, steadied over the frames in which its object is tracked."""

    name = "objects"
    per_box = True

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._steadier = Steadier()

    def decide(self, features: Array, sighting: Sighting) -> ObjectsAnswer:
        """Name each box."""
        objects = []
        for box, extent, track, probabilities in zip(
            sighting.boxes, sighting.extents, sighting.tracks, self.probabilities(features), strict=True
        ):
            guess = self.guess(self._steadier.update(track, probabilities))
            position_m, size_m = extent or (None, None)
            number = track.id if track else None
            objects.append(
                ObjectAnswer(
                    box, guess.status, guess.label, guess.confidence, position_m, id=number, size_m=size_m
                )
            )
        return ObjectsAnswer(self.name, "known", objects)
