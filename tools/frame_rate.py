"""Play real RGB-D frames at 30 Hz into the node in another process: python -m tools.frame_rate PACKS."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from smtl_perception.ros.session import node_session
from tools.real_bags import write_tabletop, write_tum

_REQUIRED_SHARE = 0.95


def main(
    packs: list[Path],
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    threads: int = 2,
    precision: str = "int8",
) -> None:
    """Print the share of frames answered and the latency; fail if either bag falls below 95%."""
    shares = []
    with TemporaryDirectory() as folder:
        bags = write_tabletop(data, Path(folder)), write_tum(data, Path(folder))
        with node_session(packs, {"threads": threads, "precision": precision}) as session:
            print(f"{', '.join(session.tasks)}: {session.precision} on {threads} thread(s)")
            for bag in bags:
                latencies_ms = [reply.latency_s * 1000 for reply in session.play(bag)]
                shares.append(len(latencies_ms) / session.sent)
                median, slow = np.percentile(latencies_ms or [np.nan], [50, 95])
                print(
                    f"{bag.name}: {len(latencies_ms)} of {session.sent} frames answered ({shares[-1]:.1%}); "
                    f"latency {median:.1f} ms median, {slow:.1f} ms at the 95th percentile"
                )
    raise typer.Exit(int(min(shares) < _REQUIRED_SHARE))


if __name__ == "__main__":
    typer.run(main)
