"""Time a showing's start and stop in a task that is nearly full, as after a restart."""

from __future__ import annotations

import csv
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sample import Sample
from smtl_perception.runtime.perception import Perception
from smtl_perception.teaching.showing import MOST_TASK_FRAMES
from smtl_perception.teaching.teacher import Teacher

_REAL_FRAMES, _NEW_FRAMES, _LABELS = 200, 20, 40


def _fill(teacher: Teacher, kind: str, samples: list[Sample]) -> None:
    """Teach a few real frames, and list them again and again under other labels, which is far quicker."""
    with teacher.show("full", "0", kind) as showing:
        for sample in samples:
            showing.add(sample.load())
        showing.finish()
    table = teacher.folder / "full.taught" / "labels.csv"
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for index, row in enumerate(islice(cycle(rows), MOST_TASK_FRAMES - _NEW_FRAMES)):
            label = index * _LABELS // MOST_TASK_FRAMES
            writer.writerow(row | {"label": label, "group": label, "time": index})


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
) -> None:
    """Print a row for each kind."""
    print("| Kind | Frames | To start | From the stop to a running task | Processor time in that |")
    for kind, name in (("place", "gardens_point/day_left"), ("objects", "hots")):
        samples = read_dataset(data / name)[:_REAL_FRAMES]
        with TemporaryDirectory() as folder:
            _fill(Teacher(folder), kind, samples[_NEW_FRAMES:])
            perception = Perception.load(folder, threads=1)
            start_s = time.monotonic()
            showing = Teacher(folder, perception.trunk).show("full", "new")
            starting_s = time.monotonic() - start_s
            for sample in samples[:_NEW_FRAMES]:
                showing.add(sample.load())
            stop_s, used_s = time.monotonic(), time.process_time()
            perception.prepare(showing.finish())
            waited_s, used_s = time.monotonic() - stop_s, time.process_time() - used_s
            print(f"| {kind} | {MOST_TASK_FRAMES} | {starting_s:.1f} s | {waited_s:.1f} s | {used_s:.1f} s |")


if __name__ == "__main__":
    typer.run(main)
