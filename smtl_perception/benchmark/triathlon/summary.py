"""From the cells' results to a row of accuracies and scores for each input and method."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

import msgspec
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.benchmark.triathlon.cell import CellResult
from smtl_perception.benchmark.triathlon.paper import PAPER_ROWS, PaperRow
from smtl_perception.benchmark.triathlon.runner import GridRun
from smtl_perception.scoring.intervals import (
    DRAWS,
    accuracy_interval,
    percentile_interval,
    redrawn_accuracies,
)
from smtl_perception.scoring.triathlon import Standing, UndefinedError, gap_closed, scores

Interval = tuple[float, float]


class TaskAccuracy(msgspec.Struct, frozen=True):
    """A method on a task: the mean over the seeds that finished. The interval covers test sampling only."""

    value: float
    interval: Interval
    by_seed: dict[int, float]
    gap_closed: float | None


class ScoreEstimate(msgspec.Struct, frozen=True):
    """A score, as `scoring.triathlon.Score` has it, and its interval where it has one."""

    value: float | None
    undefined: dict[str, str]
    partial: float | None
    interval: Interval | None


class MethodRow(msgspec.Struct, frozen=True):
    """A method on every task that has an input. A task with no result has no accuracy."""

    input: str
    name: str
    method: str
    recipe: str
    par: float | None
    accuracy: dict[str, TaskAccuracy]
    scores: dict[str, ScoreEstimate]


@dataclass(frozen=True)
class PooledResults:
    """One method's results for a task and input, by seed, and its accuracy on redrawn test sets."""

    results: dict[int, CellResult]
    hits: Array
    draws: list[float]

    @property
    def first(self) -> CellResult:
        """The result of the first seed that finished."""
        return next(iter(self.results.values()))

    @property
    def accuracy(self) -> float:
        """The mean over seeds, from whole counts so that equal accuracies compare equal."""
        return round(float(self.hits.sum()) * len(self.results)) / (len(self.hits) * len(self.results))

    def accuracy_on(self, draw: int | None) -> float:
        """Return the accuracy on one bootstrap draw, or on the real test set for None."""
        return self.accuracy if draw is None else self.draws[draw]

    def mean(self, key: str) -> float | None:
        """Average one value of `smtl evaluate` over the seeds."""
        values = [result.report[key] for result in self.results.values()]
        return None if None in values else fmean(values)


class GridSummary:
    """A grid's rows, and the pooled results behind them by input, row and task."""

    def __init__(self, run: GridRun) -> None:
        self.run, self.grid = run, run.plan.grid
        found: dict[tuple[str, str, str], dict[int, CellResult]] = defaultdict(dict)
        for cell, result in run.results.items():
            found[cell.input, cell.row, cell.task][cell.options.seed] = result
        task_names = list(self.grid.tasks)
        self.pooled_results = {key: _pooled(x, task_names.index(key[2])) for key, x in found.items()}
        self.rows = [self._row(x, name) for x in self.grid.inputs for name in self.grid.methods]

    def baselines(self, input_name: str, task: str) -> list[PooledResults | None]:
        """Return the results of head and of finetune."""
        rows = (self.grid.row_of(method) or "" for method in ("head", "finetune"))
        return [self.pooled_results.get((input_name, row, task)) for row in rows]

    def _row(self, input_name: str, name: str) -> MethodRow:
        tasks = self.grid.tasks_with(input_name)
        own = {task: self.pooled_results.get((input_name, name, task)) for task in tasks}
        with_baselines = {task: [pooled, *self.baselines(input_name, task)] for task, pooled in own.items()}
        standings = _standings(with_baselines, None)
        redrawn = [scores(_standings(with_baselines, draw)) for draw in range(DRAWS)]
        estimates = {}
        for key, score in scores(standings).items():
            interval = None if score.value is None else percentile_interval([x[key].value for x in redrawn])
            estimates[key] = ScoreEstimate(*score, interval)
        accuracy = {task: _accuracy(pooled, standings[task]) for task, pooled in own.items() if pooled}
        par = fmean(x.par for x in standings.values()) if all(own.values()) else None
        entry = self.grid.methods[name]
        return MethodRow(input_name, name, entry.method, entry.recipe, par, accuracy, estimates)


def paper_row_for(row: MethodRow) -> PaperRow | None:
    """Return the paper's figures for a row, if the paper has that method under that recipe."""
    return PAPER_ROWS.get((row.input, row.method)) if row.recipe == "paper" else None


def _pooled(results: dict[int, CellResult], draw_seed: int) -> PooledResults:
    hits = np.mean([result.hits() for result in results.values()], axis=0)
    groups = next(iter(results.values())).groups
    return PooledResults(results, hits, redrawn_accuracies(hits, groups, draw_seed).tolist())


def _standings(by_task: Mapping[str, list[PooledResults | None]], draw: int | None) -> dict[str, Standing]:
    standings = {}
    for task, compared in by_task.items():
        own, head, finetune = (x.accuracy_on(draw) if x else None for x in compared)
        standings[task] = Standing(own, compared[0].first.par if compared[0] else 0, head, finetune)
    return standings


def _accuracy(pooled: PooledResults, standing: Standing) -> TaskAccuracy:
    closed = None
    with suppress(UndefinedError):
        closed = gap_closed(standing)
    by_seed = {seed: result.report["accuracy"] for seed, result in pooled.results.items()}
    return TaskAccuracy(pooled.accuracy, accuracy_interval(pooled.hits, pooled.first.groups), by_seed, closed)
