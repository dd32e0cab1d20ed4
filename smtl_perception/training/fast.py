"""The `fast` recipe. Torch is imported only if the method has an adapter."""

from __future__ import annotations

from smtl_perception.fitting.cache import Cache
from smtl_perception.fitting.learners import LEARNERS
from smtl_perception.fitting.recipes import FastRecipe
from smtl_perception.fitting.views import Views
from smtl_perception.training.assignment import Assignment, Trained


def train_fast(job: Assignment, recipe: FastRecipe) -> Trained:
    """Cache the frozen stages, adapt the last one, and fit the head to what serving will see."""
    lesson, adapted = job.lesson, job.frozen()
    view_count, epochs = recipe.effort(lesson.input, len(lesson.taught))
    epochs = (job.options.epochs or epochs) if job.method.adapts else 0
    views = Views(lesson.input, job.kind.per_box, view_count, recipe.augmentation, job.options.seed)
    cache = Cache(lesson.samples, views, adapted.chains, job.progress)
    learner = LEARNERS[job.kind.name](lesson, cache)
    if epochs:
        from smtl_perception.training.fast_adapters import learn_adapters

        adapters = learn_adapters(job, cache, learner, epochs, job.options.adam_rate or recipe.adam_rate)
        adapted = job.deployed(adapters, lambda samples: cache.shared_outputs(samples, samples % 2))
        cache.refresh(adapted.chains)
    return Trained(adapted, learner.fit(), epochs)
