"""Scoring a pack on labelled data, through the runtime that a robot runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from smtl_perception.arrays import Array
from smtl_perception.datasets import Sample
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.needs import require
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.datasets.sequences import by_frame, with_stamps
from smtl_perception.datasets.splits import scored_part
from smtl_perception.datasets.symmetries import with_symmetries
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.model import Header, Pack
from smtl_perception.model.pack import SEEN
from smtl_perception.progress import Progress, silently
from smtl_perception.runtime import Perception
from smtl_perception.runtime.task import open_packs
from smtl_perception.scoring.measures import (
    calibration_error,
    contest_points,
    mean_class_accuracy,
    rotation_error_deg,
)
from smtl_perception.tasks import KINDS, UNKNOWN, Guess, Kind, LabelAnswer, ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG

LIMITS_DEG = (5, 10, 20)
UNANSWERED = ObjectAnswer((0, 0, 0, 0), "no_data", "", 0.0, None)

Report = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """A pack's answer for each test sample."""

    header: Header
    precision: str
    samples: list[Sample]
    answers: list[Any]
    trained_on: int

    @classmethod
    def of(cls, pack: Pack, precision: str, samples: Sequence[Sample], answers: list[Any]) -> Trial:
        """Count the samples that the pack was trained on."""
        fingerprints = set(pack.tensors[SEEN].tolist())
        trained_on = sum(sample.fingerprint() in fingerprints for sample in samples)
        return cls(pack.header, precision, list(samples), answers, trained_on)

    def report(self) -> Report:
        """Score the answers."""
        samples, answers, labels = self.samples, self.answers, self.header.labels
        return {
            "kind": self.header.kind,
            "precision": self.precision,
            "samples": len(samples),
            **scorer_for(KINDS[self.header.kind])(samples, answers, labels),
            "abstained": sum(answer.status == "abstain" for answer in answers),
            "no_data": sum(answer.status == "no_data" for answer in answers),
            "untaught_labels": sorted({sample.label for sample in samples} - set(labels)),
            "trained_on": self.trained_on,
        }


def evaluate(
    pack: Path,
    data: Path,
    *,
    split: str | None = None,
    symmetry: Sequence[str] = (),
    source: SourceOptions = AS_RECORDED,
    fps: float = DEFAULT_FPS,
    precision: str = "auto",
    provider: str = "cpu",
    threads: int = 2,
    progress: Progress = silently,
) -> Report:
    """Score a pack on the data's test part, or on all of it if it has no split."""
    samples = with_stamps(read_test_part(data, split, symmetry, source), fps)
    return run_trial(
        pack, samples, precision=precision, provider=provider, threads=threads, progress=progress
    ).report()


def read_test_part(
    data: Path, split: str | None = None, symmetry: Sequence[str] = (), source: SourceOptions = AS_RECORDED
) -> list[Sample]:
    """Return the samples that a pack is scored on."""
    return scored_part(data, with_symmetries(read_dataset(data, split, source), symmetry))


def run_trial(
    pack: Path,
    samples: Sequence[Sample],
    *,
    precision: str = "auto",
    provider: str = "cpu",
    threads: int = 2,
    progress: Progress = silently,
) -> Trial:
    """Ask a pack about each sample, in order."""
    if len(packs := open_packs([pack])) > 1:
        raise SmtlError(f"{pack} holds several packs. Give one of: {', '.join(packs)}.")
    ((name, (file, content)),) = packs.items()
    require(samples, content.header.kind, content.header.input.name)
    answers: list[Any] = []
    frames = by_frame(samples)
    with closing(
        Perception.load(file, threads=threads, precision=precision, provider=provider)
    ) as perception:
        task = perception.tasks[name].task
        for rows in progress("Scoring", frames, len(frames)):
            # Without a stamp, no object is smoothed by those before it.
            time = None if task.kind.per_box else rows[0].time
            frame = replace(rows[0], time=time, depth=rows[0].depth if task.needs_depth else None).load()
            answer = perception.process_frame(frame, [row.box_in(frame) for row in rows]).tasks[name]
            if isinstance(answer, ObjectsAnswer):
                answers += answer.objects or [UNANSWERED] * len(rows)
            else:
                answers += [answer] * len(rows)
    return Trial.of(content, perception.precision, samples, answers)


