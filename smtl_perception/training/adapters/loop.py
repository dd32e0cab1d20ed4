"""The one training loop, which a recipe fills in, and which goes on after a kill."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from smtl_perception.arrays import Array
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged
from smtl_perception.training.adapters import devices
from smtl_perception.training.assignment import TrainingJob
from smtl_perception.training.features.parallel import usable_cores

_MOST_THREADS = 4
# How soon after the last checkpoint another is written: within an epoch, and at its end.
SAVE_AFTER_S = (60.0, 10.0)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingLoop:
    """What is trained, and how."""

    state: Sequence[Tensor]  # Every tensor that training changes.
    optimisers: Sequence[torch.optim.Optimizer]
    loss: Callable[[Array, int], Tensor]  # Of these samples, in this epoch.
    pace: Callable[[float], float]  # The share of the full rates, by the share of the steps that are done.
    epochs: int
    divisible: bool  # Whether the parts of a batch are independent, which batch statistics are not.
    largest_gradient: float | None = None


def run_loop(loop: TrainingLoop, job: TrainingJob, device: torch.device) -> None:
    """Train. Each step depends only on the seed and its number, so a resumed run gives the same bits."""
    members, per_epoch = job.training_set.learning, job.steps_per_epoch
    steps = loop.epochs * per_epoch
    rates = [group["lr"] for group in _groups(loop)]
    parameters = [x for group in _groups(loop) for x in group["params"]]
    scaler = torch.GradScaler(device.type, enabled=devices.compute_type(device) == torch.float16)
    checkpoint = Checkpoint(job, loop.state, [*loop.optimisers, scaler])
    done = checkpoint.restore()

    def gradients(samples: Array, epoch: int) -> tuple[Tensor, ...]:
        loss = loop.loss(samples, epoch)
        if not loss.isfinite():
            raise SmtlError("Training diverged. Lower --sgd-rate or --adam-rate.")
        return torch.autograd.grad(scaler.scale(loss), parameters)

    threads = min(usable_cores(), _MOST_THREADS) if loop.divisible and device.type == "cpu" else 1
    with _thread_pool(threads) as pool, torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for step in job.progress("Training", range(done, steps), steps - done):
            epoch, turn = divmod(step, per_epoch)
            order = np.random.default_rng([job.options.seed, epoch]).permutation(members)
            batch = np.array_split(order, per_epoch)[turn]
            shards = np.array_split(batch, min(threads, len(batch)))
            by_shard = pool.map(gradients, shards, [epoch] * threads)
            for parameter, *parts in zip(parameters, *by_shard, strict=True):
                gradient = parts[0] if threads == 1 else torch.stack(parts).mean(dim=0)
                parameter.grad = _laid_out_like(parameter, gradient)
            for group, rate in zip(_groups(loop), rates, strict=True):
                group["lr"] = rate * loop.pace((step + 0.5) / steps)
            _step(loop, scaler, parameters)
            checkpoint.offer(step + 1, ends_epoch=turn == per_epoch - 1)


def _groups(loop: TrainingLoop) -> list[dict[str, Any]]:
    """List the optimisers' groups as they are now: loading a state replaces them."""
    return [group for optimiser in loop.optimisers for group in optimiser.param_groups]


def _step(loop: TrainingLoop, scaler: torch.GradScaler, parameters: list[Tensor]) -> None:
    if loop.largest_gradient:
        for optimiser in loop.optimisers:
            scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(parameters, loop.largest_gradient)
    for optimiser in loop.optimisers:
        scaler.step(optimiser)
    scaler.update()


def _laid_out_like(parameter: Tensor, gradient: Tensor) -> Tensor:
    """Fused optimisers pair elements by their place in memory."""
    return (
        gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
    )


@contextmanager
def _thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Share the cores among the shards of a batch.

    Torch's own threads meet after every operator, and crawl as soon as another program wants a core.
    """
    before = torch.get_num_threads()
    each = max(1, min(before, usable_cores()) // count)
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(each,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(before)


class Checkpoint:
    """The state of one job's training, in the file that its options name."""

    def __init__(self, job: TrainingJob, tensors: Sequence[Tensor], stateful: Sequence[Any]) -> None:
        self._path, self._identity = job.options.checkpoint, job.identity
        self._tensors, self._stateful = tensors, stateful
        self._saved_s = time.monotonic()

    def restore(self) -> int:
        """Take up the saved state, if it is this job's, and return the steps that are done."""
        if self._path is None or not self._path.exists():
            return 0
        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise SmtlError(
                f"{self._path}: this checkpoint is damaged. Delete it to train afresh."
            ) from error
        if saved["identity"] != self._identity:
            _log.warning("%s is of other data or options, so training starts afresh.", self._path)
            return 0
        for tensor, value in zip(self._tensors, saved["tensors"], strict=True):
            tensor.detach().copy_(value)
        for holder, state in zip(self._stateful, saved["states"], strict=True):
            if state:
                holder.load_state_dict(state)
        _log.warning("Resuming after step %d, from %s.", saved["steps"], self._path)
        return int(saved["steps"])

    def offer(self, steps: int, *, ends_epoch: bool) -> None:
        """Save, if enough work is at stake."""
        if self._path and time.monotonic() - self._saved_s >= SAVE_AFTER_S[ends_epoch]:
            tensors, states = [x.detach() for x in self._tensors], [x.state_dict() for x in self._stateful]
            saved = {"identity": self._identity, "steps": steps, "tensors": tensors, "states": states}
            with staged(self._path, replace=True) as draft, draft.open("wb") as file:
                torch.save(saved, file)
            self._saved_s = time.monotonic()
