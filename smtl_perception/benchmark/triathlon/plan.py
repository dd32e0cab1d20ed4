"""From a grid and its data to the list of cells, with every mistake found before anything trains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from smtl_perception.benchmark.saved import digest
from smtl_perception.benchmark.triathlon.grid import Grid, TaskEntry
from smtl_perception.datasets import Sample
from smtl_perception.datasets.files import Paths
from smtl_perception.datasets.needs import require
from smtl_perception.errors import SmtlError
from smtl_perception.model import SUFFIX
from smtl_perception.scoring.evaluation import read_test_part
from smtl_perception.training import Options
from smtl_perception.training.options import select_samples

_PROBES = 8
_HASHED_PICTURES = 32


@dataclass(frozen=True)
class Cell:
    """One pack to train and score. Its folder's name holds a digest of all that decides its result."""

    task: str
    row: str
    input: str
    kind: str
    data: Path
    options: Options
    precision: str
    folder: Path

    @property
    def title(self) -> str:
        """The cell, for a person."""
        return f"{self.task} {self.row} {self.input} seed {self.options.seed}"

    @property
    def pack(self) -> Path:
        """Where the pack is written."""
        return self.folder / f"{self.task}{SUFFIX}"


@dataclass(frozen=True)
class TaskData:
    """What a task's data turned out to hold. The probes are a few of its test samples."""

    path: Path
    options: Options
    digest: str
    labels: int
    training_samples: int
    test_samples: int
    probes: list[Sample]


@dataclass(frozen=True)
class GridPlan:
    """Everything to do. For each seed, input and method, the cells follow the order of the tasks."""

    grid: Grid
    data: dict[str, TaskData]
    cells: list[Cell]
    out: Path


def make_plan(grid: Grid, data_root: Path, out: Path) -> GridPlan:
    """Read each task's data and lay out the cells, with absolute paths for workers."""
    data, out = {}, out.absolute()
    for name, task in grid.tasks.items():
        try:
            data[name] = _task_data(task, grid, data_root.absolute())
        except SmtlError as error:
            raise SmtlError(f"the task {name}: {error}") from error
    cells = []
    for seed, input_name, (row, entry) in product(grid.seeds, grid.inputs, grid.methods.items()):
        for name in grid.tasks_with(input_name):
            chosen = {key: x for key, x in grid.hyperparameters(name, row).items() if x is not None}
            chosen |= {"method": entry.method, "recipe": entry.recipe, "input": input_name, "seed": seed}
            kind, found = grid.tasks[name].kind, data[name]
            # A cell begun on one device may be finished on another.
            key = digest([kind, found.digest, grid.precision, chosen | {"device": None}])
            folder = out / "cells" / f"{name}-{row}-{input_name}-{seed}-{key}"
            options = replace(found.options, **chosen)
            cells.append(Cell(name, row, input_name, kind, found.path, options, grid.precision, folder))
    return GridPlan(grid, data, cells, out)


def _task_data(task: TaskEntry, grid: Grid, root: Path) -> TaskData:
    path = _located(task.data, root)
    if not path.exists():
        raise SmtlError(
            f"there is no {path}. Correct its `data`, or pass --data with the folder that holds it."
        )
    options = Options(
        split=None if task.split is None else str(task.split),
        symmetry=task.symmetry,
        exclude=task.exclude,
        validation=_located(task.validation, root) if task.validation else None,
        source=task.source,
    )
    training, validation = select_samples(task.kind, path, options)
    test = read_test_part(path, options.split, options.symmetry, options.source)
    everything = [*training, *validation, *test]
    require(everything, task.kind, "rgb")
    if set(task.inputs) & set(grid.inputs) != {"rgb"} and any(x.depth is None for x in everything):
        raise SmtlError(f"{path} lacks depth images. Add them, or give the task `inputs: [rgb]`.")
    if not test[0].split:
        raise SmtlError(f"{path} has no test part, so it would be scored on what it learnt. Give it a split.")
    key = digest([task.symmetry, *map(_listing, (training, validation, test))])
    labels = len({sample.label for sample in training})
    probes = _evenly_spaced(test, _PROBES)
    return TaskData(path, options, key, labels, len(training) + len(validation), len(test), probes)


def _located(typed: str, root: Path) -> Path:
    return Paths(root).find(str(Path(typed.replace("\\", "/")).expanduser()))


def _listing(samples: Sequence[Sample]) -> list[Any]:
    """Describe samples wherever they are kept. Reading every picture would take minutes."""
    rows = [(x.image.name, x.label, x.group, x.quaternion_xyzw, x.box, bool(x.symmetry)) for x in samples]
    return [rows, [sample.fingerprint() for sample in _evenly_spaced(samples, _HASHED_PICTURES)]]


def _evenly_spaced(samples: Sequence[Sample], count: int) -> list[Sample]:
    return [samples[i] for i in np.linspace(0, len(samples) - 1, min(count, len(samples)), dtype=int)]
