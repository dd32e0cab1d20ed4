"""What a reader must know before trusting or comparing the numbers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from smtl_perception.benchmark.triathlon import paper
from smtl_perception.benchmark.triathlon.summary import Summary
from smtl_perception.scoring.intervals import TAIL

SCORE_NAMES = {
    "avg_a": "AvgA",
    "ds": "DS",
    "rev_ds_formula": "RevDS formula",
    "rev_ds_table": "RevDS table",
    "ll": "LL",
}
# Downloads differ by the few frames that lack a file.
_COUNT_TOLERANCE = 0.01


def departures(summary: Summary) -> Iterator[str]:
    """Say where the data, the scale or the metric is not the paper's."""
    grid = summary.grid
    for name, task in grid.tasks.items():
        data, theirs = summary.outcome.plan.data[name], paper.DATA_SETS[task.kind]
        samples = data.training_samples + data.test_samples
        whole = data.labels == theirs.labels and abs(samples / theirs.samples - 1) <= _COUNT_TOLERANCE
        if not (task.paper_data and whole):
            yield (
                f"{name} is not the paper's {theirs.name}{' in full' * task.paper_data}: "
                f"it is {data.path.name}, with {samples:,} samples of {data.labels} labels "
                f"({theirs.name} has {theirs.samples:,} of {theirs.labels})."
            )
        pools = {key: pool for key, pool in summary.pools.items() if key[2] == name}
        scales = {
            (pool.first.epochs, pool.first.size_px)
            for (_, row, _), pool in pools.items()
            if grid.methods[row].recipe == "paper" and pool.first.epochs
        }
        if others := sorted(scales - {(paper.EPOCHS, paper.SIZE_PX)}):
            ran = " or ".join(f"{n} epoch{'s' * (n > 1)} at {w}x{h} px" for n, (w, h) in others)
            yield f"{name} ran the paper's recipe for {ran}, not {paper.EPOCHS} at {paper.SIZE_PX[0]} px."
        if labels := next((pool.first.report.get("symmetric_labels") for pool in pools.values()), None):
            yield f"{name} allows for the symmetries of {', '.join(labels)}; the paper's metric does not."
    kinds = sorted(task.kind for task in grid.tasks.values())
    if kinds != sorted(paper.DATA_SETS):
        yield f"The paper has one task of each of three kinds; this grid has {', '.join(kinds)}."


def score_notes(summary: Summary) -> Iterator[str]:
    """Say which tasks each input's scores cover, and which scores are undefined or rest on noise."""
    grid = summary.grid
    for input_name in grid.inputs:
        tasks = grid.tasks_with(input_name)
        if lacking := [task for task in grid.tasks if task not in tasks]:
            yield (
                f"{input_name}: the scores cover only {', '.join(tasks)}, as there is no such input for "
                f"{', '.join(lacking)}. DS and RevDS are sums, so fewer tasks earn less."
            )
        causes: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for row in (row for row in summary.rows if row.input == input_name):
            for key, estimate in row.scores.items():
                for task, why in estimate.undefined.items():
                    causes[task, why.replace("the method", row.name)][SCORE_NAMES[key]] = None
        for (task, why), names in causes.items():
            yield f"{input_name}: {why} on {task}, which leaves {', '.join(names)} undefined."
        for task in tasks:
            head, finetune = summary.baselines(input_name, task)
            if head and finetune and (gap := finetune.accuracy - head.accuracy) > 0:
                lowest = np.quantile(np.subtract(finetune.draws, head.draws), TAIL)
                if lowest <= 0:
                    yield (
                        f"{input_name}: finetune leads head by {100 * gap:.1f} points on {task}, "
                        "within sampling error. LL divides by that gap, so do not rank methods by it."
                    )


def isolation(summary: Summary) -> str:
    """Say whether adding a task ever changed an earlier one's outputs."""
    lineups = summary.outcome.serving.lineups
    if changed := sum(bool(x.changes) for x in lineups):
        return f"Adding a task changed an earlier task's outputs in {changed} of {len(lineups)} sequences."
    checked = sum(len(x.tasks) > 1 and not x.failure for x in lineups)
    if not checked:
        return "No sequence had two tasks to load, so the earlier tasks' outputs were not checked."
    return f"Earlier tasks' outputs stayed bit-identical as tasks were added, in {checked} checked sequences."
