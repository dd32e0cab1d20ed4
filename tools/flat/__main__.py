"""The command line: `python -m tools.flat OUT`."""

from pathlib import Path
from typing import Annotated

import typer

from .dataset import generate


def main(
    out: Annotated[Path, typer.Argument(help="Folder for places/, scenes/, objects/ and evening/.")],
    seed: Annotated[int, typer.Option(help="Chooses the flat. The same seed gives the same files.")] = 0,
    amount: Annotated[float, typer.Option(help="Scales every frame count.")] = 1.0,
    width: Annotated[int, typer.Option(help="Picture width in pixels; pictures are 4:3.")] = 480,
) -> None:
    """Render RGB-D data sets of a small flat."""
    try:
        rows = generate(out, seed=seed, amount=amount, width_px=width)
    except (ValueError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
    for name, count in rows.items():
        typer.echo(f"{out / name / 'labels.csv'}: {count} rows")


if __name__ == "__main__":
    typer.run(main)
