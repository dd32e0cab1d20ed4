"""Writing a run's packs, submissions, results.json and self-contained HTML page."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from smtl_perception.benchmark.pages import render
from smtl_perception.benchmark.robotvision import figures, leaderboard
from smtl_perception.benchmark.robotvision.plan import Plan
from smtl_perception.benchmark.robotvision.runner import METHODS, TASKS, SetOutcome, answers_of
from smtl_perception.model.pack import SUFFIX
from smtl_perception.outputs import staged
from smtl_perception.scoring.results_file import format_results

_TEMPLATE = Path(__file__).with_name("templates") / "report.html.jinja"
_SUBMISSIONS = {
    f"{prefix}task{number}.txt": (method, task)
    for method, prefix in zip(METHODS, ("", "baseline_"), strict=True)
    for number, task in enumerate(TASKS, 1)
}


def output_names(plan: Plan) -> list[str]:
    """Name the files that a run writes."""
    return ["report.html", "results.json", *_SUBMISSIONS, *(name + SUFFIX for name in plan.training)]


def write_outputs(
    plan: Plan, outcomes: Mapping[str, SetOutcome], summary: Mapping[str, Any], out: Path, *, replace: bool
) -> None:
    """Write every file. None appears until all are whole."""
    context = {
        "summary": summary,
        "outcomes": outcomes,
        "frames": list(plan.frames),
        "rooms": [sample.label for sample in plan.frames.values()],
        "answers_of": answers_of,
        "figures": figures,
        "leaderboard": leaderboard,
    }
    contents = [
        render(_TEMPLATE, context),
        msgspec.json.format(msgspec.json.encode(summary)) + b"\n",
        *(_submission(plan, outcomes, method, task) for method, task in _SUBMISSIONS.values()),
        *(outcome.pack for outcome in outcomes.values()),
    ]
    with ExitStack() as stack:
        for name, content in zip(output_names(plan), contents, strict=True):
            stack.enter_context(staged(out / name, replace=replace)).write_bytes(content)


def _submission(plan: Plan, outcomes: Mapping[str, SetOutcome], method: str, task: str) -> bytes:
    sets = (answers_of(outcome.guesses[method][task]) for outcome in outcomes.values())
    return format_results(
        line for answers in sets for line in zip(plan.frames, answers, strict=True)
    ).encode()
