"""Which learner fits which kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from smtl_perception.fitting.cache import Cache
from smtl_perception.fitting.classifier import ClassifierLearner
from smtl_perception.fitting.lesson import Fitted, Lesson
from smtl_perception.fitting.place import PlaceLearner
from smtl_perception.fitting.rotation import RotationLearner


class Learner(Protocol):
    """Made on the frozen backbone's features, and asked to fit after any adapter has changed them."""

    def fit(self) -> Fitted:
        """Return the kind's part of the pack."""


LEARNERS: dict[str, Callable[[Lesson, Cache], Learner]] = {
    "objects": ClassifierLearner,
    "rotation": RotationLearner,
    "scene": ClassifierLearner,
    "place": PlaceLearner,
}
