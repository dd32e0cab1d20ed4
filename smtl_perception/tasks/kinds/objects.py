"""What is this object?"""

from __future__ import annotations

from smtl_perception.arrays import Array
from smtl_perception.tasks.answers import ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.kinds.base import Classifier, Sighting


class Objects(Classifier):
    """A label for each box."""

    name = "objects"
    per_box = True

    def decide(self, features: Array, sighting: Sighting) -> ObjectsAnswer:
        """Name each box."""
        guesses = map(self.guess, self.probabilities(features))
        objects = [
            ObjectAnswer(box, guess.status, guess.label, guess.confidence, position_m)
            for box, guess, position_m in zip(sighting.boxes, guesses, sighting.positions_m, strict=True)
        ]
        return ObjectsAnswer(self.name, "known", objects)
