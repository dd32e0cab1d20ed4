"""The benchmarks' commands."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from smtl_perception.cli import terminal
from smtl_perception.cli.options import Force, Fps, Precision, Threads
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import require_writable, scratch_beside

app = typer.Typer(no_args_is_help=True, help="Run a benchmark and write its report.")


@app.command()
def triathlon(
    out: Annotated[Path, typer.Option(help="The folder for packs and reports; a rerun continues in it.")],
    grid: Annotated[
        Path | None, typer.Argument(help="A grid's YAML file.", show_default="the paper's full grid")
    ] = None,
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of the data sets.")] = Path(),
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the cells through this Dask scheduler.")
    ] = None,
) -> None:
    """Train and score a grid of methods, inputs and tasks, as the RGB-D Triathlon does."""
    _require("jinja2", "matplotlib", *(["distributed"] if scheduler else []))
    from smtl_perception.benchmark.triathlon.grid import read_grid
    from smtl_perception.benchmark.triathlon.plan import make_plan
    from smtl_perception.benchmark.triathlon.report import write_reports
    from smtl_perception.benchmark.triathlon.runner import run_plan

    grid = grid or _shipped("triathlon.yaml")
    content = read_grid(grid)
    try:
        plan = make_plan(content, data, out)
    except SmtlError as error:
        raise SmtlError(f"{grid}: {error}") from error
    run = run_plan(plan, scheduler, terminal.progress_bar, terminal.note)
    for path in write_reports(run):
        print(f"Wrote {path}")
    if problems := run.problems():
        advice = "The other results are kept. Mend the cause and run the same command again."
        raise SmtlError("\n".join([f"{grid}: part of the grid failed.", *problems, advice]))


@app.command()
def robotvision(
    out: Annotated[Path, typer.Option(help="The folder for the report, submissions and packs.")],
    contest: Annotated[
        Path | None,
        typer.Argument(
            help="A folder with training_easy, training_hard, validation and testing, or their TARs."
        ),
    ] = None,
    easy: Annotated[
        Path | None, typer.Option("--easy", "--train", help="The easy set's training drive, in any layout.")
    ] = None,
    hard: Annotated[Path | None, typer.Option(help="The hard set's training drive.")] = None,
    test: Annotated[
        Path | None, typer.Option(help="The drive to answer for.", show_default="testing, else validation")
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(help="A drive to calibrate on.", show_default="the training drive alone")
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A room to leave untaught; repeatable.")] = None,
    method: Annotated[str | None, typer.Option(help="As for smtl train.")] = None,
    input_name: Annotated[str | None, typer.Option("--input", help="As for smtl train.")] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**63 - 1, help="The same seed gives the same results.")
    ] = 0,
    fps: Fps = DEFAULT_FPS,
    precision: Precision = "auto",
    threads: Threads = 2,
    force: Force = False,
) -> None:
    """Learn rooms from one drive and name them on another, as the RobotVision contest does."""
    _require("jinja2", "matplotlib")
    from smtl_perception.benchmark.robotvision.plan import make_plan
    from smtl_perception.benchmark.robotvision.report import output_names, write_outputs
    from smtl_perception.benchmark.robotvision.runner import run_plan
    from smtl_perception.benchmark.robotvision.summary import score_lines, summarise
    from smtl_perception.training import Options

    options = Options(
        method=method, input=input_name, exclude=tuple(exclude or ()), validation=validation, seed=seed
    )
    plan = make_plan(contest, {"easy": easy, "hard": hard}, test, options, fps)
    for name in output_names(plan):
        require_writable(out / name, replace=force)
    results = run_plan(plan, precision, threads, terminal.progress_bar, terminal.note)
    summary = summarise(plan, results)
    write_outputs(plan, results, summary, out, replace=force)
    for note in summary["notes"]:
        terminal.note(note)
    print(*score_lines(summary), f"Wrote {out / 'report.html'}, and the submissions beside it.", sep="\n")


@app.command()
def speed(
    out: Annotated[
        Path, typer.Option(help="The folder for speed.json, speed.svg and what a rerun can reuse.")
    ] = Path("smtl_speed"),
    data: Annotated[
        Path | None,
        typer.Option(
            envvar="SMTL_DATA", help="The folder of the data sets.", show_default="the demo's rendered frames"
        ),
    ] = None,
    packs: Annotated[
        Path | None,
        typer.Option(
            help="The folder of default/ and finetuned/; missing packs are trained.", show_default="OUT/packs"
        ),
    ] = None,
    peer_epochs: Annotated[
        int | None,
        typer.Option(min=1, help="Epochs for a peer that is trained.", show_default="the paper's 30"),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="How often each side is timed on every frame.")] = 10,
    accuracy: Annotated[bool, typer.Option(help="Score every side on the test parts.")] = True,
    force: Force = False,
) -> None:
    """Time four tasks against one fine-tuned ResNet-18 each, on OpenVINO, ONNX Runtime and PyTorch."""
    _require("matplotlib", "psutil")
    from smtl_perception.benchmark.charts import as_svg
    from smtl_perception.benchmark.saved import as_json, write_files
    from smtl_perception.benchmark.speed.engines import ENGINES
    from smtl_perception.benchmark.speed.frames import real_captures, rendered_captures
    from smtl_perception.benchmark.speed.packs import trained_cases, untrained_cases
    from smtl_perception.benchmark.speed.report import plot, tables
    from smtl_perception.benchmark.speed.runner import SpeedPlan, run_plan
    from smtl_perception.benchmark.speed.summary import not_run, summarise
    from smtl_perception.cli.demo_show import BAG, PACKS, TRUTH

    if not data and (packs or peer_epochs):
        raise SmtlError("--packs and --peer-epochs need the data sets. Give --data, or set SMTL_DATA.")
    for name in ("speed.json", "speed.svg"):
        require_writable(out / name, replace=force)
    captures = real_captures(data / "tabletop") if data else rendered_captures(BAG, TRUTH)
    for reason in not_run().values():
        terminal.note(reason)
    engines, progress = [name for name in ENGINES if name not in not_run()], terminal.progress_bar
    with scratch_beside(out / "scratch") as scratch:
        cases = (
            trained_cases(data, packs or out / "packs", peer_epochs, progress)
            if data
            else untrained_cases(PACKS, scratch)
        )
        plan = SpeedPlan(cases, captures, engines, rounds, accuracy, scratch, out / "cache")
        summary = summarise(plan, run_plan(plan, progress))
    print(tables(summary), "", *summary["notes"], sep="\n")
    contents = {"speed.json": as_json(summary), "speed.svg": as_svg(plot(summary))}
    for file in write_files(out, contents, replace=force):
        print(f"Wrote {file}")


def _require(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise SmtlError(
            f"This benchmark needs {' and '.join(missing)}, which {sys.executable} lacks. "
            f"Run `{sys.executable} -m pip install {' '.join(missing)}`."
        )


def _shipped(name: str) -> Path:
    """Find a file of config/ in a source tree, or under the prefix that holds this package."""
    root = Path(__file__).parents[2]
    for folder in (root, *(prefix / "share" / "smtl_perception" for prefix in root.parents)):
        if (folder / "config" / name).is_file():
            return folder / "config" / name
    raise SmtlError(f"This install has no config/{name}. Give its path in the project's folder as GRID.")
