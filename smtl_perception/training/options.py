"""What a user may choose about training, and the samples that follow from it."""

import math
from dataclasses import dataclass
from pathlib import Path

from smtl_perception.datasets import Sample
from smtl_perception.datasets.files import normal_text
from smtl_perception.datasets.files.spelling import check_spellings
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.datasets.splits import part_of
from smtl_perception.datasets.symmetries import with_symmetries
from smtl_perception.errors import SmtlError
from smtl_perception.tasks import KINDS, UNKNOWN

MAX_LABELS = 2000


@dataclass(frozen=True)
class Options:
    """The options of `smtl train`. None leaves the choice to the recipe or the data."""

    method: str | None = None
    input: str | None = None
    recipe: str = "fast"
    exclude: tuple[str, ...] = ()
    validation: Path | None = None
    epochs: int | None = None
    size: int | None = None
    seed: int = 0
    device: str = "auto"
    split: str | None = None
    symmetry: tuple[str, ...] = ()
    adam_rate: float | None = None
    sgd_rate: float | None = None
    batch: int | None = None
    source: SourceOptions = AS_RECORDED
    # Where the state of training is kept, to resume from. The caller deletes it once the pack is safe.
    checkpoint: Path | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "batch", "adam_rate", "sgd_rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise SmtlError(f"--{name.replace('_', '-')} is {value}; give a number above 0.")


def select_samples(kind: str, data: Path, options: Options) -> tuple[list[Sample], list[Sample]]:
    """Return the training samples, and the validation samples if any are given."""
    everything = with_symmetries(read_dataset(data, options.split, options.source), options.symmetry)
    excluded, present = set(map(normal_text, options.exclude)), {sample.label for sample in everything}
    if missing := sorted(excluded - present):
        raise SmtlError(
            f"{data} has no label {missing[0]!r} to exclude. It has: {', '.join(sorted(present))}."
        )
    training = [sample for sample in part_of(everything, "train") if sample.label not in excluded]
    labels = {sample.label for sample in training}
    _check_labels(data, kind, labels)
    # A label that is spelt otherwise in the test part would count as wrong there.
    check_spellings(data, labels, present - excluded)
    validation = part_of(everything, "validation")
    if options.validation:
        given = read_dataset(options.validation, options=options.source)
        validation = part_of(given, "validation") or part_of(given, "train") or given
        check_spellings(options.validation, labels, {sample.label for sample in validation} - excluded)
    # To an open-set task, a room that was not taught is an example of Unknown.
    usable = [sample for sample in validation if sample.label in labels]
    if options.validation and not usable:
        raise SmtlError(
            f"{options.validation} has none of the labels being taught. Give data of the same labels."
        )
    return training, validation if KINDS[kind].is_open_set and usable else usable


def _check_labels(data: Path, kind: str, labels: set[str]) -> None:
    if not labels:
        raise SmtlError(
            f"{data}: there is nothing to train on. Give some samples the split train, or exclude less."
        )
    # One room is still told from Unknown, and one part still has a rotation.
    if len(labels) == 1 and not (KINDS[kind].is_open_set or KINDS[kind].has_rotation):
        raise SmtlError(
            f"{data}: the training part has only the label {min(labels)!r}, and a task of the kind {kind} "
            f"needs 2 to {MAX_LABELS}. Add samples of another, such as the background."
        )
    if len(labels) > MAX_LABELS:
        raise SmtlError(
            f"{data}: there are {len(labels)} labels; the limit is {MAX_LABELS}. Make several tasks."
        )
    for label in sorted(labels):
        if label.casefold() == UNKNOWN.casefold():
            raise SmtlError(f"{data}: the label {label!r} is reserved. Rename it, or pass --exclude {label}.")
