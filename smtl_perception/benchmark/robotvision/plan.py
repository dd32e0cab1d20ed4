"""Which drives a run learns from and answers for, checked before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from smtl_perception.datasets import Sample
from smtl_perception.datasets.layouts import find_dataset, read_dataset
from smtl_perception.datasets.layouts.robotvision import find_sequence, numbered_frames
from smtl_perception.datasets.sequences import with_times
from smtl_perception.errors import SmtlError
from smtl_perception.scoring.robotvision import SETS
from smtl_perception.training import Options
from smtl_perception.training.options import select_samples


@dataclass(frozen=True)
class ContestPlan:
    """A training drive for each set, and the test drive's frames by number."""

    training: dict[str, Path]
    test: Path
    frames: dict[int, Sample]
    options: Options
    # The rate at which a test drive without times is played.
    assumed_fps: float | None

    @property
    def is_labelled(self) -> bool:
        """Whether the answers can be scored."""
        return all(sample.label for sample in self.frames.values())


def make_plan(
    contest: Path | None, sets: Mapping[str, Path | None], test: Path | None, options: Options, fps: float
) -> ContestPlan:
    """Take the drives that are given, and the rest from the contest's folder."""
    training = {name: _resolved(path, contest) for name in SETS if (path := sets.get(name))}
    if contest:
        if not contest.is_dir():
            raise SmtlError(f"{contest} is not a folder. Give the one that holds the contest's sequences.")
        training = training or {n: path for n in SETS if (path := find_sequence(contest, f"training_{n}"))}
        test = test and _resolved(test, contest)
        test = test or find_sequence(contest, "testing") or find_sequence(contest, "validation")
    if not training or not test:
        lacking = "testing or validation" if training else "training_easy or training_hard"
        raise SmtlError(
            f"{contest} has no {lacking}, as a folder or TAR archive. Add it, or pass --easy and --test."
            if contest
            else "Give the contest's folder, or drives of your own as in --easy DATA --test DATA."
        )
    if options.validation:
        options = replace(options, validation=_resolved(options.validation, contest))
    if options.validation and options.validation.resolve() == test.resolve():
        raise SmtlError(
            f"{test} would both calibrate and be scored. Leave out --validation, or change --test."
        )
    for data in training.values():
        select_samples("place", data, options)
    frames = numbered_frames(test, find_dataset(test) or read_dataset(test))
    samples = list(frames.values())
    if any(sample.label for sample in samples) and (bare := [s for s in samples if not s.label]):
        raise SmtlError(f"{bare[0].image} has no label, but other frames have. Label all of them, or none.")
    timed = dict(zip(frames, with_times(samples, fps), strict=True))
    return ContestPlan(training, test, timed, options, fps if any(s.time is None for s in samples) else None)


def _resolved(path: Path, contest: Path | None) -> Path:
    """Read a bare name, such as `validation`, as that sequence of the contest."""
    return (contest and len(path.parts) == 1 and find_sequence(contest, path.name)) or path
