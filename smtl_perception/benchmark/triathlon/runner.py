"""Running a grid: the cells that are left, then what needs all of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from smtl_perception.benchmark.triathlon.cell import CellResult, result_of, run_cell
from smtl_perception.benchmark.triathlon.plan import Cell, GridPlan
from smtl_perception.benchmark.triathlon.serving import Serving, measure_serving
from smtl_perception.outputs import require_writable
from smtl_perception.progress import Progress, prefixed, silently

_NOT_SHARED = (
    "its worker's result cannot be seen from here. Put --out on a file system that the workers share."
)


@dataclass(frozen=True)
class GridRun:
    """A plan's finished cells, and why each of the others failed."""

    plan: GridPlan
    results: dict[Cell, CellResult]
    failures: dict[Cell, str]
    serving: Serving

    def problems(self) -> list[str]:
        """List all that went wrong."""
        found = [f"{cell.title}: {why}" for cell, why in self.failures.items()]
        for x in self.serving.sequences:
            found += [f"{x.row} {x.input} seed {x.seed}: {why}" for why in (*x.changes, x.failure) if why]
        return found


def run_plan(
    plan: GridPlan,
    scheduler: str | None = None,
    progress: Progress = silently,
    note: Callable[[str], None] = lambda _: None,
) -> GridRun:
    """Run the unfinished cells here, or through a Dask scheduler, and `note` how each one ends."""
    require_writable(plan.out / "report.json", replace=True)
    results = {cell: result for cell in plan.cells if (result := result_of(cell))}
    left = [cell for cell in plan.cells if cell not in results]
    note(f"{len(results)} of {len(plan.cells)} cells are finished already.")
    failures = {}
    for cell, failure in _run_all(left, scheduler, progress):
        if result := result_of(cell):
            results[cell] = result
            took_s = (result.training_s or 0) + result.scoring_s
            note(f"{cell.title}: {result.report['accuracy']:.1%} in {took_s:.0f} s")
        else:
            failures[cell] = failure or _NOT_SHARED
            note(f"{cell.title} failed: {failures[cell]}")
    results = {cell: results[cell] for cell in plan.cells if cell in results}
    return GridRun(plan, results, failures, measure_serving(plan, list(results), progress))


def _run_all(cells: list[Cell], address: str | None, progress: Progress) -> Iterator[tuple[Cell, str | None]]:
    if address and cells:
        from smtl_perception.benchmark.triathlon.cluster import run_on_cluster

        yield from progress("Cells", run_on_cluster(cells, address), len(cells))
    else:
        for number, cell in enumerate(cells, 1):
            yield cell, run_cell(cell, prefixed(f"Cell {number}/{len(cells)}", progress))