def rotation_errors_deg(
    samples: Sequence[Sample], answers: Sequence[ObjectAnswer], *, symmetric: bool = True
) -> Array:
    """Return each answer's angle from the truth or, if `symmetric`, from its nearest equivalent."""
    found, true = (
        Rotation.from_quat([item.quaternion_xyzw or (0, 0, 0, 1) for item in items]).as_matrix()
        for items in (answers, samples)
    )
    errors_deg = rotation_error_deg(found, true)
    for index, sample in enumerate(samples):
        if symmetric and sample.symmetry:
            equivalents = true[index] @ sample.symmetry.rotations()
            errors_deg[index] = rotation_error_deg(found[index], equivalents).min(initial=errors_deg[index])
    return errors_deg


def _score_labels(
    samples: Sequence[Sample], answers: Sequence[LabelAnswer | ObjectAnswer], _: Sequence[str]
) -> Report:
    right = [answer.label == sample.label for sample, answer in zip(samples, answers, strict=True)]
    return {
        "accuracy": float(np.mean(right)),
        "mean_class_accuracy": mean_class_accuracy([sample.label for sample in samples], right),
        "calibration_error": calibration_error([answer.confidence for answer in answers], right),
    }


def _score_rotations(samples: Sequence[Sample], answers: Sequence[ObjectAnswer], _: Sequence[str]) -> Report:
    named = np.array([answer.label == sample.label for sample, answer in zip(samples, answers, strict=True)])
    errors_deg = rotation_errors_deg(samples, answers)
    hits = named & (errors_deg < HIT_DEG)
    paper_hits = named & (rotation_errors_deg(samples, answers, symmetric=False) < HIT_DEG)
    return {
        "accuracy": float(hits.mean()),
        **{f"accuracy_{limit}deg": float(np.mean(named & (errors_deg < limit))) for limit in LIMITS_DEG},
        "paper_accuracy": float(paper_hits.mean()),
        "label_accuracy": float(named.mean()),
        "median_error_deg": float(np.median(errors_deg[named])) if named.any() else None,
        "symmetric_labels": sorted({sample.label for sample in samples if sample.symmetry}),
        "calibration_error": calibration_error(
            [a.rotation_confidence or 0.0 for a in answers], hits.tolist()
        ),
    }


def _score_places(samples: Sequence[Sample], answers: Sequence[LabelAnswer], rooms: Sequence[str]) -> Report:
    truths = [sample.label if sample.label in rooms else UNKNOWN for sample in samples]
    pairs = list(zip(answers, truths, strict=True))
    singles = [(answer.single or Guess("no_data"), truth) for answer, truth in pairs]
    right = [_best_room(answer) == truth for answer, truth in pairs if truth != UNKNOWN]
    return {
        "accuracy": float(np.mean(right)) if right else None,
        "score_single": sum(contest_points(guess.status, guess.label, truth) for guess, truth in singles),
        "score_sequence": sum(contest_points(answer.status, answer.label, truth) for answer, truth in pairs),
        "calibration_error": calibration_error(
            [guess.confidence for guess, _ in singles], [guess.label == truth for guess, truth in singles]
        ),
    }


def _best_room(answer: LabelAnswer) -> str | None:
    rooms = {room: p for room, p in answer.probabilities.items() if room != UNKNOWN}
    return max(rooms, key=rooms.__getitem__, default=None)


def scorer_for(kind: Kind) -> Callable[[Sequence[Sample], Sequence[Any], Sequence[str]], Report]:
    """Return the function that scores a kind's answers, given the samples and the taught labels."""
    if kind.has_rotation:
        return _score_rotations
    return _score_places if kind.is_open_set else _score_labels
