"""The `smtl` command. Each verb imports what it needs when it runs, so that `--help` is instant."""

import sys
from typing import Annotated

import typer

from smtl_perception import __version__
from smtl_perception.cli import benchmark, demo, packs, predict, replay, ros, score, teach
from smtl_perception.cli.terminal import note
from smtl_perception.errors import SmtlError
from smtl_perception.threads import limit_library_threads

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (demo.demo, packs.train, packs.evaluate, packs.info, predict.predict, ros.bag, ros.play):
    app.command()(command)
app.command()(replay.replay)
app.command()(score.score)
app.command()(teach.teach)
app.command(context_settings=ros.NODE_CONTEXT)(ros.node)
app.add_typer(benchmark.app, name="benchmark")


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Objects, rotations, kinds of room and places from an RGB-D camera, on one ResNet-18."""
    if version:
        print(__version__)
        raise typer.Exit
    limit_library_threads()


def main() -> None:
    """Run a command; bad input ends in one message and status 1."""
    try:
        app(prog_name="smtl")
    except (SmtlError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
