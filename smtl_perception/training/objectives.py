"""What an adapter is trained for. Each objective starts from the head that fits the frozen backbone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array
from smtl_perception.fitting.classifier import ClassifierLearner
from smtl_perception.fitting.place import PlaceLearner
from smtl_perception.fitting.rotation import RotationLearner
from smtl_perception.tasks.place_memory import cells_of

_ROTATION_WEIGHT = 4.0
_LIKENESS_GAIN = 20.0


class Objective(Protocol):
    """A loss on a batch's features."""

    def __call__(self, features: Tensor, samples: Array, views: Array) -> Tensor:
        """Return the mean loss of these views of these samples."""


def naming(learner: ClassifierLearner) -> Objective:
    """Cross-entropy under the fixed head, so that the features move towards it and not it towards them."""
    head, _ = learner.draft()

    def loss(features: Tensor, samples: Array, views: Array) -> Tensor:  # noqa: ARG001
        logits = features @ features.new_tensor(head.weight) + features.new_tensor(head.bias)
        return functional.cross_entropy(logits, torch.tensor(learner.lesson.truth[samples], device=features.device))

    return loss


def turning(learner: RotationLearner) -> Objective:
    """Naming, and the distance of the true label's regressor from the true rotation matrix."""
    name = naming(learner)
    heads = learner.regressors(learner.lesson.learning)[0]
    weight, bias = np.stack([head.weight for head in heads]), np.stack([head.bias for head in heads])

    def loss(features: Tensor, samples: Array, views: Array) -> Tensor:
        labels = learner.lesson.truth[samples]
        found = (features[:, None] @ features.new_tensor(weight[labels]))[:, 0] + features.new_tensor(bias[labels])
        wanted = features.new_tensor(learner.cache.rotations[samples, views]).flatten(1)
        distance: Tensor = (found - wanted).norm(dim=1).mean()
        return name(features, samples, views) + _ROTATION_WEIGHT * distance

    return loss


def placing(learner: PlaceLearner) -> Objective:
    """Make a changed view match the frozen features of its own room better than those of the batch's others."""
    whitening, lesson = learner.whitening(), learner.lesson
    layout = cells_of(np.arange(lesson.input.length), lesson.input)

    def describe(features: Tensor) -> Tensor:
        cells = features[:, torch.tensor(layout)] - features.new_tensor(whitening.mean)
        return functional.normalize(cells @ features.new_tensor(whitening.projection), dim=2)

    def loss(features: Tensor, samples: Array, views: Array) -> Tensor:  # noqa: ARG001
        taught = describe(features.new_tensor(learner.cache.features[samples, 0]))
        likeness = torch.einsum("aid,bjd->abij", describe(features), taught).amax(dim=3).mean(dim=2)
        rooms = lesson.truth[samples]
        same_room = features.new_tensor(rooms[:, None] == rooms)
        return -((_LIKENESS_GAIN * likeness).softmax(dim=1) * same_room).sum(dim=1).log().mean()

    return loss


OBJECTIVES: dict[str, Callable[[Any], Objective]] = {
    "objects": naming,
    "rotation": turning,
    "scene": naming,
    "place": placing,
}
