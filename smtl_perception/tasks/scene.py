"""What kind of room is this?"""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array
from smtl_perception.tasks.answers import LabelAnswer
from smtl_perception.tasks.base import Kind, LinearHead, Observation, Rule


class SceneRule(Rule[LinearHead]):
    """A label for the frame."""

    def decide(self, features: Array, observation: Observation) -> LabelAnswer:
        """Name the frame, and abstain if it shows nothing."""
        if self._is_blank(observation.frame):
            uniform = np.full(len(self.labels), 1 / len(self.labels))
            return self._frame_answer(replace(self.guess(uniform), status="abstain"), uniform)
        (probabilities,) = self.head.probabilities(features)
        return self._frame_answer(self.guess(probabilities), probabilities)


SCENE = Kind("scene", LinearHead, SceneRule)
