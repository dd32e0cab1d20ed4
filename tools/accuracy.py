"""Train and score the default pack for each real data set, through the commands that users run."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

_MOST_SECONDS = 180
_MOST_PAR = 0.032


class Case(NamedTuple):
    """A row of the table."""

    name: str
    kind: str
    training: str
    test: str
    target: float


CASES = (
    Case("hots", "objects", "hots", "hots", 0.95),
    Case("eth80", "objects", "eth80", "eth80", 0.94),
    Case("linemod_patches", "rotation", "linemod_patches", "linemod_patches", 0.965),
    Case("nyu", "scene", "nyu", "nyu", 0.60),
    Case("gardens_point", "place", "gardens_point/day_left", "gardens_point/day_right", 0.95),
)


def _smtl(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, "-m", "smtl_perception", *map(str, arguments)], text=True)


def _report(*arguments: object) -> Any:
    return json.loads(_smtl(*arguments, "--json"))


def _row(case: Case, data: Path, out: Path, seed: int) -> tuple[str, bool]:
    pack = out / f"{case.name}.safetensors"
    start_s = time.monotonic()
    _smtl("train", case.kind, data / case.training, "--out", pack, "--seed", seed, "--force")
    seconds = time.monotonic() - start_s
    info = _report("info", pack)
    int8, fp32 = (_report("evaluate", pack, data / case.test, "--precision", p) for p in ("int8", "fp32"))
    samples_lost = round((fp32["accuracy"] - int8["accuracy"]) * int8["samples"])
    checks = {
        "accuracy": int8["accuracy"] >= case.target,
        "int8": int8["precision"] == "int8" and samples_lost <= max(2, 0.005 * int8["samples"]),
        "time": seconds < _MOST_SECONDS,
        "Par": info["par"] <= _MOST_PAR,
    }
    missed = [name for name, met in checks.items() if not met]
    return (
        f"| `{case.name}` | {case.kind} | {info['input']} | {int8['samples']} | {case.target:.1%} "
        f"| {int8['accuracy']:.1%} | {fp32['accuracy']:.1%} | {int8['calibration_error']:.3f} "
        f"| {seconds:.0f} s | {info['par']:.4f} | {info['size_bytes'] / 1e6:.2f} MB "
        f"| {', '.join(missed) or 'none'} |"
    ), not missed


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    names: Annotated[list[str] | None, typer.Argument(help="Only these sets.")] = None,
    out: Annotated[Path, typer.Option(help="Where the packs are kept.")] = Path("build/accuracy"),
    seed: int = 0,
) -> None:
    """Print the accuracy table as Markdown; fail if a target is missed."""
    rows = [_row(case, data, out, seed) for case in CASES if not names or case.name in names]
    print(
        "| Data | Kind | Input | Test samples | Target | int8 | fp32 | Calibration error "
        "| Training | Par | Pack | Missed |"
    )
    print("|---" * 12 + "|", *(line for line, _ in rows), sep="\n")
    raise typer.Exit(not all(met for _, met in rows))


if __name__ == "__main__":
    typer.run(main)
