"""From labelled data to a pack. Torch is imported only for an adapter or for the paper recipe."""

import importlib.util
import logging
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from smtl_perception.datasets import Sample
from smtl_perception.datasets.needs import require
from smtl_perception.errors import SmtlError
from smtl_perception.model import InputSpec, Pack
from smtl_perception.model.methods import method_named
from smtl_perception.progress import Progress, silently
from smtl_perception.runtime import Trunk, load_backbone
from smtl_perception.tasks import kind_named
from smtl_perception.tasks.recipes import FastRecipe
from smtl_perception.training.assignment import Adapted, Trained, TrainingJob, headless_pack, with_head
from smtl_perception.training.heads.classifier import FEW_SAMPLES
from smtl_perception.training.learners import learner_for
from smtl_perception.training.options import Options, select_samples
from smtl_perception.training.training_set import TrainingSet, even_shares

_log = logging.getLogger(__name__)


def train(kind: str, data: Path, options: Options, progress: Progress = silently) -> Pack:
    """Train one task. The same data, options and machine give the same bytes."""
    entry = kind_named(kind)
    recipe, learner = entry.recipe(options.recipe), learner_for(entry)
    method, is_fast = method_named(options.method or recipe.method), isinstance(recipe, FastRecipe)
    if method.adapts or not is_fast:
        _require_torch(options.device)
    training, validation = select_samples(kind, data, options)
    input_name = options.input or ("rgbd" if any(sample.depth for sample in training) else "rgb")
    streams = recipe.input(input_name, options.size, adapts=method.adapts)
    require([*training, *validation], kind, input_name)
    taught = [training[index] for index in even_shares(training, learner.most_samples or len(training))]
    # The paper learns from its whole training part, but a memory cannot do without calibration.
    training_set = TrainingSet.of(streams, taught, validation, options.seed, cut=is_fast or learner.is_memory)
    needs_validation = is_fast and (method.adapts or not learner.is_memory)
    if needs_validation and not len(training_set.validation):
        training_set = _split_within_groups(streams, taught, options.seed)
    if not learner.is_memory:
        _point_out_weak_labels(data, training)
    fingerprints = [sample.fingerprint() for sample in training]
    trunk = Trunk(load_backbone())
    job = TrainingJob(entry, learner, method, training_set, np.array(fingerprints), options, trunk, progress)
    if isinstance(recipe, FastRecipe):
        trained = _train_fast(job, recipe)
    else:
        from smtl_perception.training.adapters.paper import train_paper

        trained = train_paper(job, recipe)
    base = headless_pack(kind, method.name, streams, trained.adapted, options, trained.epochs)
    return with_head(base, trained.fitted, training_set, data.resolve().name, fingerprints)


def _train_fast(job: TrainingJob, recipe: FastRecipe) -> Trained:
    """Cache the frozen stages, adapt the last one, and fit the head to what serving will see."""
    training_set, adapted = job.training_set, Adapted.frozen(job.training_set.input, job.trunk)
    view_count, epochs = recipe.effort(training_set.input, len(training_set.taught))
    epochs = (job.options.epochs or epochs) if job.method.adapts else 0
    cache = job.cache_features(adapted, view_count, training_set.samples)
    learner = job.learner(training_set, cache.features, cache.rotations)
    if epochs:
        from smtl_perception.training.adapters.fast import learn_adapters

        adapters = learn_adapters(job, cache, learner, epochs, job.options.adam_rate or recipe.adam_rate)
        adapted = job.deployed(adapters, lambda samples: cache.shared_outputs(samples, samples % 2))
        cache.refresh(adapted.networks)
    return Trained(adapted, learner.fit(), epochs)


def _split_within_groups(streams: InputSpec, samples: Sequence[Sample], seed: int) -> TrainingSet:
    training_set = TrainingSet.of(streams, samples, (), seed, by_group=False)
    if not len(training_set.validation):
        raise SmtlError(
            "Nothing can be held out for validation, as each label has only one sample. "
            "Add more, or pass --validation."
        )
    _log.warning(
        "Each label has only one group, so validation shares its groups and flatters the pack. "
        "Add a second group of each, or pass --validation."
    )
    return training_set


def _point_out_weak_labels(data: Path, training: Sequence[Sample]) -> None:
    counts = Counter(sample.label for sample in training)
    if len(counts) == 1:
        _log.warning("%s has one label, so every box will be called %r, whatever it holds.", data, *counts)
    elif few := sorted(label for label, count in counts.items() if count < FEW_SAMPLES):
        message = "%s: a label with under %d samples is learned roughly. Add more of: %s."
        _log.warning(message, data, FEW_SAMPLES, ", ".join(few))


def _require_torch(device: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise SmtlError(
            f"Adapters and the paper recipe need torch, which {sys.executable} lacks. "
            f"Run `{sys.executable} -m pip install torch`, or pass --method head."
        )
    from smtl_perception.training.adapters.devices import usable_device

    usable_device(device)
