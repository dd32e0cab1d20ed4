"""Scoring a pack on labelled data, through the runtime that a robot runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.needs import require
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import DEFAULT_FPS, by_frame, with_times
from smtl_perception.datasets.splits import part_of
from smtl_perception.errors import SmtlError
from smtl_perception.progress import Progress, silently
from smtl_perception.runtime.perception import Perception
from smtl_perception.runtime.task import read_pack
from smtl_perception.scoring.measures import calibration_error, contest_points, rotation_error_deg
from smtl_perception.tasks.answers import UNKNOWN, Guess, LabelAnswer, ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.pack import SEEN
from smtl_perception.tasks.rotations import HIT_DEG

Report = dict[str, Any]


def evaluate(
    pack: Path,
    data: Path,
    *,
    fps: float = DEFAULT_FPS,
    precision: str = "int8",
    threads: int = 2,
    progress: Progress = silently,
) -> Report:
    """Score a pack on the data's test part, or on all of it if it has no split."""
    seen = set(read_pack(pack).tensors[SEEN].tolist())
    samples = with_times(part_of(read_dataset(data), "test"), fps)
    if not samples:
        raise SmtlError(f"{data}: no sample has the split 'test'. Mark some, or give data with no split.")
    perception = Perception.load(pack, precision=precision, threads=threads)
    ((name, task),) = perception.tasks.items()
    require(samples, task.kind, task.header.input.name)
    answers: list[Any] = []
    frames = by_frame(samples)
    for rows in progress("Scoring", frames, len(frames)):
        frame = (rows[0] if task.needs_depth else replace(rows[0], depth=None)).load()
        answer = perception.process_frame(frame, [row.box_in(frame) for row in rows]).tasks[name]
        if isinstance(answer, ObjectsAnswer):
            answers += answer.objects or [
                ObjectAnswer(row.box_in(frame), "no_data", "", 0.0, None) for row in rows
            ]
        else:
            answers += [answer] * len(rows)
    perception.close()
    labels = task.header.labels
    return {
        "kind": task.kind,
        "precision": perception.precision,
        "samples": len(samples),
        **SCORERS[task.kind](samples, answers, labels),
        "abstained": sum(answer.status == "abstain" for answer in answers),
        "no_data": sum(answer.status == "no_data" for answer in answers),
        "untaught_labels": sorted({sample.label for sample in samples} - set(labels)),
        "trained_on": sum(sample.fingerprint() in seen for sample in samples),
    }


def _score_labels(
    samples: Sequence[Sample], answers: Sequence[LabelAnswer | ObjectAnswer], _: Sequence[str]
) -> Report:
    right = [answer.label == sample.label for sample, answer in zip(samples, answers, strict=True)]
    return {
        "accuracy": float(np.mean(right)),
        "calibration_error": calibration_error([answer.confidence for answer in answers], right),
    }


def _score_rotations(samples: Sequence[Sample], answers: Sequence[ObjectAnswer], _: Sequence[str]) -> Report:
    named = np.array([answer.label == sample.label for sample, answer in zip(samples, answers, strict=True)])
    found, true = (
        Rotation.from_quat([item.quaternion_xyzw or (0, 0, 0, 1) for item in items]).as_matrix()
        for items in (answers, samples)
    )
    errors_deg = rotation_error_deg(found, true)
    hits = named & (errors_deg < HIT_DEG)
    return {
        "accuracy": float(hits.mean()),
        "label_accuracy": float(named.mean()),
        "median_error_deg": float(np.median(errors_deg[named])) if named.any() else None,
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


SCORERS: dict[str, Callable[[Sequence[Sample], Sequence[Any], Sequence[str]], Report]] = {
    "objects": _score_labels,
    "rotation": _score_rotations,
    "scene": _score_labels,
    "place": _score_places,
}
