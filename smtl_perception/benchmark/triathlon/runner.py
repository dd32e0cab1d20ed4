"""Running a grid: the cells that are left, then what needs all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from smtl_perception.benchmark.triathlon.cell import record_of, run_cell
from smtl_perception.benchmark.triathlon.plan import Cell, Plan
from smtl_perception.benchmark.triathlon.records import Record
from smtl_perception.benchmark.triathlon.serving import Serving, measure_serving
from smtl_perception.errors import SmtlError
from smtl_perception.progress import Progress, silently

T = TypeVar("T")
_NOT_SHARED = (
    "its worker's result cannot be seen from here. Put --out on a file system that the workers share."
)


@dataclass(frozen=True)
class Outcome:
    """A plan's finished cells, and why each of the others failed."""

    plan: Plan
    records: dict[Cell, Record]
    failures: dict[Cell, str]
    serving: Serving

    def problems(self) -> list[str]:
        """List all that went wrong."""
        found = [f"{cell.title}: {why}" for cell, why in self.failures.items()]
        for x in self.serving.lineups:
            found += [f"{x.row} {x.input} seed {x.seed}: {why}" for why in (*x.changes, x.failure) if why]
        return found


def run_plan(
    plan: Plan,
    scheduler: str | None = None,
    progress: Progress = silently,
    tell: Callable[[str], None] = lambda _: None,
) -> Outcome:
    """Run the unfinished cells here, or through a Dask scheduler, and `tell` how each one ends."""
    try:
        (plan.out / "cells").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SmtlError(
            f"{plan.out}: cannot write there ({error.strerror}). Choose another --out."
        ) from error
    records = {cell: record for cell in plan.cells if (record := record_of(cell))}
    left = [cell for cell in plan.cells if cell not in records]
    tell(f"{len(records)} of {len(plan.cells)} cells are finished already.")
    failures = {}
    for cell, failure in (
        _on_cluster(left, scheduler, progress) if scheduler and left else _here(left, progress)
    ):
        if record := record_of(cell):
            records[cell] = record
            took_s = (record.training_s or 0) + record.scoring_s
            tell(f"{cell.title}: {record.report['accuracy']:.1%} in {took_s:.0f} s")
        else:
            failures[cell] = failure or _NOT_SHARED
            tell(f"{cell.title} failed: {failures[cell]}")
    records = {cell: records[cell] for cell in plan.cells if cell in records}
    return Outcome(plan, records, failures, measure_serving(plan, list(records), progress))


def _here(cells: Sequence[Cell], progress: Progress) -> Iterator[tuple[Cell, str | None]]:
    for number, cell in enumerate(cells, 1):
        yield cell, run_cell(cell, _prefixed(f"Cell {number}/{len(cells)}", progress))


def _on_cluster(cells: Sequence[Cell], address: str, progress: Progress) -> Iterable[tuple[Cell, str | None]]:
    from smtl_perception.benchmark.triathlon.cluster import run_on_cluster

    return progress("Cells", run_on_cluster(cells, address), len(cells))


def _prefixed(prefix: str, progress: Progress) -> Progress:
    def report(title: str, steps: Iterable[T], total: int, /) -> Iterable[T]:
        return progress(f"{prefix}: {title}", steps, total)

    return report
