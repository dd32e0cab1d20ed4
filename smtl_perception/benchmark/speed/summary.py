"""The measurements as plain values, held against the project's targets."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from msgspec import to_builtins

from smtl_perception import __version__
from smtl_perception.benchmark.speed.accuracy import OURS
from smtl_perception.benchmark.speed.engines import ENGINES, THREADS
from smtl_perception.benchmark.speed.frames import SIZE
from smtl_perception.benchmark.speed.packs import effort_of, sha256_of
from smtl_perception.benchmark.speed.runner import Heat, Outcome, Plan
from smtl_perception.runtime.backbone import load_backbone
from smtl_perception.runtime.task import read_pack
from smtl_perception.runtime.trunk import Trunk
from smtl_perception.training.recipes import PAPER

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
_CHEAP = "For timing, the peers get the default packs' crop and normals, not the paper's slower input."
_FP32 = "PyTorch runs the same fp32 networks as ONNX Runtime, and is not scored again."
_QUIET_CORES = 0.25


class Target(NamedTuple):
    """A figure and its limit. One that was not measured is None."""

    figure: str
    measured: float | None
    limit: float
    unit: str = "x"
    at_most: bool = False

    @property
    def met(self) -> bool | None:
        """Whether the figure is on the right side of its limit."""
        if self.measured is None:
            return None
        return self.measured <= self.limit if self.at_most else self.measured >= self.limit


def summarise(plan: Plan, outcome: Outcome) -> Summary:
    """Gather everything that speed.json holds."""
    tasks = {
        case.name: {
            "kind": case.kind,
            "input": case.input,
            "default": _described(case.ours),
            "finetuned": _described(case.peer),
            "scores": outcome.scores.get(case.name),
        }
        for case in plan.cases
    }
    rendered, trunk = any(case.test is None for case in plan.cases), Trunk(load_backbone())
    packages = ["numpy", "onnxruntime", *(name for x in plan.engines for name in ENGINES[x].packages)]
    about_accuracy = (
        [_CHEAP, _FP32, *_about_epochs(tasks)] if outcome.scores else [_CHEAP, "Accuracy was not measured."]
    )
    return {
        "machine": {"processor": _processor(), "cores": os.cpu_count(), "python": platform.python_version()},
        "versions": {"smtl_perception": __version__} | {name: version(name) for name in packages},
        "frames": {"rendered": rendered, "count": len(plan.captures), "size": SIZE, "rounds": plan.rounds},
        "threads": THREADS,
        "precision": trunk.engine.precision,
        "provider": trunk.engine.provider,
        "default": [_heat(heat) for heat in outcome.default],
        "paper": [_heat(heat) for heat in outcome.paper],
        "tasks": tasks,
        "targets": [x._asdict() | {"met": x.met} for x in _targets(outcome, tasks)],
        "not_run": not_run(),
        "notes": [
            _GAIN,
            *([_RENDERED] if rendered else about_accuracy),
            *_about_load(outcome),
            *not_run().values(),
        ],
    }


def not_run() -> dict[str, str]:
    """Say of each engine that is not installed what it needs."""
    return {
        name: f"{engine.title} is not run. It needs `pip install {' '.join(engine.missing)}`."
        for name, engine in ENGINES.items()
        if engine.missing
    }


def _about_epochs(tasks: Summary) -> list[str]:
    short = [
        f"{name} {epochs} of {full}"
        for name, task in tasks.items()
        if (epochs := task["finetuned"]["epochs"]) < (full := PAPER[task["kind"]].epochs)
    ]
    return (
        [f"Peers had fewer epochs than the paper's ({', '.join(short)}), and may gain from more."]
        if short
        else []
    )


def _about_load(outcome: Outcome) -> list[str]:
    cores = mean(
        x.background_cores for heat in (*outcome.default, *outcome.paper) for x in heat.timings.values()
    )
    busy = f"Other programs kept {cores:.1f} core(s) busy, which can distort every time. Rerun without them."
    return [busy] if cores > _QUIET_CORES else []


def _described(path: Path) -> Summary:
    pack, effort = read_pack(path), effort_of(path)
    return {
        "sha256": sha256_of(path),
        "method": pack.header.method,
        "streams": [
            f"{s.encoding} {s.width}x{s.height} to {s.stages[-1]}" for s in pack.header.input.streams
        ],
        "par": pack.par,
        "epochs": pack.header.training.epochs,
        "training_s": effort and effort.wall_s,
        "training_processor_s": effort and effort.processor_s,
    }


def _heat(heat: Heat) -> Summary:
    sides = to_builtins(heat.timings)
    for name, times_ms in heat.trials_ms.items():
        sides[name] |= {"layout": min(times_ms, key=times_ms.__getitem__), "layouts_tried_ms": times_ms}
    return {"tasks": heat.tasks, "boxes": heat.boxes, "sides": sides}


def _targets(outcome: Outcome, tasks: Summary) -> Iterator[Target]:
    for engine, limits in {"openvino": (2.0, 2.5), "pytorch": (12.0, 12.0)}.items():
        for heat in outcome.default:
            figure = f"Faster than {TITLES[engine]}, {boxes_text(heat.boxes)}"
            yield Target(figure, _ratio(heat, engine, OURS), limits[heat.boxes > 1])
    for heat, paper in zip_longest(outcome.default, outcome.paper):
        figure = f"A paper pack's time over OpenVINO int8's, {boxes_text(heat.boxes)}"
        yield Target(figure, paper and _ratio(paper, OURS, "openvino"), 1.25, at_most=True)
    for name, task in tasks.items():
        fast_s, peer = task["default"]["training_s"], task["finetuned"]
        ratio = peer["training_s"] / fast_s if fast_s and peer["training_s"] else None
        epochs = f", {peer['epochs']} epoch(s)" if ratio else ""
        yield Target(f"Training faster than paper finetune, {name}{epochs}", ratio, 20.0)
    yield Target(
        "Largest Par", max(task["default"]["par"] for task in tasks.values()), 0.032, "", at_most=True
    )
    accuracies = accuracies_percent(tasks)
    yield Target("Accuracy on linemod_patches", accuracies.get("linemod_patches", {}).get(OURS), 97.5, "%")
    means = {side: mean(x[side] for x in accuracies.values()) for side in next(iter(accuracies.values()), {})}
    gap = max((value - means[OURS] for side, value in means.items() if side != OURS), default=None)
    yield Target("Mean accuracy below the best peer's", gap, 1.5, " points", at_most=True)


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


def _ratio(heat: Heat, side: str, other: str) -> float | None:
    timings = heat.timings
    return timings[side].p50_ms / timings[other].p50_ms if {side, other} <= timings.keys() else None


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE) if info.exists() else None
    return found[1] if found else platform.machine()
