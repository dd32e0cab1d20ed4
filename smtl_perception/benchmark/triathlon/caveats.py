"""What a reader must know before trusting or comparing the numbers."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from smtl_perception.benchmark.triathlon import paper
from smtl_perception.benchmark.triathlon.cell import CellResult
from smtl_perception.benchmark.triathlon.summary import GridSummary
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


def departures(summary: GridSummary) -> Iterator[str]:
    """Say where the data, the training or the metric is not the paper's."""
    for name in summary.grid.tasks:
        results = [pooled.first for (_, _, task), pooled in summary.pooled_results.items() if task == name]
        yield from _other_data(summary, name)
        yield from _other_training(name, [x for x in results if x.options["recipe"] == "paper"])
        if results and (labels := results[0].report.get("symmetric_labels")):
            yield f"{name} allows for the symmetries of {', '.join(labels)}; the paper's metric does not."
        if results and (leaked := results[0].report["trained_on"]):
            yield f"{name} has {leaked} test samples that are also training samples, which flatters it."
    trainings = [pooled.first.options for pooled in summary.pooled_results.values()]
    if any((x["method"], x["recipe"]) == ("series", "paper") for x in trainings):
        yield "series starts its inner batch norm as the identity, not with the authors' scale of 1."
    kinds = sorted(task.kind for task in summary.grid.tasks.values())
    if kinds != sorted(paper.DATA_SETS):
        yield f"The paper has one task of each of three kinds; this grid has {', '.join(kinds)}."


def _other_data(summary: GridSummary, name: str) -> Iterator[str]:
    task, data = summary.grid.tasks[name], summary.run.plan.data[name]
    theirs, samples = paper.DATA_SETS[task.kind], data.training_samples + data.test_samples
    if data.labels != theirs.labels or abs(samples / theirs.samples - 1) > _COUNT_TOLERANCE:
        yield (
            f"{name} is not the paper's {theirs.name}{' in full' * task.paper_data}: its data has "
            f"{samples:,} samples of {data.labels} labels, not {theirs.samples:,} of {theirs.labels}."
        )
    elif not task.paper_data:
        yield f"{name} has the size of the paper's {theirs.name}, but the grid does not mark it paper_data."


def _other_training(name: str, results: list[CellResult]) -> Iterator[str]:
    scales = {(x.epochs, x.size_px) for x in results if x.epochs} - {(paper.EPOCHS, paper.SIZE_PX)}
    if scales:
        ran = " or ".join(f"{n} epoch{'s' * (n > 1)} at {w}x{h} px" for n, (w, h) in sorted(scales))
        yield f"{name} ran the paper's recipe for {ran}, not {paper.EPOCHS} at {paper.SIZE_PX[0]} px."
    if results:
        adam_rate = paper.DATA_SETS[results[0].report["kind"]].adam_rate
        for key, theirs in {"batch": paper.BATCH, "sgd_rate": paper.SGD_RATE, "adam_rate": adam_rate}.items():
            if ours := sorted({x.options[key] for x in results} - {None, theirs}):
                yield f"{name} has cells with {key} {' or '.join(f'{x:g}' for x in ours)}, not {theirs:g}."


def score_notes(summary: GridSummary) -> Iterator[str]:
    """Say which tasks each input's scores cover, and which scores are undefined or rest on noise."""
    grid = summary.grid
    for input_name in grid.inputs:
        tasks = grid.tasks_with(input_name)
        if lacking := [task for task in grid.tasks if task not in tasks]:
            yield (
                f"{input_name}: the scores cover only {', '.join(tasks)}, as there is no such input for "
                f"{', '.join(lacking)}. The paper's cover three, and DS and RevDS grow with each task."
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


def isolation(summary: GridSummary) -> str:
    """Say whether adding a task ever changed an earlier one's outputs."""
    sequences = summary.run.serving.sequences
    if changed := sum(bool(x.changes) for x in sequences):
        return f"Adding a task changed an earlier task's outputs in {changed} of {len(sequences)} sequences."
    checked = sum(len(x.tasks) > 1 and not x.failure for x in sequences)
    if not checked:
        return "No sequence had two tasks to load, so the earlier tasks' outputs were not checked."
    return f"Earlier tasks' outputs stayed bit-identical as tasks were added, in {checked} checked sequences."
