"""The RobotVision contest's scorer."""

from pathlib import Path
from typing import Annotated

import typer


def score(
    results: Annotated[
        Path, typer.Argument(help="Lines of FRAME ROOM: one set, or the easy set and then the hard one.")
    ],
    truth: Annotated[Path, typer.Argument(help="A labelled sequence, or a file in the results' format.")],
    unknown: Annotated[
        list[str] | None,
        typer.Option("--unknown", "-u", metavar="ROOM-ROOM", help="Rooms in which Unknown is right."),
    ] = None,
    unknown_room: Annotated[
        list[str] | None, typer.Option(metavar="ROOM", help="One such room, hyphens and all; repeatable.")
    ] = None,
) -> None:
    """Score place answers by the RobotVision contest's rules: right +1, wrong -0.5, none 0."""
    from smtl_perception.scoring.robotvision import SETS, tally_sets

    rooms = [room for joined in unknown or () for room in joined.split("-")] + (unknown_room or [])
    tallies = tally_sets(results, truth, rooms)
    for name, tally in zip(SETS, tallies, strict=False):
        counts = f"{tally.right} right, {tally.wrong} wrong, {tally.missing} without an answer"
        print(f"{name.capitalize()} set: {counts}: {tally.score:.1f}" if len(tallies) > 1 else counts)
    line = f"Final score: {sum(tally.score for tally in tallies):.1f}"
    print("", "=" * len(line), line, "=" * len(line), sep="\n")
