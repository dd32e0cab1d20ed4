"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

PackFile = Annotated[Path, typer.Argument(metavar="PACK", help="A task's .safetensors file.")]
Data = Annotated[
    Path, typer.Argument(help="A labels.csv's folder, a folder per label, ROD, LineMOD, BOP or NYU.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an output file that exists.")]
Fps = Annotated[float, typer.Option(help="The frame rate of a sequence that has no times.")]
Threads = Annotated[int, typer.Option(min=1, max=256, help="The most threads that compute at once.")]
Precision = Annotated[str, typer.Option(help="int8, fp32, or auto: the one that suits the provider.")]
Provider = Annotated[str, typer.Option(help="The ONNX Runtime provider: cpu, cuda, tensorrt, openvino...")]
Split = Annotated[
    str | None, typer.Option(help="ROD's trial, 1 to 10; or LineMOD's paper or viewpoint split.")
]
Symmetry = Annotated[
    list[str] | None, typer.Option(metavar="LABEL=SPEC", help="As in bowl=z, box=z2 or cup=none; repeatable.")
]
