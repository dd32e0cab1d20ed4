"""Training the `fast` recipe's adapters, on the cached outputs of the shared stages."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from smtl_perception.arrays import Array, Tensors
from smtl_perception.training.adapters.devices import usable_device
from smtl_perception.training.adapters.loop import TrainingLoop, run_loop
from smtl_perception.training.adapters.model import AdaptedStream
from smtl_perception.training.adapters.objectives import objective_for
from smtl_perception.training.assignment import TrainingJob
from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.learner import Learner

_WARM_UP_SHARE = 0.1


def learn_adapters(
    job: TrainingJob, cache: FeatureCache, learner: Learner, epochs: int, rate: float
) -> list[Tensors]:
    """Return an adapter for each stream."""
    device, rng = usable_device(job.options.device), np.random.default_rng(job.options.seed)
    method, backbone, streams = job.method, job.trunk.backbone, job.training_set.input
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
