import os
import signal
import socket

import dask
import pytest
from distributed import Client, LocalCluster

from smtl_perception.benchmark.triathlon import cell as cells
from smtl_perception.benchmark.triathlon.runner import run_plan
from smtl_perception.errors import SmtlError
from smtl_perception.training.adapters import loop
from smtl_perception.training.job import train


@pytest.fixture
def client():
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_killed_workers_cell_is_resumed_by_another(plan_of, client, caplog):
    plan = plan_of(methods={"batchnorm": {"epochs": 1, "tasks": {"things": {"epochs": 3}}}})
    long = plan.cells[0]
    saved = long.folder / cells.CHECKPOINT

    def die_after_the_first_checkpoint():
        def progress(_title, steps, _total):
            for step in steps:
                if saved.exists():
                    os.kill(os.getpid(), signal.SIGKILL)
                yield step

        loop.SAVE_AFTER_S = (60, 0)
        cells.train = lambda kind, data, options, _: train(kind, data, options, progress)
        return os.getpid()

    # Dask replaces the dead worker with a new process, which has none of these changes.
    (first_pid,) = client.run(die_after_the_first_checkpoint).values()
    client.forward_logging("smtl_perception")
    run = run_plan(plan, client.scheduler.address)
    assert (run.problems(), list(run.results)) == ([], plan.cells)
    assert client.submit(os.getpid).result(120) != first_pid
    assert "Resuming after step" in caplog.text
    assert not saved.exists()
    # On a worker too, because Dask's thread limits change the rounding.
    unbroken = client.submit(lambda: train(long.kind, long.data, long.options).to_bytes())
    assert long.pack.read_bytes() == unbroken.result(120)


def test_a_scheduler_that_is_not_there_is_one_clear_error(plan_of):
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(SmtlError, match="Cannot reach a Dask scheduler"):
            run_plan(plan_of(), f"tcp://127.0.0.1:{unused.getsockname()[1]}")
