"""What kind of room is this?"""

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array
from smtl_perception.model import Tap
from smtl_perception.tasks.answers import LabelAnswer
from smtl_perception.tasks.augmentation import Augmentation
from smtl_perception.tasks.base import Kind, LinearHead, Observation, Rule
from smtl_perception.tasks.recipes import FastRecipe, PaperRecipe, frame_input, paper_input


class SceneRule(Rule[LinearHead]):
    """A label for the frame."""

    def decide(self, features: Array, observation: Observation) -> LabelAnswer:
        """Name the frame, and abstain if it shows nothing."""
        if self._is_blank(observation.frame):
            uniform = np.full(len(self.labels), 1 / len(self.labels))
            return self._frame_answer(replace(self.guess(uniform), status="abstain"), uniform)
        (probabilities,) = self.head.probabilities(features)
        return self._frame_answer(self.guess(probabilities), probabilities)


SCENE = Kind(
    "scene",
    LinearHead,
    SceneRule,
    fast=FastRecipe(
        method="lora",
        streams=frame_input([Tap("layer3"), Tap("layer4", 1, 2)], [Tap("layer3")]),
        augmentation=(Augmentation(zoom=(0.75, 1.0), roll_deg=3, mirror=True, light=0.2),),
        views=6,
        epochs=6,
        adam_rate=1e-3,
    ),
    paper=PaperRecipe("bat", paper_input(), epochs=30, adam_rate=1e-4, random_crop=True, mirror=True),
)
