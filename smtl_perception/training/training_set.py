"""The samples that a task is trained on, and the part that each plays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.datasets import Sample
from smtl_perception.datasets.splits import assign_folds
from smtl_perception.model import InputSpec


@dataclass(frozen=True)
class TrainingSet:
    """Samples, and the part that each plays.

    An adapter learns from `learning` only, so that `validation` can calibrate it. The head is then
    fitted on `taught`, which includes validation samples that were cut from the training part.
    """

    input: InputSpec
    samples: Sequence[Sample]
    labels: tuple[str, ...]
    truth: Array
    folds: Array
    learning: Array
    validation: Array
    taught: Array
    symmetries: tuple[Array, ...]

    @classmethod
    def of(
        cls,
        streams: InputSpec,
        training: Sequence[Sample],
        validation: Sequence[Sample],
        seed: int,
        *,
        cut: bool = True,
        by_group: bool = True,
    ) -> TrainingSet:
        """Number the samples, and cut a validation part if none is given. An untaught label comes last."""
        labels = tuple(sorted({sample.label for sample in training}))
        number = {label: index for index, label in enumerate(labels)}
        samples = [*training, *validation]
        truth = np.array([number.get(sample.label, len(labels)) for sample in samples])
        folds = assign_folds(training if by_group else [replace(s, group=None) for s in training], seed)
        taught = np.arange(len(training))
        held = np.arange(len(training), len(samples)) if validation else np.flatnonzero((folds == 0) & cut)
        given = {sample.label: sample.symmetry for sample in training}
        symmetries = tuple(s.rotations() if (s := given[label]) else np.eye(3)[None] for label in labels)
        return cls(
            streams, samples, labels, truth, folds, np.setdiff1d(taught, held), held, taught, symmetries
        )

    @property
    def other_drive(self) -> Array:
        """The validation samples that were not taught."""
        return np.setdiff1d(self.validation, self.taught)

    def nearest_equivalent(self, samples: Array, rotations: Array, guesses: Array) -> Array:
        """Replace each rotation by its equivalent under symmetry that is nearest to the guess."""
        nearest = rotations.copy()
        for label in np.unique(self.truth[samples]):
            turns, own = self.symmetries[label], self.truth[samples] == label
            if len(turns) > 1:
                offsets = rotations[own].swapaxes(-1, -2) @ guesses[own]
                best = np.tensordot(offsets, turns, ([-2, -1], [1, 2])).argmax(-1)
                nearest[own] = rotations[own] @ turns[best]
        return nearest


def even_shares(samples: Sequence[Sample], most: int) -> list[int]:
    """Thin the labels with the most samples evenly, and return the indices of the `most` that are left."""
    by_label = defaultdict(list)
    for index, sample in enumerate(samples):
        by_label[sample.label].append(index)
    chosen: list[int] = []
    for done, own in enumerate(sorted(by_label.values(), key=len)):
        share = min(len(own), (most - len(chosen)) // (len(by_label) - done))
        chosen += [own[(2 * step + 1) * len(own) // (2 * share)] for step in range(share)]
    return sorted(chosen)
