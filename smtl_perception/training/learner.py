"""What every learner is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from smtl_perception.arrays import Array, Tensors
from smtl_perception.tasks.base import Head
from smtl_perception.training.features.disk import Rows
from smtl_perception.training.training_set import TrainingSet


@dataclass(frozen=True)
class Fitted:
    """A head as a pack holds it."""

    tensors: Tensors
    validation_accuracy: float | None
    calibration: dict[str, float]


class Learner(ABC):
    """Fits one class of head to the features, and the true rotations, of each sample's views.

    It is made on the frozen backbone's features. An adapter may change them before `fit` is called.
    """

    head: ClassVar[type[Head]]
    # Whether the head is a memory of the samples. Such a head is calibrated by hiding some of them from it,
    # so it needs validation samples only after an adapter, and gradient descent cannot train it.
    is_memory: ClassVar[bool] = False
    most_samples: ClassVar[int | None] = None

    def __init__(self, training_set: TrainingSet, features: Rows, rotations: Array) -> None:
        self.training_set, self.features, self.rotations = training_set, features, rotations

    @abstractmethod
    def fit(self) -> Fitted:
        """Fit the head to the features as they are now."""
