"""Playing recorded frames into the node."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from smtl_perception.cli.options import (
    Boxes,
    Force,
    Fps,
    MaxObjects,
    Source,
    Split,
    Symmetry,
    Tasks,
)
from smtl_perception.cli.predict import new_text
from smtl_perception.cli.source_options import with_source_options
from smtl_perception.cli.terminal import note, print_report, progress_bar
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError

if TYPE_CHECKING:
    from smtl_perception.datasets.options import SourceOptions
    from smtl_perception.datasets.sources import SourceFrame


@with_source_options
def replay(
    source: Source,
    tasks: Tasks = None,
    out: Annotated[
        Path | None, typer.Option(help="A .jsonl file for the answers, as predict writes.")
    ] = None,
    score: Annotated[
        Path | None, typer.Option(help="Play only the test part, and write each task's scores to this .json.")
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="The most speed; 1 is as recorded, and 0 as fast as the node answers.",
            show_default="0 with --out or --score, else 1",
        ),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    boxes: Boxes = "auto",
    max_objects: MaxObjects = None,
    split: Split = None,
    symmetry: Symmetry = None,
    fps: Fps = DEFAULT_FPS,
    precision: Annotated[
        str | None, typer.Option(help="auto, int8 or fp32.", show_default="the node's")
    ] = None,
    provider: Annotated[
        str | None, typer.Option(help="The ONNX Runtime provider.", show_default="the node's")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(help="The node's threads.", show_default="the node's")
    ] = None,
    namespace: Annotated[str, typer.Option(help="Where the node and its topics appear.")] = "replay",
    node_params: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The node's parameter file.")
    ] = None,
    force: Force = False,
    *,
    source_options: "SourceOptions",
) -> None:
    """Play a bag or a data set into the node, losing no frame, and record or score its answers."""
    from smtl_perception.datasets.problems import ProblemLog
    from smtl_perception.datasets.sequences import with_stamps
    from smtl_perception.datasets.sources import answer_line, frames_of, read_source, resolve_boxes
    from smtl_perception.ros.imports import explained_imports
    from smtl_perception.ros.main import interrupt_on_signals
    from smtl_perception.ros.playback.pacing import Pacer, Timeline
    from smtl_perception.ros.settings import TASK_PREFIX
    from smtl_perception.runtime.task import open_packs
    from smtl_perception.scoring.evaluation import read_test_part
    from smtl_perception.scoring.replay import Scorecard
    from smtl_perception.tasks import Result

    with explained_imports():
        from smtl_perception.ros.playback.lockstep import lockstep

    _check(rate, score, loop=loop)
    packs, scorecard = open_packs(_listed(tasks or [])), None
    read: Callable[[], Iterator[SourceFrame]] = partial(read_source, source, fps, source_options, split)
    if score:
        samples = with_stamps(read_test_part(source, split, symmetry or (), source_options), fps)
        scorecard = Scorecard({name: pack for name, (_, pack) in packs.items()}, samples)
        read = partial(frames_of, samples)
        if boxes == "auto" and not any(sample.box for sample in samples):
            boxes = "image"  # That is the box of a sample that has none.
    frames, boxes = resolve_boxes(read(), boxes)
    chosen = {"max_objects": max_objects, "precision": precision, "provider": provider, "threads": threads}
    parameters: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    parameters |= {"tasks": [file for file, _ in packs.values()]} | (
        {} if boxes == "auto" else {"boxes": boxes}
    )
    parameters |= {f"{TASK_PREFIX}{name}.max_rate_hz": 0.0 for name in packs}
    if rate is None:
        rate = 0 if out or score else 1
    pacer, timeline, answered = Pacer(rate, catch_up_s=0), Timeline(fps), 0
    problems = ProblemLog(source)

    interrupt_on_signals()
    with ExitStack() as stack:
        lines, scores = (path and new_text(stack, path, replace=force) for path in (out, score))
        feed = stack.enter_context(lockstep(parameters, namespace, node_params))
        try:
            for index, item in progress_bar("Replaying", _numbered(frames, read, loop=loop), None):
                stamp_s, recorded_s = timeline.advance(item.frame.stamp or 0.0)
                problems.report(item.frame.problems)
                pacer.wait(recorded_s)
                result = Result(item.frame.stamp, feed.answer(item.frame, stamp_s, item.frame_id))
                if lines:
                    lines.write(f"{answer_line(index, item, result)}\n")
                if scorecard:
                    scorecard.add(result, item.frame.size)
                answered += 1
        except KeyboardInterrupt:
            if not loop:  # A loop has no other end, so its recording is kept.
                raise
        reports = scorecard.reports(feed.driver.precision) if scorecard else {}
        if scores:
            print(json.dumps(reports, indent=2), file=scores)
    note(f"The node answered {answered} frame(s).")
    for name, report in reports.items():
        print_report({"task": name} | report, as_json=False)


def _check(rate: float | None, score: Path | None, *, loop: bool) -> None:
    if not math.isfinite(rate or 0):
        raise SmtlError(f"--rate is {rate}. Give 0 or a number above it.")
    if score and loop:
        raise SmtlError("A loop never ends, so it cannot be scored. Leave out --loop or --score.")


def _listed(tasks: list[Path]) -> list[str]:
    """Also take packs with commas between them, as the perception launch file does."""
    return [x.strip() for path in tasks for x in ([str(path)] if path.exists() else str(path).split(","))]


def _numbered(
    frames: "Iterator[SourceFrame]", again: "Callable[[], Iterator[SourceFrame]]", *, loop: bool
) -> "Iterator[tuple[int, SourceFrame]]":
    yield from enumerate(frames)
    while loop:
        yield from enumerate(again())
