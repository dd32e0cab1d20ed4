"""Running tasks on recorded frames."""

import json
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, TextIO

import typer

from smtl_perception.cli.options import Force, Fps, Precision, Threads
from smtl_perception.cli.terminal import progress_bar
from smtl_perception.outputs import staged


def predict(
    source: Annotated[
        Path, typer.Argument(help="An image, a folder of images, a data set, a video or a bag.")
    ],
    tasks: Annotated[list[Path] | None, typer.Option(help="A pack or a folder of packs; repeatable.")] = None,
    out: Annotated[Path | None, typer.Option(help="A .jsonl file.", show_default="standard output")] = None,
    video: Annotated[Path | None, typer.Option(help="An .mp4 file, with the answers drawn in.")] = None,
    boxes: Annotated[
        str, typer.Option(help="auto; depth (what stands on the plane); image (all of it).")
    ] = "auto",
    max_objects: Annotated[int, typer.Option(help="The most objects cut out of a frame, largest first.")] = 8,
    rgb_topic: Annotated[str | None, typer.Option(help="The colour topic, in a bag with several.")] = None,
    depth_topic: Annotated[str | None, typer.Option(help="The depth topic, in a bag with several.")] = None,
    fps: Fps = 5.0,
    precision: Precision = "int8",
    threads: Threads = 2,
    force: Force = False,
) -> None:
    """Print one JSON line of answers for each frame."""
    from smtl_perception.datasets.sources import read_source
    from smtl_perception.datasets.video import new_video
    from smtl_perception.runtime.perception import Perception
    from smtl_perception.tasks.drawing import annotate

    shots = read_source(source, fps, rgb_topic, depth_topic)
    with ExitStack() as stack:
        perception = Perception.load(
            tasks or [], threads=threads, precision=precision, boxes=boxes, max_objects=max_objects
        )
        stack.enter_context(closing(perception))
        add_picture = stack.enter_context(new_video(video, replace=force)) if video else None
        lines: TextIO = sys.stdout
        if out:
            lines = stack.enter_context(
                stack.enter_context(staged(out, replace=force)).open("w", encoding="utf-8")
            )
        for index, shot in enumerate(progress_bar("Predicting", shots, None) if out else shots):
            result = perception.process_frame(shot.frame, shot.boxes if boxes == "auto" else None)
            origin = {"frame": index} | ({"image": str(shot.image)} if shot.image else {})
            print(json.dumps(origin | result.to_dict()), file=lines)
            if add_picture:
                add_picture(annotate(shot.frame.rgb, result), result.stamp)
