"""What a learner is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smtl_perception.arrays import Array, Tensors
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import deal_folds
from smtl_perception.tasks.streams import Input


@dataclass(frozen=True)
class Lesson:
    """Samples, and the part that each plays.

    An adapter learns from `learning` only, so that `validation` can calibrate it. The head is then
    fitted on `taught`, which includes validation samples that were cut from the training part.
    """

    input: Input
    samples: Sequence[Sample]
    labels: tuple[str, ...]
    truth: Array
    folds: Array
    learning: Array
    validation: Array
    taught: Array

    @classmethod
    def of(
        cls, streams: Input, training: Sequence[Sample], validation: Sequence[Sample], seed: int
    ) -> Lesson:
        """Number the samples, and cut a validation part if none is given. An untaught label comes last."""
        labels = tuple(sorted({sample.label for sample in training}))
        number = {label: index for index, label in enumerate(labels)}
        samples = [*training, *validation]
        truth = np.array([number.get(sample.label, len(labels)) for sample in samples])
        folds, taught = deal_folds(training, seed), np.arange(len(training))
        held = np.arange(len(training), len(samples)) if validation else np.flatnonzero(folds == 0)
        return cls(streams, samples, labels, truth, folds, np.setdiff1d(taught, held), held, taught)


@dataclass(frozen=True)
class Fitted:
    """A kind's part of a pack."""

    tensors: Tensors
    validation_accuracy: float | None
    calibration: dict[str, float]
