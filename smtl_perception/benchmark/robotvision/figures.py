"""The report's timelines and reliability plots."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from smtl_perception.benchmark.charts import BASELINE_COLOUR, OUR_COLOUR, STYLE, as_svg
from smtl_perception.benchmark.robotvision.runner import METHODS, TASKS, SetResult
from smtl_perception.benchmark.robotvision.summary import confidences_and_hits
from smtl_perception.tasks import UNKNOWN

TITLES = {"single": "Task 1: single frames", "sequence": "Task 2: the sequence"}
_COLOURS = (OUR_COLOUR, BASELINE_COLOUR)
_BINS = 10
_LEAST_IN_BIN = 5


class TimelineSegment(NamedTuple):
    """Consecutive frames with one answer and one room. `start` and `length` are shares of the drive."""

    row: int
    start: float
    length: float
    first: int
    last: int
    room: str
    verdict: str


class AnswerTimeline(NamedTuple):
    """A row for each answer, in the order in which the drive first meets them; the last is abstention."""

    rows: list[str]
    truth: list[TimelineSegment]
    answers: list[TimelineSegment]
    ticks: list[tuple[float, int]]


def timeline(
    frames: Sequence[int], rooms: Sequence[str], truths: Sequence[str], answers: Sequence[str]
) -> AnswerTimeline:
    """Lay answers over the truth. `rooms` names untaught rooms too; an unlabelled drive has no truths."""
    rows = [*(name for name in dict.fromkeys([*truths, *answers]) if name not in (UNKNOWN, "")), UNKNOWN, ""]
    row_of = {name: index for index, name in enumerate(rows)}

    def segments(names: Sequence[str]) -> Iterator[TimelineSegment]:
        for (name, room), run in groupby(range(len(names)), lambda index: (names[index], rooms[index])):
            first, last = (span := list(run))[0], span[-1]
            verdict = "missing" if not name else "wrong" if truths and name != truths[first] else "right"
            place = first / len(frames), len(span) / len(frames)
            yield TimelineSegment(row_of[name], *place, frames[first], frames[last], room, verdict)

    marks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(frames[0], frames[-1] + 1)
    wanted = {frames[0], *np.asarray(marks).tolist()}
    ticks = [((index + 0.5) / len(frames), frame) for index, frame in enumerate(frames) if frame in wanted]
    return AnswerTimeline(rows, list(segments(truths)), list(segments(answers)), ticks)


@rc_context(STYLE)
def reliability(result: SetResult) -> bytes:
    """Draw how often guesses of each confidence were right, over how many there were, as SVG."""
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = figure.subplots(2, len(TASKS), sharex=True, sharey="row", height_ratios=[3.5, 1])
    for task, (curve, bars) in zip(TASKS, panels.T, strict=True):
        curve.plot([0, 1], [0, 1], color="#9aa3ad", linewidth=1)
        curve.axvline(result.header.calibration["abstain_below"], color="#666", linestyle=":", linewidth=1)
        for index, (method, colour) in enumerate(zip(METHODS, _COLOURS, strict=True)):
            confidences, right = confidences_and_hits([result], method, task)
            counts, confidence_sums, hits = (
                np.histogram(confidences, _BINS, (0, 1 + 1e-9), weights=weights)[0]
                for weights in (None, confidences, np.array(right, float))
            )
            full = counts >= _LEAST_IN_BIN
            mean_confidences, accuracies = confidence_sums[full] / counts[full], hits[full] / counts[full]
            curve.plot(mean_confidences, accuracies, "o-", color=colour, label=method)
            bars.bar((np.arange(_BINS) + 0.3 + 0.4 * index) / _BINS, counts, 0.4 / _BINS, color=colour)
        curve.set(title=TITLES[task], xlim=(0, 1.02), ylim=(-0.03, 1.03))
        bars.set(xlabel="confidence")
        for axis in (curve.yaxis, bars.xaxis):
            axis.set_major_formatter(PercentFormatter(1))
    panels[0, 0].set(ylabel="right")
    panels[1, 0].set(ylabel="frames")
    panels[0, 0].legend(frameon=False, loc="upper left")
    return as_svg(figure)
