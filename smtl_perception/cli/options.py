"""Options that several commands take."""

import math
from pathlib import Path
from typing import Annotated

import typer


def positive(value: float) -> float:
    """Refuse an option's value unless it is a finite number above 0."""
    if not 0 < value < math.inf:
        raise typer.BadParameter("give a number above 0.")
    return value


def _prepare_source(path: Path) -> Path:
    """Have damage in a video reported. This takes a setting of the whole process, so the command makes it."""
    from smtl_perception.datasets.video import VIDEO_SUFFIXES, enable_ffmpeg_log

    if path.suffix.lower() in VIDEO_SUFFIXES:
        enable_ffmpeg_log()
    return path


PackFile = Annotated[Path, typer.Argument(metavar="PACK", help="A task's .safetensors file.")]
Data = Annotated[
    Path,
    typer.Argument(
        help="A labels.csv's folder, a folder per label, a bag with time spans, "
        "a COLD run, a RobotVision sequence, ROD, LineMOD, BOP or NYU."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an output file that exists.")]
Fps = Annotated[
    float, typer.Option(help="The frame rate of a sequence that has no times.", callback=positive)
]
Threads = Annotated[int, typer.Option(min=1, max=256, help="The most threads that compute at once.")]
Precision = Annotated[str, typer.Option(help="int8, fp32, or auto: the one that suits the provider.")]
Provider = Annotated[str, typer.Option(help="The ONNX Runtime provider: cpu, cuda, tensorrt, openvino...")]
Split = Annotated[
    str | None, typer.Option(help="ROD's trial, 1 to 10; or LineMOD's paper or viewpoint split.")
]
Symmetry = Annotated[
    list[str] | None, typer.Option(metavar="LABEL=SPEC", help="As in bowl=z, box=z2 or cup=none; repeatable.")
]
Source = Annotated[
    Path,
    typer.Argument(
        help="An image, a folder of images, a data set, a video or a bag.", callback=_prepare_source
    ),
]
Tasks = Annotated[
    list[Path] | None,
    typer.Option(help="A pack or a folder of packs; repeatable.", show_default="the built-in tasks"),
]
Boxes = Annotated[str, typer.Option(help="auto; depth (what stands on the plane); image (all of it).")]
MaxObjects = Annotated[
    int | None,
    typer.Option(
        min=1, help="The most objects segmented in a frame, largest first.", show_default="the node's"
    ),
]
