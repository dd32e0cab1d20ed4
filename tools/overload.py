"""Send the node ten times the frames that it can answer: python -m tools.overload PACKS."""

from __future__ import annotations

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from smtl_perception.ros.playback.driver import isolated_node
from tools.real_bags import write_tabletop
from tools.stress import LoadFeed, read_serialised_frames

_FRAMES = 30
_PROBE_HZ = 10.0
_MOST_FRAME_TIMES = 3


def main(
    packs: list[Path],
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    seconds: float = 10.0,
    factor: float = 10.0,
    threads: int = 2,
    precision: str = "int8",
) -> None:
    """Print the age of the results; fail if its 95th percentile reaches three unloaded frame times."""
    with TemporaryDirectory() as scratch:
        frames = read_serialised_frames(write_tabletop(data, Path(scratch), _FRAMES))
    with isolated_node(packs, {"threads": threads, "precision": precision}) as driver:
        feed = LoadFeed(driver)
        feed.stream(frames, _PROBE_HZ, 4.0)
        alone_ms, first = float(feed.diagnostics["frame_time_ms"]), len(feed.sent_s)
        feed.stream(frames, factor * 1000 / alone_ms, seconds)
        time.sleep(1)
        ages_ms = feed.ages_ms(first)
    sent, frame_ms = len(feed.sent_s) - first, 1000 * seconds / len(ages_ms)
    median, slow, worst = np.percentile(ages_ms, [50, 95, 100])
    print(f"{', '.join(driver.tasks)}: {driver.precision} on {threads} thread(s)")
    print(f"a frame takes {alone_ms:.1f} ms at {_PROBE_HZ:g} Hz, and {frame_ms:.1f} ms under this load")
    print(f"sent {sent / seconds:.0f} Hz, answered {1000 / frame_ms:.1f} Hz ({sent / len(ages_ms):.1f} to 1)")
    for name, age_ms in ("median", median), ("95th percentile", slow), ("oldest", worst):
        print(f"age, {name}: {age_ms:.1f} ms, or {age_ms / alone_ms:.2f} unloaded frame times")
    raise typer.Exit(int(slow >= _MOST_FRAME_TIMES * alone_ms))


if __name__ == "__main__":
    typer.run(main)
