"""The one training loop, which a recipe fills in, and which goes on after a kill."""

from __future__ import annotations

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
from smtl_perception.fitting.parallel import usable_cores
from smtl_perception.outputs import staged
from smtl_perception.training import devices
from smtl_perception.training.assignment import Assignment

_MOST_LANES = 4
# How soon after the last checkpoint another is written: within an epoch, and at its end.
SAVE_AFTER_S = (60.0, 10.0)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    """What is trained, and how."""

    state: Sequence[Tensor]  # Every tensor that training changes.
    optimisers: Sequence[torch.optim.Optimizer]
    loss: Callable[[Array, int], Tensor]  # Of these samples, in this epoch.
    pace: Callable[[float], float]  # The share of the full rates, by the share of the steps that are done.
    epochs: int
    divisible: bool  # Whether the parts of a batch are independent, which batch statistics are not.
    largest_gradient: float | None = None


def run_course(course: Course, job: Assignment, device: torch.device) -> None:
    """Train. Each step depends only on the seed and its number, so a resumed run gives the same bits."""
    members, per_epoch = job.lesson.learning, job.steps_per_epoch
    steps = course.epochs * per_epoch
    groups = [(group, group["lr"]) for optimiser in course.optimisers for group in optimiser.param_groups]
    parameters = [x for group, _ in groups for x in group["params"]]
    scaler = torch.GradScaler(device.type, enabled=devices.compute_type(device) == torch.float16)
    checkpoint = _Checkpoint(job, course.state, [*course.optimisers, scaler])
    done = checkpoint.restore()
    # Loading an optimiser's state replaces its groups.
    groups = list(
        zip((g for o in course.optimisers for g in o.param_groups), (r for _, r in groups), strict=True)
    )

    def gradients(samples: Array, epoch: int) -> tuple[Tensor, ...]:
        loss = course.loss(samples, epoch)
        if not loss.isfinite():
            raise SmtlError("Training diverged. Lower --sgd-rate or --adam-rate.")
        return torch.autograd.grad(scaler.scale(loss), parameters)

    lanes = min(usable_cores(), _MOST_LANES) if course.divisible and device.type == "cpu" else 1
    with _lanes(lanes) as pool, torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for step in job.progress("Training", range(done, steps), steps - done):
            epoch, turn = divmod(step, per_epoch)
            order = np.random.default_rng([job.options.seed, epoch]).permutation(members)
            batch = np.array_split(order, per_epoch)[turn]
            shards = np.array_split(batch, min(lanes, len(batch)))
            for parameter, *parts in zip(
                parameters, *pool.map(gradients, shards, [epoch] * lanes), strict=True
            ):
                parameter.grad = _laid_out_like(
                    parameter, parts[0] if lanes == 1 else torch.stack(parts).mean(dim=0)
                )
            for group, rate in groups:
                group["lr"] = rate * course.pace((step + 0.5) / steps)
            _step(course, scaler, parameters)
            checkpoint.offer(step + 1, ends_epoch=turn == per_epoch - 1)


def _step(course: Course, scaler: torch.GradScaler, parameters: list[Tensor]) -> None:
    if course.largest_gradient:
        for optimiser in course.optimisers:
            scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(parameters, course.largest_gradient)
    for optimiser in course.optimisers:
        scaler.step(optimiser)
    scaler.update()


def _laid_out_like(parameter: Tensor, gradient: Tensor) -> Tensor:
    """Fused optimisers pair elements by their place in memory."""
    return (
        gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
    )


class _Checkpoint:
    """The state of one assignment's training, in the file that its options name."""

    def __init__(self, job: Assignment, tensors: Sequence[Tensor], stateful: Sequence[Any]) -> None:
        self._path, self._identity = job.options.checkpoint, job.identity
        self._tensors, self._stateful = tensors, stateful
        self._saved_s = time.monotonic()

    def restore(self) -> int:
        """Take up the saved state, if it is this assignment's, and return the steps that are done."""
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
            with staged(self._path, replace=True) as draft, draft.open("wb") as file:
                torch.save(
                    {"identity": self._identity, "steps": steps, "tensors": tensors, "states": states}, file
                )
            self._saved_s = time.monotonic()


@contextmanager
def _lanes(count: int) -> Iterator[ThreadPoolExecutor]:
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
