import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest
from distributed import Client, LocalCluster

from smtl_perception.benchmark.triathlon.cell import CHECKPOINT
from smtl_perception.benchmark.triathlon.runner import run_plan
from smtl_perception.errors import SmtlError
from smtl_perception.training.adapters import checkpoint
from smtl_perception.training.job import train


@pytest.fixture
def client():
    with (
        LocalCluster(
            n_workers=2,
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
    plan = plan_of(methods={"batchnorm": {"epochs": 1, "tasks": {"things": {"epochs": 8}}}})
    long = plan.cells[0]

    def save_every_epoch():
        checkpoint.SAVE_AFTER_S = (60, 0)
        return os.getpid()

    pids = client.run(save_every_epoch)
    client.forward_logging("smtl_perception")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_plan, plan, client.scheduler.address)
        deadline_s = time.monotonic() + 120
        while not (long.folder / CHECKPOINT).exists():
            assert time.monotonic() < deadline_s
            assert not running.done(), running.result().problems()
            time.sleep(0.01)
        (busy,) = (worker for worker, keys in client.processing().items() if long.folder.name in str(keys))
        os.kill(pids[busy], signal.SIGKILL)
        assert not long.pack.exists()
        outcome = running.result(120)
    assert (outcome.problems(), list(outcome.records)) == ([], plan.cells)
    assert "Resuming after step" in caplog.text
    assert not (long.folder / CHECKPOINT).exists()
    # On a worker too, because Dask's thread limits change the rounding.
    survivor = pids.keys() - {busy}
    unbroken = client.submit(lambda: train(long.kind, long.data, long.options).to_bytes(), workers=survivor)
    assert long.pack.read_bytes() == unbroken.result(120)


def test_a_scheduler_that_is_not_there_is_one_clear_error(plan_of):
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(SmtlError, match="Cannot reach a Dask scheduler"):
            run_plan(plan_of(), f"tcp://127.0.0.1:{unused.getsockname()[1]}")
