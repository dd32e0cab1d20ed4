"""Score the depth cut-out on real tables, and how a pack names what it finds."""

from __future__ import annotations

import csv
import json
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import typer

from smtl_perception import Perception
from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.geometry import joined
from smtl_perception.camera.regions import Box, overlap
from smtl_perception.datasets.sample import Sample
from smtl_perception.detection.segmentation import segment_objects
from smtl_perception.drawing.annotation import annotate
from smtl_perception.tasks.answers import ObjectsAnswer

SETS = ("hots", "mosd")
TARGET = 0.8
# Too flat to show in depth: finding one is no mistake, and missing one is none either.
FLAT = frozenset(
    {"pen", "marker", "fork", "knife", "spoon", "scissors", "plate", "book", "keyboard", "laptop"}
)
_LEAST_OVERLAP = 0.5
_REPEATS = 30


class View(NamedTuple):
    """A frame, with each object's box and category."""

    name: str
    frame: Frame
    boxes: list[Box]
    categories: list[str]


class Score(NamedTuple):
    """Objects found, of those that are not flat; and boxes that are an object, of all boxes."""

    found: int
    wanted: int
    right: int
    given: int


def read_views(folder: Path) -> list[View]:
    """Read a set's frames, with an object's parts merged into one box."""
    views = []
    for file in sorted(folder.glob("*.json")):
        truth = json.loads(file.read_text())
        boxes: dict[int, Box] = {}
        categories: dict[int, str] = {}
        for index, part in enumerate(truth["objects"]):
            key, box = part.get("object", index), tuple(part["box"])
            boxes[key], categories[key] = joined(boxes.get(key, box), box), part.get("category", "")
        depth = file.with_name(f"{file.stem}_depth.png")
        frame = Sample(file.with_suffix(".jpg"), "", depth, intrinsics=Intrinsics.of(truth["K"])).load()
        views.append(View(file.stem, frame, [*boxes.values()], [*categories.values()]))
    return views


def matches(boxes: list[Box], view: View) -> dict[int, str]:
    """Pair boxes with objects one to one, best overlap first. Return each paired box's category."""
    pairs = [(overlap(a, b), i, j) for i, a in enumerate(boxes) for j, b in enumerate(view.boxes)]
    paired: dict[int, int] = {}
    for share, box, thing in sorted(pairs, reverse=True):
        if share >= _LEAST_OVERLAP and box not in paired and thing not in paired.values():
            paired[box] = thing
    return {box: view.categories[thing] for box, thing in paired.items()}


def score(views: list[View]) -> Score:
    """Cut the objects out of each frame."""
    boxes = [[thing.box for thing in segment_objects(view.frame) or []] for view in views]
    found = [c for some, view in zip(boxes, views, strict=True) for c in matches(some, view).values()]
    wanted = sum(category not in FLAT for view in views for category in view.categories)
    return Score(sum(category not in FLAT for category in found), wanted, len(found), sum(map(len, boxes)))


def _milliseconds(frame: Frame) -> float:
    times_s = []
    for _ in range(_REPEATS):
        start_s = time.thread_time()
        segment_objects(frame)
        times_s.append(time.thread_time() - start_s)
    return 1000 * statistics.median(times_s)


def _train_without(groups: set[str], crops: Path, pack: Path) -> None:
    with (crops / "labels.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["group"] not in groups]
    with (pack.parent / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(
            row | {key: (crops / row[key]).resolve() for key in ("image", "depth")} for row in rows
        )
    train = "train", "objects", str(pack.parent), "--out", str(pack)
    subprocess.run([sys.executable, "-m", "smtl_perception", *train], check=True, stdout=sys.stderr)


def _named_right(views: list[View], perception: Perception, out: Path) -> list[bool]:
    right = []
    for view in views:
        result = perception.process_frame(view.frame)
        (answer,) = result.tasks.values()
        assert isinstance(answer, ObjectsAnswer)
        paired = matches([found.box for found in answer.objects], view)
        right += [answer.objects[index].label == category for index, category in paired.items()]
        cv2.imwrite(str(out / f"{view.name}.png"), annotate(view.frame.rgb, result)[..., ::-1])
    return right


def _share(part: int, whole: int) -> str:
    return f"{part / max(1, whole):.1%} ({part} of {whole})"


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    out: Annotated[Path, typer.Option(help="Keeps the pack, which is reused, and pictures.")] = Path(
        "build/tabletop"
    ),
) -> None:
    """Print recall, precision and time as Markdown; fail if recall or precision is under 80%."""
    views = {name: read_views(data / "tabletop" / name) for name in SETS}
    print("| Frames | Recall | Precision | Median time | Slowest frame |", "|---" * 5 + "|", sep="\n")
    for name, every in views.items():
        times_ms = [_milliseconds(view.frame) for view in every]
        for title, part in (("", slice(None)), (", odd", slice(0, None, 2)), (", even", slice(1, None, 2))):
            found, wanted, right, given = score(every[part])
            print(
                f"| `{name}`{title} | {_share(found, wanted)} | {_share(right, given)} "
                f"| {statistics.median(times_ms[part]):.1f} ms | {max(times_ms[part]):.1f} ms |"
            )
    out.mkdir(parents=True, exist_ok=True)
    pack = out / "objects.safetensors"
    if not pack.exists():
        _train_without({view.name for view in views["hots"]}, data / "hots", pack)
    with closing(Perception.load(pack)) as perception:
        named = _named_right(views["hots"], perception, out)
    print(f"\nNamed right, of the `hots` objects found: {_share(sum(named), len(named))}")
    scores = map(score, views.values())
    raise typer.Exit(not all(min(s.found / s.wanted, s.right / s.given) >= TARGET for s in scores))


if __name__ == "__main__":
    typer.run(main)
