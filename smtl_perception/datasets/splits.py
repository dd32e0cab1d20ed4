"""Cutting data into parts that do not leak into each other."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.datasets.sample import Sample
from smtl_perception.errors import SmtlError

FOLDS = 6
_BLOCK_FRAMES = 10


def chosen_split(path: Path, split: str | None, choices: Sequence[str] = ()) -> str:
    """Check a choice among a layout's official splits, whose first is the default."""
    if split is None:
        return choices[0] if choices else ""
    if split not in choices:
        fix = f"Give one of: {', '.join(choices)}" if choices else "It offers no choice, so leave that out"
        raise SmtlError(f"{path}: the data has no split {split!r}. {fix}.")
    return split


def part_of(samples: Sequence[Sample], split: str) -> list[Sample]:
    """Return one part of the data. Data with no split is all training part and all test part."""
    if any(sample.split for sample in samples):
        return [sample for sample in samples if sample.split == split]
    return [] if split == "validation" else list(samples)


def scored_part(path: Path, samples: Sequence[Sample]) -> list[Sample]:
    """Return the test part, which must not be empty."""
    if not (part := part_of(samples, "test")):
        raise SmtlError(f"{path}: no sample has the split 'test'. Mark some, or give data with no split.")
    return part


def assign_folds(samples: Sequence[Sample], seed: int) -> Array:
    """Assign whole groups, or else contiguous blocks, to folds that get similar shares of each label.

    A sample gets -1, and is never held out, if holding it out would leave its label nothing to learn from.
    """
    units: dict[Hashable, list[int]] = defaultdict(list)
    for index, key in enumerate(_unit_keys(samples)):
        units[key].append(index)
    totals = Counter(sample.label for sample in samples)
    fold_counts: list[Counter[str]] = [Counter() for _ in range(FOLDS)]
    folds = np.full(len(samples), -1)
    members = list(units.values())
    for choice in np.random.default_rng(seed).permutation(len(members)):
        unit = Counter(samples[index].label for index in members[choice])
        # How full each fold is of this unit's labels, among the folds that would leave some to train on.
        fullness = {
            fold: sum(counts[label] * count / totals[label] ** 2 for label, count in unit.items())
            for fold, counts in enumerate(fold_counts)
            if all(counts[label] + count < totals[label] for label, count in unit.items())
        }
        if fullness:
            fold = min(fullness, key=fullness.__getitem__)
            fold_counts[fold].update(unit)
            folds[members[choice]] = fold
    return folds


def _unit_keys(samples: Sequence[Sample]) -> list[Hashable]:
    totals = Counter(sample.label for sample in samples)
    earlier: Counter[str] = Counter()
    by_image: dict[Hashable, Hashable] = {}
    keys: list[Hashable] = []
    for sample in samples:
        length = min(_BLOCK_FRAMES, max(1, totals[sample.label] // FOLDS))
        block = sample.label, earlier[sample.label] // length
        earlier[sample.label] += 1
        # Boxes of one image stay together.
        keys.append(sample.group or by_image.setdefault(sample.image, block))
    return keys
