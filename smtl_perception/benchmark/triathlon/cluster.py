"""Running cells on a Dask cluster whose workers see the same files as this process."""

import threading
from collections.abc import Iterator, Sequence

from distributed import Client, KilledWorker, as_completed

from smtl_perception.benchmark.triathlon.cell import run_cell
from smtl_perception.benchmark.triathlon.plan import Cell
from smtl_perception.errors import SmtlError

# Training sets thread counts for its whole process, and uses every core itself.
_ONE_CELL_A_PROCESS = threading.Lock()


def run_on_cluster(cells: Sequence[Cell], address: str) -> Iterator[tuple[Cell, str | None]]:
    """Yield each cell as it ends, with why it failed. Dask hands a dead worker's cell to another."""
    try:
        client = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SmtlError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one, or leave out --scheduler."
        ) from error
    with client:
        futures = {
            client.submit(_work, cell, key=f"{cell.folder.name}-{client.id}", priority=-index): cell
            for index, cell in enumerate(cells)
        }
        for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            try:
                failure = future.result()
            except KilledWorker:
                failure = "every worker that took it died. Give the workers more memory or time."
            except Exception as error:  # noqa: BLE001 - such as a worker without this package.
                failure = f"the cluster could not run it ({type(error).__name__}: {error})."
            yield futures[future], failure


def _work(cell: Cell) -> str | None:
    with _ONE_CELL_A_PROCESS:
        return run_cell(cell)
