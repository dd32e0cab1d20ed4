"""The `fast` recipe. Torch is imported only if the method has an adapter."""

from __future__ import annotations

from smtl_perception.training.assignment import Trained, TrainingJob
from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.features.views import TrainingViews
from smtl_perception.training.heads.learners import LEARNERS
from smtl_perception.training.recipes import FastRecipe


def train_fast(job: TrainingJob, recipe: FastRecipe) -> Trained:
    """Cache the frozen stages, adapt the last one, and fit the head to what serving will see."""
    lesson, adapted = job.lesson, job.frozen()
    view_count, epochs = recipe.effort(lesson.input, len(lesson.taught))
    epochs = (job.options.epochs or epochs) if job.method.adapts else 0
    views = TrainingViews(lesson.input, job.kind.per_box, view_count, recipe.augmentation, job.options.seed)
    cache = FeatureCache(lesson.samples, views, adapted.networks, job.progress)
    learner = LEARNERS[job.kind.name](lesson, cache)
    if epochs:
        from smtl_perception.training.adapters.fast import learn_adapters

        adapters = learn_adapters(job, cache, learner, epochs, job.options.adam_rate or recipe.adam_rate)
        adapted = job.deployed(adapters, lambda samples: cache.shared_outputs(samples, samples % 2))
        cache.refresh(adapted.networks)
    return Trained(adapted, learner.fit(), epochs)
