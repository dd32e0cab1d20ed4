"""From labelled data to a pack. Torch is imported only if the method has an adapter."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path

import numpy as np

from smtl_perception.arrays import Tensors
from smtl_perception.datasets.needs import require
from smtl_perception.errors import SmtlError
from smtl_perception.fitting.cache import Cache, Views
from smtl_perception.fitting.learners import LEARNERS
from smtl_perception.fitting.lesson import Lesson
from smtl_perception.fitting.recipes import recipe_named
from smtl_perception.progress import Progress, silently
from smtl_perception.runtime.backbone import SHA256, load_backbone
from smtl_perception.runtime.lanes import one_thread_libraries
from smtl_perception.runtime.network import measure_ranges
from smtl_perception.runtime.trunk import RANGES_VERSION, Trunk
from smtl_perception.tasks.kinds import kind_named
from smtl_perception.tasks.methods import method_named
from smtl_perception.tasks.methods.base import Method
from smtl_perception.tasks.pack import SEEN, Header, Pack, Training, adapter_prefix
from smtl_perception.training.options import Options, select_samples

_RANGE_SAMPLES = 64

_Ranges = dict[str, dict[str, tuple[float, float]]]


@one_thread_libraries()
def train(kind: str, data: Path, options: Options, progress: Progress = silently) -> Pack:
    """Train one task. The same data, options and machine give the same bytes."""
    per_box, recipe = kind_named(kind).per_box, recipe_named(options.recipe, kind)
    method = method_named(options.method or recipe.method)
    training, validation = select_samples(kind, data, options)
    input_name = options.input or ("rgbd" if any(sample.depth for sample in training) else "rgb")
    streams = recipe.input(input_name, options.size, adapts=method.adapts)
    require([*training, *validation], kind, input_name)
    lesson = Lesson.of(streams, training, validation, options.seed)
    if not len(lesson.validation) and (method.adapts or kind != "place"):
        raise SmtlError(
            f"{data}: nothing can be held out for validation, as each label has only one sample or group. "
            "Add more, or pass --validation."
        )
    device = _torch_device(method, options.device) if method.adapts else "cpu"
    view_count, epochs = recipe.effort(streams, len(training))
    epochs = (options.epochs or epochs) if method.adapts else 0

    trunk = Trunk(load_backbone())
    views = Views(streams, per_box, view_count, recipe.augmentation, options.seed)
    cache = Cache(lesson.samples, views, trunk, progress)
    learner = LEARNERS[kind](lesson, cache)
    tensors: Tensors = {SEEN: np.unique([sample.fingerprint() for sample in training])}
    ranges: _Ranges = {stream.encoding: {} for stream in streams.streams}
    if method.adapts:
        from smtl_perception.training.adapters import Schedule, learn_adapters
        from smtl_perception.training.objectives import OBJECTIVES

        schedule = Schedule(epochs, recipe.learning_rate, options.seed, device)
        objective = OBJECTIVES[kind](learner, device)
        adapters = learn_adapters(method, trunk.backbone, lesson, cache, objective, schedule, progress)
        ranges = _deploy(method, adapters, trunk, cache)
        for stream, adapter in zip(streams.streams, adapters, strict=True):
            tensors |= {adapter_prefix(stream) + name: x for name, x in adapter.items()}
    fitted = learner.fit()

    record = Training(
        data=data.resolve().name,
        recipe=options.recipe,
        seed=options.seed,
        epochs=epochs,
        samples=len(training),
        validation_samples=len(lesson.validation),
        validation_accuracy=fitted.validation_accuracy,
    )
    header = Header(
        kind=kind,
        method=method.name,
        labels=lesson.labels,
        input=streams,
        backbone_sha256=SHA256,
        shared_ranges_version=RANGES_VERSION,
        ranges=ranges,
        calibration=fitted.calibration,
        training=record,
    )
    return Pack(header, tensors | fitted.tensors)


def _torch_device(method: Method, name: str) -> str:
    if importlib.util.find_spec("torch") is None:
        raise SmtlError(
            f"The method {method.name} needs torch, which {sys.executable} lacks. "
            'Run `pip install ".[train]"` in the project\'s folder, or pass --method head.'
        )
    from smtl_perception.training.adapters import usable_device

    return usable_device(name)


def _deploy(method: Method, adapters: list[Tensors], trunk: Trunk, cache: Cache) -> _Ranges:
    """Find the adapted stages' int8 ranges, and put the features that serving will see into the cache."""
    ranges: _Ranges = {}
    chains = []
    spread = np.unique(np.linspace(0, len(cache.features) - 1, _RANGE_SAMPLES, dtype=int))
    for index, (frozen, adapter) in enumerate(zip(cache.chains, adapters, strict=True)):
        stream = frozen.stream
        batches = (cache.reals(index, stream.shared[-1], np.s_[sample, :2]) for sample in spread)
        folded = method.fold(stream.adapted, trunk.backbone | adapter)
        ranges[stream.encoding] = measure_ranges(stream.adapted, folded, batches)
        chains.append(trunk.adapted(stream, method, adapter, ranges[stream.encoding]))
    cache.refresh(chains)
    return ranges
