"""From the cells' results to a row of accuracies and scores for each input and method."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

import msgspec
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.benchmark.triathlon.paper import PRINTED, Printed
from smtl_perception.benchmark.triathlon.records import Record
from smtl_perception.benchmark.triathlon.runner import Outcome
from smtl_perception.scoring.intervals import (
    DRAWS,
    accuracy_interval,
    percentile_interval,
    redrawn_accuracies,
)
from smtl_perception.scoring.triathlon import Standing, UndefinedError, gap_closed, scores

Interval = tuple[float, float]


class Accuracy(msgspec.Struct, frozen=True):
    """A method on a task: the mean over the seeds that finished. The interval covers test sampling only."""

    value: float
    interval: Interval
    by_seed: dict[int, float]
    gap_closed: float | None


class Estimate(msgspec.Struct, frozen=True):
    """A score, as `scoring.triathlon.Score` has it, and its interval where it has one."""

    value: float | None
    undefined: dict[str, str]
    partial: float | None
    interval: Interval | None


class Row(msgspec.Struct, frozen=True):
    """A method on every task that has an input. A task with no result has no accuracy."""

    input: str
    name: str
    method: str
    recipe: str
    par: float | None
    accuracy: dict[str, Accuracy]
    scores: dict[str, Estimate]


@dataclass(frozen=True)
class Pool:
    """One method's results for a task and input, by seed, and its accuracy on redrawn test sets."""

    records: dict[int, Record]
    hits: Array
    draws: list[float]

    @property
    def first(self) -> Record:
        """The result of the first seed that finished."""
        return next(iter(self.records.values()))

    @property
    def accuracy(self) -> float:
        """The mean over seeds, from whole counts so that equal accuracies compare equal."""
        return round(float(self.hits.sum()) * len(self.records)) / (len(self.hits) * len(self.records))

    def mean(self, key: str) -> float | None:
        """Average one value of `smtl evaluate` over the seeds."""
        values = [record.report[key] for record in self.records.values()]
        return None if None in values else fmean(values)


class Summary:
    """A grid's rows, and the pools behind them by input, row and task."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.grid = outcome, outcome.plan.grid
        found: dict[tuple[str, str, str], dict[int, Record]] = defaultdict(dict)
        for cell, record in outcome.records.items():
            found[cell.input, cell.row, cell.task][cell.options.seed] = record
        self.pools = {key: _pooled(x, list(self.grid.tasks).index(key[2])) for key, x in found.items()}
        self.rows = [self._row(x, name) for x in self.grid.inputs for name in self.grid.methods]

    def baselines(self, input_name: str, task: str) -> list[Pool | None]:
        """Return the results of head and of finetune."""
        rows = (self.grid.row_of(method) or "" for method in ("head", "finetune"))
        return [self.pools.get((input_name, row, task)) for row in rows]

    def _row(self, input_name: str, name: str) -> Row:
        own = {task: self.pools.get((input_name, name, task)) for task in self.grid.tasks_with(input_name)}
        trios = {task: [pool, *self.baselines(input_name, task)] for task, pool in own.items()}
        standings = _standings(trios, None)
        redrawn = [scores(_standings(trios, draw)) for draw in range(DRAWS)]
        estimates = {
            key: Estimate(
                *score,
                None if score.value is None else percentile_interval([x[key].value for x in redrawn]),
            )
            for key, score in scores(standings).items()
        }
        accuracy = {task: _accuracy(pool, standings[task]) for task, pool in own.items() if pool}
        par = fmean(x.par for x in standings.values()) if all(own.values()) else None
        entry = self.grid.methods[name]
        return Row(input_name, name, entry.method, entry.recipe, par, accuracy, estimates)


def printed_for(row: Row) -> Printed | None:
    """Return the paper's figures for a row, if the paper has that method under that recipe."""
    return PRINTED.get((row.input, row.method)) if row.recipe == "paper" else None


def _pooled(records: dict[int, Record], draw_seed: int) -> Pool:
    hits = np.mean([record.hits() for record in records.values()], axis=0)
    groups = next(iter(records.values())).groups
    return Pool(records, hits, redrawn_accuracies(hits, groups, draw_seed).tolist())


def _standings(trios: Mapping[str, list[Pool | None]], draw: int | None) -> dict[str, Standing]:
    standings = {}
    for task, pools in trios.items():
        own, head, finetune = (
            None if pool is None else pool.accuracy if draw is None else pool.draws[draw] for pool in pools
        )
        standings[task] = Standing(own, pools[0].first.par if pools[0] else 0, head, finetune)
    return standings


def _accuracy(pool: Pool, standing: Standing) -> Accuracy:
    closed = None
    with suppress(UndefinedError):
        closed = gap_closed(standing)
    by_seed = {seed: record.report["accuracy"] for seed, record in pool.records.items()}
    return Accuracy(pool.accuracy, accuracy_interval(pool.hits, pool.first.groups), by_seed, closed)
