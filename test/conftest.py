import csv
import fcntl
import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from smtl_perception.cli.demo_show import PACKS
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.runtime.backbone import load_backbone
from tools.flat import generate

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Threads that wait for each other by spinning can cost ten times the work on a busy machine. Torch takes its
# thread count from the first of these. A library reads them when it is loaded, in a child process too.
os.environ.setdefault("MKL_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


@pytest.fixture(scope="session")
def flat(pytestconfig, tmp_path_factory):
    """A small rendering of the flat that the shipped packs were trained on.

    It is kept in pytest's cache until the renderer changes. Each run gets a copy, which no other run sees.
    """
    options = {"amount": 0.25, "width_px": 320}
    sources = [file.read_bytes() for file in sorted((pytestconfig.rootpath / "tools/flat").glob("*.py"))]
    digest = hashlib.sha256(repr((sources, options)).encode()).hexdigest()[:16]
    cache = pytestconfig.cache.mkdir("flat")
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cache / digest).exists():
            # This clears away older renderings, and one that was interrupted.
            for folder in filter(Path.is_dir, cache.iterdir()):
                shutil.rmtree(folder)
            generate(cache / "draft", **options)
            (cache / "draft").rename(cache / digest)
        return shutil.copytree(cache / digest, tmp_path_factory.mktemp("flat"), dirs_exist_ok=True)


@pytest.fixture(scope="session")
def packs(tmp_path_factory):
    """A copy of the demo's four packs."""
    return Path(shutil.copytree(PACKS, tmp_path_factory.mktemp("shipped") / "packs"))


@pytest.fixture(scope="session")
def backbone():
    return load_backbone()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SMTL_DATA"):
        pytest.skip("set SMTL_DATA to the folder of real data sets")
    return Path(os.environ["SMTL_DATA"]).resolve()


@pytest.fixture(scope="session")
def table_view(flat):
    """The rendered frame in which the objects on a table are largest, with their samples."""
    rows = max(
        (rows for rows in by_frame(read_dataset(flat / "objects")) if len(rows) == 3),
        key=lambda rows: min(row.box[2] - row.box[0] for row in rows),
    )
    return rows[0].load(), rows


@pytest.fixture
def subset(flat, tmp_path):
    """Write a data set of some rows of one of the flat's."""

    def write(name, rows=slice(None), drop=(), to="data"):
        with (flat / name / "labels.csv").open() as file:
            records = list(csv.DictReader(file))[rows]
        for record in records:
            record.update({column: flat / name / record[column] for column in ("image", "depth")})
        (tmp_path / to).mkdir()
        with (tmp_path / to / "labels.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, [c for c in records[0] if c not in drop], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(records)
        return tmp_path / to

    return write


HIDING = """
import sys
from importlib.machinery import PathFinder

find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {hidden!r} else find_spec(name, *rest)
import smtl_perception.__main__
"""


@pytest.fixture(scope="session")
def smtl_without():
    """The smtl command, in a Python that cannot find some packages."""
    return lambda *hidden: [sys.executable, "-c", HIDING.format(hidden=hidden)]
