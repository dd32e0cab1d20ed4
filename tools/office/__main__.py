"""The command line: `python -m tools.office OUT`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from .dataset import generate


def main(
    out: Annotated[
        Path, typer.Argument(help="Folder for training_easy/, training_hard/, validation/ and testing/.")
    ],
    seed: Annotated[int, typer.Option(help="Chooses the floor plan, the furniture and the routes.")] = 0,
    dwell: Annotated[
        Path | None,
        typer.Option(
            help="COLD runs whose places.lst give the visits' lengths.",
            show_default="$SMTL_DATA/room_label_sequences",
        ),
    ] = None,
    amount: Annotated[float, typer.Option(help="Scales the length of every drive.")] = 1.0,
    width: Annotated[int, typer.Option(help="Width of the 4:3 pictures, in pixels.")] = 320,
    drive: Annotated[list[str] | None, typer.Option(help="Render only this drive. Repeatable.")] = None,
    cold: Annotated[bool, typer.Option("--cold", help="Write COLD's layout and labels instead.")] = False,
) -> None:
    """Render a RobotVision contest: 13 areas, of which only the test drive enters four."""
    dwell = dwell or Path(os.environ.get("SMTL_DATA", "."), "room_label_sequences")
    try:
        counts = generate(out, dwell, seed=seed, amount=amount, width_px=width, drives=drive or (), cold=cold)
    except (ValueError, OSError) as error:
        raise typer.BadParameter(str(error)) from error
    for folder, count in counts.items():
        typer.echo(f"{folder}: {count} frames")


if __name__ == "__main__":
    typer.run(main)
