"""Rebuild the demo's bag, truth and four packs from the rendered flat."""

from __future__ import annotations

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from smtl_perception.cli.demo_show import BAG, DEMO, PACKS, TRUTH
from smtl_perception.cli.terminal import progress_bar
from smtl_perception.datasets.bags.writer import write_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.model.pack import SUFFIX
from smtl_perception.scoring.drive import read_truths
from smtl_perception.tasks.answers import UNKNOWN
from smtl_perception.training.job import train
from smtl_perception.training.options import Options
from tools.flat import generate

DATA = {"objects": "objects", "rotation": "objects", "scene": "scenes", "place": "places"}


def build(flat: Path, out: Path) -> None:
    """Make the demo's folder from a rendered flat, training with the default options."""
    (out / PACKS.name).mkdir(parents=True)
    for kind, folder in DATA.items():
        pack = train(kind, flat / folder, Options(), progress_bar)
        (out / PACKS.name / f"{kind}{SUFFIX}").write_bytes(pack.to_bytes())
    write_bag(read_dataset(flat / "evening"), out / BAG.name, compressed=True)
    taught = {sample.label for sample in read_dataset(flat / DATA["place"])}
    truths = read_truths(flat / "evening" / "truth.jsonl")
    for truth in truths:
        truth.place = truth.place if truth.place in taught else UNKNOWN
    (out / TRUTH.name).write_bytes(msgspec.json.Encoder().encode_lines(truths))


def main() -> None:
    """Render the flat and replace the shipped demo."""
    with TemporaryDirectory() as scratch:
        generate(Path(scratch, "flat"))
        build(Path(scratch, "flat"), Path(scratch, "demo"))
        shutil.rmtree(DEMO, ignore_errors=True)
        shutil.move(Path(scratch, "demo"), DEMO)


if __name__ == "__main__":
    main()
