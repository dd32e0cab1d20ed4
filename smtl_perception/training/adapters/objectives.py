"""What the `fast` recipe trains an adapter for. Its heads are fitted anew afterwards."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import singledispatch

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array
from smtl_perception.errors import SmtlError
from smtl_perception.tasks.place.memory import cells_of, centred
from smtl_perception.training.heads.classifier import ClassifierLearner
from smtl_perception.training.heads.linear import Scaling
from smtl_perception.training.heads.rotation import RotationLearner
from smtl_perception.training.learner import Learner
from smtl_perception.training.places.learner import PlaceLearner

_SMOOTH_SHRINKAGE = 30.0
_ROTATION_WEIGHT = 4.0
_SIMILARITY_GAIN = 20.0


class Objective(ABC):
    """A loss on features, and what it trains beside the adapter."""

    parameters: Sequence[Tensor] = ()

    @abstractmethod
    def loss(self, features: Tensor, samples: Array, views: Array) -> Tensor:
        """Return the mean loss of these views of these samples."""


class ClassificationObjective(Objective):
    """Cross-entropy under a fixed head. On small data, a head that learns too lets the features overfit."""

    def __init__(self, learner: ClassifierLearner, device: torch.device) -> None:
        head, _ = learner.draft()
        self._weight, self._bias, self._truth = (
            torch.tensor(x, device=device) for x in (head.weight, head.bias, learner.training_set.truth)
        )

    def loss(self, features: Tensor, samples: Array, views: Array) -> Tensor:
        """Return the mean loss of these views of these samples."""
        return functional.cross_entropy(features @ self._weight + self._bias, self._truth[samples])


class RotationObjective(ClassificationObjective):
    """Adds the distance of the true label's regressed matrix from the true rotation."""

    def __init__(self, learner: RotationLearner, device: torch.device) -> None:
        super().__init__(learner, device)
        scaling = Scaling.of(learner.features, learner.training_set.input)
        # Regressors that start too smooth to fit leave the work to the adapter.
        (heads,) = learner.regressors(learner.training_set.learning, (_SMOOTH_SHRINKAGE,))
        weight = np.stack([head.weight / scaling.gain[:, None] for head in heads])
        bias = np.stack([head(scaling.mean) for head in heads])
        self._mean, self._gain, self._rotation_weight, self._rotation_bias = (
            torch.tensor(x, device=device) for x in (scaling.mean, scaling.gain, weight, bias)
        )
        self._learner = learner
        self.parameters = [self._rotation_weight.requires_grad_()]

    def loss(self, features: Tensor, samples: Array, views: Array) -> Tensor:
        """Return the mean loss of these views of these samples."""
        every_label = ((features - self._mean) * self._gain) @ self._rotation_weight + self._rotation_bias[
            :, None
        ]
        found = every_label[self._truth[samples], np.arange(len(samples))]
        true = self._learner.rotations[samples, views]
        guesses = found.detach().cpu().numpy().reshape(-1, 3, 3)
        wanted = found.new_tensor(self._learner.training_set.nearest_equivalent(samples, true, guesses))
        distance: Tensor = (found - wanted.flatten(1)).norm(dim=1).mean()
        return super().loss(features, samples, views) + _ROTATION_WEIGHT * distance


class PlaceObjective(Objective):
    """Makes a changed view match the taught frames of its own room better than those of other rooms."""

    def __init__(self, learner: PlaceLearner, device: torch.device) -> None:
        self._learner, descriptors, streams = learner, learner.fit_descriptors(), learner.training_set.input
        self._layout, self._mean, self._projection = (
            torch.tensor(x, device=device)
            for x in (cells_of(np.arange(streams.length), streams), descriptors.mean, descriptors.projection)
        )

    def loss(self, features: Tensor, samples: Array, views: Array) -> Tensor:
        """Return the mean loss of these views of these samples."""
        taught = self._describe(features.new_tensor(self._learner.features[samples, 0]))
        similarity = torch.einsum("aid,bjd->abij", self._describe(features), taught).amax(dim=3).mean(dim=2)
        rooms = self._learner.training_set.truth[samples]
        same_room = features.new_tensor(rooms[:, None] == rooms)
        return -((_SIMILARITY_GAIN * similarity).softmax(dim=1) * same_room).sum(dim=1).log().mean()

    def _describe(self, features: Tensor) -> Tensor:
        return functional.normalize(
            (centred(features[:, self._layout]) - self._mean) @ self._projection, dim=2
        )


@singledispatch
def objective_for(learner: Learner, device: torch.device) -> Objective:
    """Return the loss that belongs to a learner's class. It is kept apart only because it needs torch."""
    raise SmtlError(f"{type(learner).__name__} cannot train an adapter. Pass --method head.")


objective_for.register(ClassifierLearner, ClassificationObjective)
objective_for.register(RotationLearner, RotationObjective)
objective_for.register(PlaceLearner, PlaceObjective)
