"""Scoring what the node said about labelled frames, as `evaluate` scores a pack."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from smtl_perception.camera.regions import overlap
from smtl_perception.datasets import Sample
from smtl_perception.datasets.needs import require
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.errors import SmtlError
from smtl_perception.model import Pack
from smtl_perception.scoring.evaluation import UNANSWERED, Report, Trial
from smtl_perception.scoring.measures import LEAST_OVERLAP
from smtl_perception.tasks import ObjectAnswer, ObjectsAnswer, Result

_log = logging.getLogger(__name__)


class Scorecard:
    """Collects the answers of every task that knows some of the samples' labels."""

    def __init__(self, packs: Mapping[str, Pack], samples: Sequence[Sample]) -> None:
        labels = {sample.label for sample in samples}
        self._packs = {name: pack for name, pack in packs.items() if labels & set(pack.header.labels)}
        if not self._packs:
            raise SmtlError(
                f"None of the tasks ({', '.join(packs)}) knows a label of the data, such as "
                f"{samples[0].label!r}. Give --tasks a pack that was trained for it."
            )
        if others := sorted(packs.keys() - self._packs.keys()):
            _log.warning("Not scored, as they know none of the data's labels: %s.", ", ".join(others))
        for name, pack in self._packs.items():
            try:
                require(samples, pack.header.kind, pack.header.input.name)
            except SmtlError as error:
                raise SmtlError(f"The task {name} cannot be scored: {error}") from error
        self._samples, self._frames = samples, iter(by_frame(samples))
        self._answers: dict[str, list[Any]] = {name: [] for name in self._packs}

    def add(self, result: Result, size: tuple[int, int]) -> None:
        """Take the result of the next frame, whose image has this size."""
        boxes = [row.box or (0, 0, *size) for row in next(self._frames)]
        for name, answers in self._answers.items():
            answer = result.tasks[name]
            answers += [_at(box, answer) if isinstance(answer, ObjectsAnswer) else answer for box in boxes]

    def reports(self, precision: str) -> dict[str, Report]:
        """Score each task, once every frame is added."""
        return {
            name: Trial.of(pack, precision, self._samples, self._answers[name]).report()
            for name, pack in self._packs.items()
        }


def _at(box: Sequence[float], answer: ObjectsAnswer) -> ObjectAnswer:
    """Return the answer for a true box. The node finds its own boxes, so it may have missed the object."""
    best = max(answer.objects, key=lambda found: overlap(found.box, box), default=None)
    return best if best and overlap(best.box, box) >= LEAST_OVERLAP else UNANSWERED
