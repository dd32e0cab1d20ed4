"""Score the default place task on Gardens Point by day and night, with three places left untaught."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from smtl_perception.arrays import Array
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.scoring.evaluation import run_trial
from smtl_perception.training.job import train
from smtl_perception.training.options import Options

UNTAUGHT = ("Terrace", "TimberArcade", "PalmPath")


def _shares(walks: Path, drives: list[str], options: Options) -> Array:
    """Return the two tasks' shares and the calibration error for each drive, forwards and backwards."""
    rows = []
    with TemporaryDirectory() as scratch:
        pack = Path(scratch, "rooms.safetensors")
        pack.write_bytes(train("place", walks / "day_left", options).to_bytes())
        for drive in drives:
            forwards = read_dataset(walks / drive)
            backwards = [replace(late, time=s.time) for s, late in zip(forwards, forwards[::-1], strict=True)]
            for samples in (forwards, backwards):
                report = run_trial(pack, samples).report()
                shares = [report[task] / len(samples) for task in ("score_single", "score_sequence")]
                rows.append([*shares, report["calibration_error"]])
    return np.array(rows)


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    drives: Annotated[list[str] | None, typer.Argument(help="Only these test drives.")] = None,
    choices: Annotated[int, typer.Option(help="How many seeded random choices of untaught places.")] = 5,
    method: Annotated[str | None, typer.Option(help="As for smtl train.")] = None,
) -> None:
    """Print shares of the contest's top score as Markdown."""
    walks, drives = data / "gardens_point", drives or ["day_right", "night_right"]
    places = sorted({sample.label for sample in read_dataset(walks / "day_left")})
    drawn = [
        np.random.default_rng(seed).choice(places, len(UNTAUGHT), replace=False) for seed in range(choices)
    ]
    print("| Untaught | Test drive | Played | Single frames | Sequence | Calibration error |")
    print("|---" * 6 + "|")
    for name, sets in ((", ".join(UNTAUGHT), [UNTAUGHT]), (f"{choices} random choices", drawn)):
        if tables := [_shares(walks, drives, Options(method, exclude=tuple(map(str, x)))) for x in sets]:
            runs = product(drives, ("forwards", "backwards"))
            for (drive, way), (single, sequence, error) in zip(runs, np.mean(tables, axis=0), strict=True):
                print(
                    f"| {name} | `{drive}` | {way} | {single:.1%} | {sequence:.1%} | {error:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    typer.run(main)
