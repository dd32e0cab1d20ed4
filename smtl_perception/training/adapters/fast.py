"""Training the `fast` recipe's adapters on the shared stages' cached outputs. Heads are fitted afterwards."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array, Tensors
from smtl_perception.errors import SmtlError
from smtl_perception.tasks.place.memory import cells_of, centred
from smtl_perception.training.adapters.devices import usable_device
from smtl_perception.training.adapters.loop import TrainingLoop, run_loop
from smtl_perception.training.adapters.model import AdaptedStream
from smtl_perception.training.assignment import TrainingJob
from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.heads.classifier import ClassifierLearner
from smtl_perception.training.heads.linear import Scaling
from smtl_perception.training.heads.rotation import RotationLearner
from smtl_perception.training.learner import Learner
from smtl_perception.training.places.learner import PlaceLearner

_WARM_UP_SHARE = 0.1
_SMOOTH_SHRINKAGE = 30.0
_ROTATION_WEIGHT = 4.0
_SIMILARITY_GAIN = 20.0


def learn_adapters(
    job: TrainingJob, cache: FeatureCache, learner: Learner, epochs: int, rate: float
) -> list[Tensors]:
    """Return an adapter for each stream."""
    device, rng = usable_device(job.options.device), np.random.default_rng(job.options.seed)
    method, backbone, streams = job.method, job.trunk.weights_in_memory, job.training_set.input
    models = [
        AdaptedStream(stream, method, backbone, method.start_stages(stream.adapted, backbone, rng), device)
        for stream in streams.streams
    ]
    objective = objective_for(learner, device)
    view_count = cache.features.shape[1]
    first_views = rng.integers(view_count, size=len(cache.features))

    def loss(samples: Array, epoch: int) -> Tensor:
        views = (first_views[samples] + epoch) % view_count
        features = torch.from_numpy(cache.features[samples, views]).to(device)
        shared = cache.shared_outputs(samples, views)
        for model, inputs, spans in zip(models, shared, streams.spans, strict=True):
            for tap, adapted in model.features(inputs).items():
                features[:, spans[tap]] = adapted
        return objective.loss(features, samples, views)

    named = [item for model in models for item in model.parameters.items()]
    norms = [x for name, x in named if x.ndim == 1 and name.endswith((".weight", ".bias"))]
    own = [x for _, x in named if not any(x is norm for norm in norms)]
    groups: list[dict[str, Any]] = [
        {"params": [*norms, *objective.parameters]},
        {"params": own, "lr": rate * method.pace},
    ]
    loop = TrainingLoop(
        state=[*(x for _, x in named), *objective.parameters],
        optimisers=[torch.optim.Adam(groups, rate, fused=True)],
        loss=loss,
        pace=lambda done: min(done / _WARM_UP_SHARE, 1 - done),
        epochs=epochs,
        divisible=True,
        largest_gradient=1.0,
    )
    run_loop(loop, job, device)
    return [model.adapter() for model in models]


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
        scaled = (features - self._mean) * self._gain
        every_label = scaled @ self._rotation_weight + self._rotation_bias[:, None]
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
