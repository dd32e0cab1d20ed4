"""Teach a data set's labels from a few crops each, one showing at a time, and score the test part."""

from __future__ import annotations

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import part_of
from smtl_perception.runtime.perception import Perception
from smtl_perception.tasks.answers import ObjectsAnswer
from smtl_perception.teaching.teacher import Teacher


def _teach(teacher: Teacher, samples: list[Sample]) -> float:
    """Show some samples' label, and return the seconds from stopping to the pack."""
    with teacher.show("things", samples[0].label, "objects") as showing:
        for sample in samples:
            showing.add(sample.load(), sample.box)
        start_s = time.monotonic()
        showing.finish()
        return time.monotonic() - start_s


def _score(pack: Path, samples: list[Sample], taught: list[str]) -> str:
    with closing(Perception.load(pack, threads=1)) as perception:
        answers = []
        for sample in samples:
            frame = sample.load()
            answer = perception.process_frame(frame, [sample.box_in(frame)]).tasks[pack.stem]
            assert isinstance(answer, ObjectsAnswer)
            answers.append((answer.objects[0].label == sample.label, answer.objects[0].status == "known"))
    right, known = np.array(answers).T
    own = np.isin([sample.label for sample in samples], taught)
    others = f"{1 - known[~own].mean():.1%}" if not own.all() else "-"
    return f"{right[own].mean():.1%} | {known[own].mean():.1%} | {right[own & known].mean():.1%} | {others}"


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    name: str = "hots",
    crops: int = 10,
    labels: Annotated[int | None, typer.Option(help="Teach only this many, drawn by the seed.")] = None,
    seeds: int = 3,
) -> None:
    """Print a row for each seeded draw of crops from the training part."""
    samples = read_dataset(data / name)
    training = part_of(samples, "train")
    print("| Seed | Labels | Right | `known` | Right when `known` | Untaught, abstained | Longest wait |")
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        taught = rng.permutation(sorted({sample.label for sample in training}))[:labels].tolist()
        with TemporaryDirectory() as folder:
            teacher, waits_s = Teacher(folder), []
            for label in taught:
                own = [sample for sample in training if sample.label == label]
                waits_s.append(_teach(teacher, [own[index] for index in rng.permutation(len(own))[:crops]]))
            scores = _score(teacher.pack_of("things"), part_of(samples, "test"), taught)
        print(f"| {seed} | {len(taught)} | {scores} | {max(waits_s):.2f} s |", flush=True)


if __name__ == "__main__":
    typer.run(main)
