"""Running tasks on recorded frames."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from smtl_perception.cli.options import (
    Boxes,
    Force,
    Fps,
    MaxObjects,
    Precision,
    Provider,
    Source,
    Tasks,
    Threads,
)
from smtl_perception.cli.source_options import with_source_options
from smtl_perception.cli.terminal import note, progress_bar
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged

if TYPE_CHECKING:
    from smtl_perception.datasets.options import SourceOptions


def new_text(stack: ExitStack, path: Path, *, replace: bool) -> TextIO:
    """Open a file that appears when the stack closes, if all has gone well."""
    return stack.enter_context(stack.enter_context(staged(path, replace=replace)).open("w", encoding="utf-8"))


@with_source_options
def predict(
    source: Source,
    tasks: Tasks = None,
    out: Annotated[Path | None, typer.Option(help="A .jsonl file.", show_default="standard output")] = None,
    video: Annotated[Path | None, typer.Option(help="An .mp4 file, with the answers drawn in.")] = None,
    boxes: Boxes = "auto",
    max_objects: MaxObjects = None,
    fps: Fps = DEFAULT_FPS,
    precision: Precision = "auto",
    provider: Provider = "cpu",
    threads: Threads = 2,
    force: Force = False,
    *,
    source_options: "SourceOptions",
) -> None:
    """Print one JSON line of answers for each frame."""
    from smtl_perception.datasets.problems import ProblemLog
    from smtl_perception.datasets.sources import answer_line, read_source, resolve_boxes
    from smtl_perception.detection import MAX_OBJECTS
    from smtl_perception.drawing import annotate
    from smtl_perception.drawing.video import new_video
    from smtl_perception.onnx_sessions import CPU
    from smtl_perception.runtime import Perception

    if out and video and out.resolve() == video.resolve():
        raise SmtlError(f"--out and --video are both {out}. Give each a file of its own.")
    frames, boxes = resolve_boxes(read_source(source, fps, source_options), boxes)
    with ExitStack() as stack:
        perception = Perception.load(
            tasks or [],
            threads=threads,
            precision=precision,
            provider=provider,
            boxes=boxes,
            max_objects=max_objects or MAX_OBJECTS,
        )
        stack.enter_context(closing(perception))
        if perception.provider != CPU:
            note(f"Running on {perception.provider} in {perception.precision}.")
        add_picture = stack.enter_context(new_video(video, replace=force, fps=fps)) if video else None
        lines = new_text(stack, out, replace=force) if out else sys.stdout
        problems, frame_id = ProblemLog(source), None
        for index, item in enumerate(progress_bar("Predicting", frames, None) if out else frames):
            if item.frame_id != frame_id:  # What one camera saw says nothing about the next one's frames.
                perception.reset()
                frame_id = item.frame_id
            result = perception.process_frame(item.frame, item.boxes if boxes == "auto" else None)
            problems.report(result.problems or item.frame.problems)
            print(answer_line(index, item, result), file=lines, flush=True)
            if add_picture:
                add_picture(annotate(item.frame.rgb, result), result.stamp)
