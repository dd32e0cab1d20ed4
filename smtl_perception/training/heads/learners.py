"""Which learner fits which kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.heads.classifier import ClassifierLearner
from smtl_perception.training.heads.rotation import RotationLearner
from smtl_perception.training.places.learner import PlaceLearner
from smtl_perception.training.training_set import Fitted, TrainingSet


class Learner(Protocol):
    """Made on the frozen backbone's features, and asked to fit after any adapter has changed them."""

    def fit(self) -> Fitted:
        """Return the kind's part of the pack."""


LEARNERS: dict[str, Callable[[TrainingSet, FeatureCache], Learner]] = {
    "objects": ClassifierLearner,
    "rotation": RotationLearner,
    "scene": ClassifierLearner,
    "place": PlaceLearner,
}
