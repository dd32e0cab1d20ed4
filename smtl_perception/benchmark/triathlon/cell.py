"""Training and scoring one cell, in this process or on a worker."""

import time
import traceback
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cv2
import msgspec
import numpy as np

from smtl_perception import __version__
from smtl_perception.arrays import Array
from smtl_perception.benchmark.saved import load, save
from smtl_perception.benchmark.triathlon.plan import Cell
from smtl_perception.datasets import Sample
from smtl_perception.errors import SmtlError
from smtl_perception.progress import Progress, silently
from smtl_perception.runtime import read_pack
from smtl_perception.scoring.evaluation import Trial, read_test_part, rotation_errors_deg, run_trial
from smtl_perception.tasks import KINDS
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG
from smtl_perception.training import train

RESULT, CHECKPOINT, ERROR = "result.json", "checkpoint", "error.txt"
_MISTAKES = 12
_PICTURE_PX = 128


class Mistake(msgspec.Struct, frozen=True):
    """A wrong answer, with a small picture of what was asked."""

    image: str
    truth: str
    guess: str
    confidence: float
    error_deg: float | None
    jpeg: bytes


class CellResult(msgspec.Struct, frozen=True, kw_only=True):
    """A cell's result. `truths` to `errors_deg` have an entry for each test sample."""

    version: str
    options: dict[str, Any]
    epochs: int
    size_px: tuple[int, int]
    par: float
    size_bytes: int
    training_s: float | None
    scoring_s: float
    report: dict[str, Any]
    truths: list[str]
    guesses: list[str]
    groups: list[int]
    errors_deg: list[float] | None
    mistakes: list[Mistake]

    def hits(self, limit_deg: float = HIT_DEG) -> Array:
        """Say for each sample whether its label was right, and its rotation if it has one."""
        named: Array = np.array(self.truths) == np.array(self.guesses)
        return named if self.errors_deg is None else named & (np.array(self.errors_deg) < limit_deg)


def result_of(cell: Cell) -> CellResult | None:
    """Return a cell's result, if it is finished."""
    return load(cell.folder / RESULT, CellResult)


def run_cell(cell: Cell, progress: Progress = silently) -> str | None:
    """Do what is left of a cell. Return why it failed, if it did."""
    try:
        if result_of(cell) is None:
            cell.folder.mkdir(parents=True, exist_ok=True)
            training_s = None if cell.pack.exists() else _train(cell, progress)
            (cell.folder / CHECKPOINT).unlink(missing_ok=True)
            save(cell.folder / RESULT, _score(cell, training_s, progress))
            (cell.folder / ERROR).unlink(missing_ok=True)
    except Exception as error:  # noqa: BLE001 - whatever ends one cell must not end the others.
        with suppress(OSError, SmtlError):
            save(cell.folder / ERROR, traceback.format_exc().encode(errors="replace"))
        return str(error) if isinstance(error, SmtlError) else f"{type(error).__name__}: {error}"
    return None


def _train(cell: Cell, progress: Progress) -> float:
    start_s = time.monotonic()
    pack = train(cell.kind, cell.data, replace(cell.options, checkpoint=cell.folder / CHECKPOINT), progress)
    save(cell.pack, pack.to_bytes())
    return time.monotonic() - start_s


def _score(cell: Cell, training_s: float | None, progress: Progress) -> CellResult:
    start_s = time.monotonic()
    samples = read_test_part(cell.data, cell.options.split, cell.options.symmetry, cell.options.source)
    trial = run_trial(cell.pack, samples, precision=cell.precision, progress=progress)
    stream = trial.header.input.streams[0]
    has_rotation = KINDS[cell.kind].has_rotation
    groups: dict[Hashable, int] = {}
    result = CellResult(
        version=__version__,
        options=msgspec.to_builtins(cell.options, enc_hook=str),
        epochs=trial.header.training.epochs,
        size_px=(stream.width, stream.height),
        par=read_pack(cell.pack).par,
        size_bytes=cell.pack.stat().st_size,
        training_s=training_s,
        scoring_s=time.monotonic() - start_s,
        report=trial.report(),
        truths=[sample.label for sample in samples],
        guesses=[answer.label for answer in trial.answers],
        groups=[groups.setdefault(sample.group or i, len(groups)) for i, sample in enumerate(samples)],
        errors_deg=rotation_errors_deg(samples, trial.answers).tolist() if has_rotation else None,
        mistakes=[],
    )
    return msgspec.structs.replace(result, mistakes=_worst_mistakes(trial, result))


def _worst_mistakes(trial: Trial, result: CellResult) -> list[Mistake]:
    """Pick the most confident wrong labels or the largest rotation errors, preferring distinct confusions."""
    severity = result.errors_deg or [answer.confidence for answer in trial.answers]
    wrong = sorted(np.flatnonzero(~result.hits()).tolist(), key=lambda i: -severity[i])
    firsts = set({(result.truths[i], result.guesses[i]): i for i in reversed(wrong)}.values())
    shown = set(sorted(wrong, key=lambda i: i not in firsts)[:_MISTAKES])
    return [
        Mistake(
            image=trial.samples[i].image.name,
            truth=result.truths[i],
            guess=result.guesses[i],
            confidence=trial.answers[i].confidence,
            error_deg=result.errors_deg[i] if result.errors_deg else None,
            jpeg=_picture(trial.samples[i]),
        )
        for i in wrong
        if i in shown
    ]


def _picture(sample: Sample) -> bytes:
    frame = replace(sample, depth=None).load()
    x0, y0, x1, y1 = sample.box_in(frame)
    scale = min(1, _PICTURE_PX / max(x1 - x0, y1 - y0))
    size = max(1, round((x1 - x0) * scale)), max(1, round((y1 - y0) * scale))
    small = cv2.resize(frame.rgb[y0:y1, x0:x1], size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])
    return jpeg.tobytes()
