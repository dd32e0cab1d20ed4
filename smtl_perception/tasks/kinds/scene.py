"""What kind of room is this?"""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array
from smtl_perception.tasks.answers import LabelAnswer
from smtl_perception.tasks.kinds.base import Classifier, Sighting


class Scene(Classifier):
    """A label for the frame."""

    name = "scene"

    def decide(self, features: Array, sighting: Sighting) -> LabelAnswer:
        """Name the frame, and abstain if it shows nothing."""
        if self.is_blind(sighting):
            return replace(
                self.frame_answer(np.full(len(self.labels), 1 / len(self.labels))), status="abstain"
            )
        return self.frame_answer(self.probabilities(features)[0])
