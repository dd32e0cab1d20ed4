"""Hold the speed benchmark's results against the targets: python -m tools.speed_targets OUT/speed.json."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import typer

from smtl_perception.benchmark.speed.report import markdown_table
from smtl_perception.benchmark.speed.runner import OURS
from smtl_perception.benchmark.speed.summary import TITLES, Summary, accuracies_percent, boxes_text
from smtl_perception.datasets.files.text import read_json
from smtl_perception.errors import SmtlError

# How many times faster than each engine we must be, with one box and with several.
_SPEED_UPS = {"openvino": (2.0, 2.5), "pytorch": (12.0, 12.0)}


class Target(NamedTuple):
    """A figure and its limit. A figure that was not measured is None."""

    figure: str
    measured: float | None
    limit: float
    unit: str = "x"
    at_most: bool = False

    @property
    def met(self) -> bool | None:
        """Whether the figure is on the right side of its limit."""
        if self.measured is None:
            return None
        return self.measured <= self.limit if self.at_most else self.measured >= self.limit

    def row(self) -> list[str]:
        """Return the target's line of the table."""
        measured = "not measured" if self.measured is None else f"{self.measured:.3g}{self.unit}"
        limit = f"{'at most' if self.at_most else 'at least'} {self.limit:g}{self.unit}"
        return [self.figure, measured, limit, {True: "met", False: "missed", None: ""}[self.met]]


def targets(summary: Summary) -> Iterator[Target]:
    """Yield every target, with its figure from the content of a speed.json."""
    for engine, (one_box, several_boxes) in _SPEED_UPS.items():
        for default in summary["default"]:
            figure = f"Faster than {TITLES[engine]}, {boxes_text(default['boxes'])}"
            limit = one_box if default["boxes"] == 1 else several_boxes
            yield Target(figure, _time_ratio(default, engine, OURS), limit)
    for default, paper in zip_longest(summary["default"], summary["paper"]):
        figure = f"A paper pack's time over OpenVINO int8's, {boxes_text(default['boxes'])}"
        yield Target(figure, paper and _time_ratio(paper, OURS, "openvino"), 1.25, at_most=True)
    tasks = summary["tasks"]
    for name, task in tasks.items():
        fast_s, peer = task["default"]["training_s"], task["finetuned"]
        ratio = peer["training_s"] / fast_s if fast_s and peer["training_s"] else None
        epochs = f", {peer['epochs']} epoch(s)" if ratio else ""
        yield Target(f"Training faster than paper finetune, {name}{epochs}", ratio, 20.0)
    largest_par = max(task["default"]["par"] for task in tasks.values())
    yield Target("Largest Par", largest_par, 0.032, "", at_most=True)
    accuracies = accuracies_percent(tasks)
    yield Target("Accuracy on linemod_patches", accuracies.get("linemod_patches", {}).get(OURS), 97.5, "%")
    means = {side: mean(x[side] for x in accuracies.values()) for side in next(iter(accuracies.values()), {})}
    gap = max((value - means[OURS] for side, value in means.items() if side != OURS), default=None)
    yield Target("Mean accuracy below the best peer's", gap, 1.5, " points", at_most=True)


def _time_ratio(comparison: Summary, side: str, other: str) -> float | None:
    sides = comparison["sides"]
    return sides[side]["p50_ms"] / sides[other]["p50_ms"] if {side, other} <= sides.keys() else None


def main(results: Path) -> None:
    """Print each target beside its figure in a speed.json, and fail if one is missed."""
    try:
        found = list(targets(read_json(results, dict)))
    except SmtlError as error:
        raise typer.BadParameter(str(error)) from error
    except KeyError as error:
        raise typer.BadParameter(f"{results} lacks {error}. Give the benchmark's speed.json.") from error
    print(markdown_table(["Figure", "Measured", "Target", "Result"], [target.row() for target in found]))
    if any(target.met is False for target in found):
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
