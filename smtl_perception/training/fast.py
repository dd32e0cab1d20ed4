"""The `fast` recipe. Torch is imported only if the method has an adapter."""

from __future__ import annotations

from smtl_perception.tasks.recipes import FastRecipe
from smtl_perception.training.assignment import Adapted, Trained, TrainingJob
from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.features.views import TrainingViews


def train_fast(job: TrainingJob, recipe: FastRecipe) -> Trained:
    """Cache the frozen stages, adapt the last one, and fit the head to what serving will see."""
    training_set, adapted = job.training_set, Adapted.frozen(job.training_set.input, job.trunk)
    view_count, epochs = recipe.effort(training_set.input, len(training_set.taught))
    epochs = (job.options.epochs or epochs) if job.method.adapts else 0
    views = TrainingViews(
        training_set.input, job.kind.per_box, view_count, recipe.augmentation, job.options.seed
    )
    cache = FeatureCache(training_set.samples, views, adapted.networks, job.progress)
    learner = job.learner(training_set, cache.features, cache.rotations)
    if epochs:
        from smtl_perception.training.adapters.fast import learn_adapters

        adapters = learn_adapters(job, cache, learner, epochs, job.options.adam_rate or recipe.adam_rate)
        adapted = job.deployed(adapters, lambda samples: cache.shared_outputs(samples, samples % 2))
        cache.refresh(adapted.networks)
    return Trained(adapted, learner.fit(), epochs)
