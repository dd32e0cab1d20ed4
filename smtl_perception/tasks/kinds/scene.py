"""What kind of room is this?"""

from __future__ import annotations

from smtl_perception.arrays import Array
from smtl_perception.tasks.answers import LabelAnswer
from smtl_perception.tasks.kinds.base import Classifier, Sighting


class Scene(Classifier):
    """A label for the frame."""

    name = "scene"

    def decide(self, features: Array, sighting: Sighting) -> LabelAnswer:
        """Name the frame."""
        return self.frame_answer(self.probabilities(features)[0])
