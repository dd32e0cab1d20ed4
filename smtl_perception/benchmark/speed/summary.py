"""The measurements, as speed.json holds them."""

import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import mean
from typing import Any

from msgspec import to_builtins

from smtl_perception import __version__
from smtl_perception.benchmark.speed.engines import ENGINES, THREADS
from smtl_perception.benchmark.speed.frames import SIZE
from smtl_perception.benchmark.speed.packs import sha256_of, training_time_of
from smtl_perception.benchmark.speed.runner import OURS, Comparison, SpeedPlan, SpeedResults
from smtl_perception.runtime import Trunk, load_backbone, read_pack
from smtl_perception.tasks import KINDS

Summary = dict[str, Any]
TITLES = {OURS: "smtl"} | {name: engine.title for name, engine in ENGINES.items()}
_GAIN = (
    "The gain comes from less arithmetic, not from a faster engine: the default packs share their first "
    "stages, see smaller inputs, and mostly stop before the last stage."
)
_RENDERED = (
    "The frames are rendered, the packs are the demo's (all four on RGB-D), and the peers are untrained. "
    "Accuracy was not measured. --data gives real frames."
)
_PEER_INPUT = "For timing, the peers get the default packs' crop and normals, not the paper's slower input."
_FP32 = "PyTorch runs the same fp32 networks as ONNX Runtime, and is not scored again."
_QUIET_CORES = 0.25


def summarise(plan: SpeedPlan, results: SpeedResults) -> Summary:
    """Gather everything that speed.json holds."""
    tasks = {
        case.name: {
            "kind": case.kind,
            "input": case.input,
            "default": _described(case.ours),
            "finetuned": _described(case.peer),
            "scores": results.scores.get(case.name),
        }
        for case in plan.cases
    }
    rendered, trunk = any(case.test is None for case in plan.cases), Trunk(load_backbone())
    packages = ["numpy", "onnxruntime", *(name for x in plan.engines for name in ENGINES[x].packages)]
    return {
        "machine": {"processor": _processor(), "cores": os.cpu_count(), "python": platform.python_version()},
        "versions": {"smtl_perception": __version__} | {name: version(name) for name in packages},
        "frames": {"rendered": rendered, "count": len(plan.captures), "size": SIZE, "rounds": plan.rounds},
        "threads": THREADS,
        "precision": trunk.engine.precision,
        "provider": trunk.engine.provider,
        "default": [_comparison(comparison) for comparison in results.default],
        "paper": [_comparison(comparison) for comparison in results.paper],
        "tasks": tasks,
        "not_run": not_run(),
        "notes": list(_notes(tasks, results, rendered=rendered)),
    }


def not_run() -> dict[str, str]:
    """Say of each engine that is not installed what it needs."""
    return {
        name: f"{engine.title} is not run. It needs `pip install {' '.join(engine.missing)}`."
        for name, engine in ENGINES.items()
        if engine.missing
    }


def _notes(tasks: Summary, results: SpeedResults, *, rendered: bool) -> Iterator[str]:
    yield _GAIN
    if rendered:
        yield _RENDERED
    elif not results.scores:
        yield from (_PEER_INPUT, "Accuracy was not measured.")
    else:
        yield from (_PEER_INPUT, _FP32)
        short = [
            f"{name} {epochs} of {full}"
            for name, task in tasks.items()
            if (epochs := task["finetuned"]["epochs"]) < (full := KINDS[task["kind"]].paper.epochs)
        ]
        if short:
            yield f"Peers had fewer epochs than the paper's ({', '.join(short)}), and may gain from more."
    comparisons = (*results.default, *results.paper)
    cores = mean(x.background_cores for comparison in comparisons for x in comparison.timings.values())
    if cores > _QUIET_CORES:
        busy = f"Other programs kept {cores:.1f} core(s) busy"
        yield f"{busy}, which can distort every time. Rerun without them."
    yield from not_run().values()


def _described(path: Path) -> Summary:
    pack, training_time = read_pack(path), training_time_of(path)
    streams = pack.header.input.streams
    return {
        "sha256": sha256_of(path),
        "method": pack.header.method,
        "streams": [f"{s.encoding} {s.width}x{s.height} to {s.stages[-1]}" for s in streams],
        "par": pack.par,
        "epochs": pack.header.training.epochs,
        "training_s": training_time and training_time.wall_s,
        "training_processor_s": training_time and training_time.processor_s,
    }


def _comparison(comparison: Comparison) -> Summary:
    sides = to_builtins(comparison.timings)
    for name, times_ms in comparison.trials_ms.items():
        sides[name] |= {"layout": min(times_ms, key=times_ms.__getitem__), "layouts_tried_ms": times_ms}
    return {"tasks": comparison.tasks, "boxes": comparison.boxes, "sides": sides}


def accuracies_percent(tasks: Summary) -> dict[str, dict[str, float]]:
    """Return each scored task's accuracy by side."""
    return {
        name: {side: 100 * (report["accuracy"] or 0) for side, report in task["scores"].items()}
        for name, task in tasks.items()
        if task["scores"]
    }


def boxes_text(count: int) -> str:
    """Spell a number of boxes."""
    return "1 box" if count == 1 else f"{count} boxes"


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE) if info.exists() else None
    return found[1] if found else platform.machine()
