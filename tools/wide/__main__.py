"""Print the table: python -m tools.wide PACKS [--only WORD]. The first pack must be for `hots`."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from tools.wide import calls, commands, node
from tools.wide.measure import Inputs


def main(
    packs: list[Path],
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    only: Annotated[list[str] | None, typer.Option(help="Part of a row's name; repeatable.")] = None,
) -> None:
    """Print each feature's processor time and peak memory at each size, as Markdown."""
    print("| Work | Sizes | Processor time and peak memory at each |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        inputs = Inputs(packs, data.resolve(), Path(scratch))
        for row in (*calls.rows(inputs), *node.rows(inputs), *commands.rows(inputs)):
            if any(word in row.name for word in only or [""]):
                costs = "; ".join(str(row.measure(size)) for size in row.sizes)
                print(f"| {row.name} | {'; '.join(map(str, row.sizes))} | {costs} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
