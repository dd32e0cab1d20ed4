"""The commands that make, score and describe packs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from smtl_perception.cli.options import (
    Data,
    Force,
    Fps,
    Json,
    PackFile,
    Precision,
    Provider,
    Split,
    Symmetry,
    Threads,
)
from smtl_perception.cli.source_options import with_source_options
from smtl_perception.cli.terminal import note, print_report, progress_bar
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import require_writable, staged

if TYPE_CHECKING:
    from smtl_perception.datasets.options import SourceOptions


@with_source_options
def train(
    kind: Annotated[str, typer.Argument(help="objects, rotation, scene or place.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The pack to write, NAME.safetensors; NAME names the task.")],
    method: Annotated[
        str | None,
        typer.Option(
            help="head (FE), batchnorm, lora, piggyback (PB), bat, series (RS), parallel (RP) "
            "or finetune (FT).",
            show_default="lora; bat in the paper recipe; head for place",
        ),
    ] = None,
    input_name: Annotated[
        str | None, typer.Option("--input", help="rgb, depth or rgbd.", show_default="what the data has")
    ] = None,
    recipe: Annotated[str, typer.Option(help="fast or paper.")] = "fast",
    exclude: Annotated[list[str] | None, typer.Option(help="A label to leave out; repeatable.")] = None,
    validation: Annotated[
        Path | None, typer.Option(help="Data to calibrate on.", show_default="cut from DATA")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the data.")] = None,
    size: Annotated[int | None, typer.Option(help="The width of the network's input, in pixels.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="The same seed gives the same pack.")] = 0,
    device: Annotated[str, typer.Option(help="Where an adapter trains: auto, cpu or cuda.")] = "auto",
    split: Split = None,
    symmetry: Symmetry = None,
    adam_rate: Annotated[float | None, typer.Option(help="Adam's learning rate.")] = None,
    sgd_rate: Annotated[float | None, typer.Option(help="SGD's learning rate, in the paper recipe.")] = None,
    batch: Annotated[int | None, typer.Option(min=2, help="Samples in a batch.", show_default="32")] = None,
    force: Force = False,
    *,
    source_options: "SourceOptions",
) -> None:
    """Train a task on the data's training part. After a kill, the same command resumes."""
    from smtl_perception.model import SUFFIX
    from smtl_perception.model.names import task_name
    from smtl_perception.training import Options, job

    if out.suffix != SUFFIX:
        raise SmtlError(f"{out}: a pack's name ends in {SUFFIX}. Pass --out {out.parent / out.stem}{SUFFIX}.")
    task_name(out)
    require_writable(out, replace=force)
    checkpoint = out.with_suffix(".resume")
    options = Options(
        method=method,
        input=input_name,
        recipe=recipe,
        exclude=tuple(exclude or ()),
        validation=validation,
        epochs=epochs,
        size=size,
        seed=seed,
        device=device,
        split=split,
        symmetry=tuple(symmetry or ()),
        adam_rate=adam_rate,
        sgd_rate=sgd_rate,
        batch=batch,
        source=source_options,
        checkpoint=checkpoint,
    )
    pack = job.train(kind, data, options, progress_bar)
    with staged(out, replace=force) as draft:
        draft.write_bytes(pack.to_bytes())
    checkpoint.unlink(missing_ok=True)
    header, record = pack.header, pack.header.training
    print(f"Wrote {out}: {header.method} on {header.input.name}, from {record.samples} samples.")
    if record.validation_accuracy is None:
        print("Nothing was held out, so its confidences are not calibrated. --validation does that.")
    else:
        print(f"Validation accuracy: {record.validation_accuracy:.1%}.")


@with_source_options
def evaluate(
    pack: PackFile,
    data: Data,
    as_json: Json = False,
    split: Split = None,
    symmetry: Symmetry = None,
    fps: Fps = DEFAULT_FPS,
    precision: Precision = "auto",
    provider: Provider = "cpu",
    threads: Threads = 2,
    *,
    source_options: "SourceOptions",
) -> None:
    """Score a pack on the data's test part, through the runtime that the node uses."""
    from smtl_perception.scoring import evaluation

    report = evaluation.evaluate(
        pack,
        data,
        split=split,
        symmetry=symmetry or (),
        source=source_options,
        fps=fps,
        precision=precision,
        provider=provider,
        threads=threads,
        progress=progress_bar,
    )
    if report["trained_on"]:
        note(
            f"The pack was trained on {report['trained_on']} of these {report['samples']} samples, "
            "so this overstates its accuracy on new data."
        )
    print_report(report, as_json=as_json)


def info(pack: PackFile, as_json: Json = False) -> None:
    """Describe a pack."""
    from msgspec import to_builtins

    from smtl_perception.runtime import read_pack
    from smtl_perception.runtime.pack_files import located

    pack = located(pack)
    content = read_pack(pack)
    header = content.header
    summary = {
        "kind": header.kind,
        "method": header.method,
        "labels": header.labels,
        "input": header.input.name,
        "size_bytes": pack.stat().st_size,
        "par": content.par,
        "format": header.format,
    }
    if as_json:
        details = {
            "streams": to_builtins(header.input.streams),
            "backbone_sha256": header.backbone_sha256,
            "calibration": header.calibration,
            "training": to_builtins(header.training),
        }
    else:
        streams = [f"{s.encoding} {s.width}x{s.height} to {s.stages[-1]}" for s in header.input.streams]
        details = {"streams": streams, **to_builtins(header.training)}
    print_report(summary | details, as_json=as_json)
