"""The training loop, on the cached outputs of the shared stages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from smtl_perception.arrays import Array, Tensors
from smtl_perception.errors import SmtlError
from smtl_perception.fitting.cache import Cache
from smtl_perception.fitting.lesson import Lesson
from smtl_perception.fitting.parallel import usable_cores
from smtl_perception.progress import Progress
from smtl_perception.tasks.methods.base import Method
from smtl_perception.training.model import AdaptedStream
from smtl_perception.training.objectives import Objective

_BATCH = 32
_MOST_LANES = 4
_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Schedule:
    """How long, how fast and where an adapter is trained."""

    epochs: int
    learning_rate: float
    seed: int
    device: str


def usable_device(name: str) -> str:
    """Resolve `auto`, and refuse a device that is not there."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError) as error:
        raise SmtlError(f"torch cannot use the device {name!r} here. Pass --device cpu.") from error
    return name


def has_bfloat16(device: str) -> bool:
    """Say whether the hardware computes in bfloat16. Where it is only emulated, fp32 is quicker."""
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and any(
        getattr(torch.cpu, probe)() for probe in ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    )


def learn_adapters(
    method: Method,
    backbone: Tensors,
    lesson: Lesson,
    cache: Cache,
    objective: Objective,
    schedule: Schedule,
    progress: Progress,
) -> list[Tensors]:
    """Return an adapter for each stream."""
    rng, device = np.random.default_rng(schedule.seed), schedule.device
    models = [
        AdaptedStream(stream, method, backbone, method.start_stages(stream.adapted, backbone, rng), device)
        for stream in lesson.input.streams
    ]
    parameters = [x for model in models for x in model.parameters.values()] + objective.parameters
    optimiser = torch.optim.Adam(parameters, schedule.learning_rate, fused=True)
    steps = schedule.epochs * -(-len(lesson.learning) // _BATCH)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP_SHARE * steps + 1), 1 - step / steps)
    )
    bfloat16 = has_bfloat16(device)

    def gradients(samples: Array, views: Array) -> tuple[Tensor, ...]:
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=bfloat16):
            features = _features(models, cache, samples, views, device)
        return torch.autograd.grad(objective.loss(features, samples, views), parameters)

    batches = _batches(lesson.learning, cache.features.shape[1], schedule.epochs, rng)
    lanes = min(usable_cores(), _MOST_LANES) if device == "cpu" else 1
    with _lanes(lanes) as pool, torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for batch in progress("Training the adapter", batches, steps):
            shards = [np.array_split(x, min(lanes, len(x))) for x in batch]
            for parameter, *parts in zip(parameters, *pool.map(gradients, *shards), strict=True):
                parameter.grad = torch.stack(parts).mean(dim=0)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True)
            optimiser.step()
            rates.step()
    return [model.adapter() for model in models]


@contextmanager
def _lanes(count: int) -> Iterator[ThreadPoolExecutor]:
    """Share the cores among shards of a batch.

    Torch's own threads meet after every operator, and crawl as soon as another program wants a core.
    """
    before, each = torch.get_num_threads(), max(1, usable_cores() // (2 * count))
    torch.set_num_threads(each)
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(each,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(before)


def _features(
    models: Sequence[AdaptedStream], cache: Cache, samples: Array, views: Array, device: str
) -> Tensor:
    rows = []
    for index, model in enumerate(models):
        shared = {stage: cache.reals(index, stage, (samples, views)) for stage in cache.activations[index]}
        rows.append(model.features({stage: torch.from_numpy(x).to(device) for stage, x in shared.items()}))
    return torch.cat(rows, dim=1)


def _batches(
    members: Array, views: int, epochs: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Yield shuffled batches in which each sample goes through its views in turn."""
    first_view = rng.integers(views, size=len(members))
    for epoch in range(epochs):
        for some in np.array_split(rng.permutation(len(members)), -(-len(members) // _BATCH)):
            yield members[some], (first_view[some] + epoch) % views
