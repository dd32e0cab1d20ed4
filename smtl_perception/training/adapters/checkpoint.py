"""Saving the state of training, to go on from after a kill."""

import logging
import pickle
import time
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged
from smtl_perception.training.assignment import TrainingJob

# How soon after the last checkpoint another is written: within an epoch, and at its end.
SAVE_AFTER_S = (60.0, 10.0)
_log = logging.getLogger(__name__)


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
