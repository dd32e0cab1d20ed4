"""Each method's packs in one `Perception`: does a new task change the earlier ones, and how fast are they?"""

import os
import platform
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import cycle, islice

import msgspec
import numpy as np

from smtl_perception.benchmark.saved import digest, load, save
from smtl_perception.benchmark.triathlon.cell import RESULT
from smtl_perception.benchmark.triathlon.plan import Cell, GridPlan
from smtl_perception.camera import Box, Frame
from smtl_perception.datasets import Sample
from smtl_perception.errors import SmtlError
from smtl_perception.file_version import file_version
from smtl_perception.progress import Progress
from smtl_perception.runtime import Perception

THREADS = 2
_WARM_UP_RUNS, _TIMED_RUNS = 4, 24

_Probe = tuple[Frame, list[Box]]


class TaskSequence(msgspec.Struct, kw_only=True):
    """One method's tasks for one input and seed, in the order in which they were added."""

    row: str
    input: str
    seed: int
    tasks: list[str]
    changes: list[str] = []
    latency_ms: dict[str, float] = {}
    together_ms: float | None = None
    failure: str | None = None


class Serving(msgspec.Struct, frozen=True):
    """Every sequence, measured by one process."""

    key: str
    machine: str
    sequences: list[TaskSequence]


def measure_serving(plan: GridPlan, finished: Sequence[Cell], progress: Progress) -> Serving:
    """Measure every sequence anew if any result is new, so that latencies never come from different runs."""
    path = plan.out / "serving.json"
    key = digest([(cell.folder.name, file_version(cell.folder / RESULT)) for cell in finished])
    if (saved := load(path, Serving)) and saved.key == key and not any(x.failure for x in saved.sequences):
        return saved
    groups: dict[tuple[str, str, int], list[Cell]] = defaultdict(list)
    for cell in finished:
        groups[cell.row, cell.input, cell.options.seed].append(cell)
    sequences = []
    for (row, input_name, seed), cells in progress("Adding tasks in turn", groups.items(), len(groups)):
        sequence = TaskSequence(row=row, input=input_name, seed=seed, tasks=[cell.task for cell in cells])
        try:
            probes = {task: list(map(_probe, plan.data[task].probes)) for task in sequence.tasks}
            _add_in_turn(sequence, cells, probes)
        except SmtlError as error:
            sequence.failure = str(error)
        sequences.append(sequence)
    serving = Serving(key, f"{platform.machine()}, {os.cpu_count()} cores", sequences)
    save(path, serving)
    return serving


def _probe(sample: Sample) -> _Probe:
    frame = sample.load()
    return frame, [sample.box_in(frame)]


def _add_in_turn(sequence: TaskSequence, cells: Sequence[Cell], probes: Mapping[str, list[_Probe]]) -> None:
    first_answers: dict[str, bytes] = {}
    for count, added in enumerate(cells, 1):
        packs = [cell.pack for cell in cells[:count]]
        with closing(Perception.load(packs, threads=THREADS, precision=added.precision)) as perception:
            for task in perception.tasks:
                # JSON keeps every bit of a float.
                answers = msgspec.json.encode(
                    [perception.process_frame(*x).tasks[task] for x in probes[task]]
                )
                if first_answers.setdefault(task, answers) != answers:
                    sequence.changes.append(f"{task} changed when {added.task} was added")
            if count == len(cells):
                _time(sequence, perception, probes)


def _time(sequence: TaskSequence, perception: Perception, probes: Mapping[str, list[_Probe]]) -> None:
    for name, task in perception.tasks.items():
        with closing(Perception({name: task.task}, perception.trunk, threads=THREADS)) as alone:
            sequence.latency_ms[name] = _median_ms(alone, probes[name])
    largest = max(probes.values(), key=lambda task_probes: task_probes[0][0].rgb.size)
    sequence.together_ms = _median_ms(perception, largest)


def _median_ms(perception: Perception, probes: Sequence[_Probe]) -> float:
    times_s = []
    for probe in islice(cycle(probes), _WARM_UP_RUNS + _TIMED_RUNS):
        start_s = time.perf_counter()
        perception.process_frame(*probe)
        times_s.append(time.perf_counter() - start_s)
    return 1000 * float(np.median(times_s[_WARM_UP_RUNS:]))
