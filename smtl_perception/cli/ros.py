"""The commands that talk to ROS 2 or write its bags."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from smtl_perception.cli.options import Data, Fps, Split, positive
from smtl_perception.cli.source_options import with_source_options
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.memory import keep_freed_memory

if TYPE_CHECKING:
    from smtl_perception.datasets.options import SourceOptions

# Register `node` with these, so that ROS's own options reach it.
NODE_CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}


def node(context: typer.Context) -> None:
    """Run the perception node, as in: smtl node --ros-args -p tasks:=packs/ -r rgb:=/camera/image_raw."""
    from smtl_perception.ros.main import run_node

    run_node(context.args)


def play(
    bag: Annotated[Path, typer.Argument(help="A rosbag2 folder, or a .bag, .db3 or .mcap file.")],
    rate: Annotated[float, typer.Option(help="Speed; 1 is as recorded.", callback=positive)] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
) -> None:
    """Publish a bag, for machines without `ros2 bag`."""
    from smtl_perception.ros.imports import explained_imports
    from smtl_perception.ros.main import interrupt_on_signals

    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        with explained_imports():
            from smtl_perception.ros.playback.player import play_bag

        keep_freed_memory()
        typer.echo(f"Published {play_bag(bag, rate, loop=loop)} messages.")


@with_source_options
def bag(
    data: Data,
    out: Annotated[Path, typer.Option(help="The rosbag2 folder to create.")],
    fps: Fps = DEFAULT_FPS,
    compressed: Annotated[
        bool, typer.Option("--compressed", help="Write JPEG and PNG instead of raw images.")
    ] = False,
    split: Split = None,
    *,
    source_options: "SourceOptions",
) -> None:
    """Write a data set as a rosbag2, with the topics /rgb, /depth, /camera_info and /truth."""
    from smtl_perception.datasets.bags import write_bag
    from smtl_perception.datasets.layouts import find_dataset, read_dataset
    from smtl_perception.datasets.sequences import with_stamps

    # Only find_dataset takes a drive that has no labels.
    samples = find_dataset(data, split, source_options) or read_dataset(data, split, source_options)
    frames = write_bag(with_stamps(samples, fps), out, compressed=compressed, fps=fps)
    typer.echo(f"Wrote {frames} frames to {out}.")
