"""The demo's command."""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from smtl_perception.cli.options import Force


def demo(
    video: Annotated[
        Path | None, typer.Option(help="The annotated .mp4.", show_default="smtl_demo.mp4, numbered if taken")
    ] = None,
    rate: Annotated[float, typer.Option(min=0.1, max=100, help="Speed; 1 is as recorded.")] = 1.0,
    force: Force = False,
) -> None:
    """Play a drive through a rendered flat into the node, and watch its four answers."""
    from smtl_perception.cli.demo_show import run_demo

    numbered = (Path(f"smtl_demo{f'_{n}' if n > 1 else ''}.mp4") for n in count(1))
    run_demo(video or next(path for path in numbered if not path.exists()), rate, replace=force)
