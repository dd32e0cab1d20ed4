"""Writing a run's packs, submissions, results.json and self-contained HTML page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from smtl_perception.benchmark.pages import render
from smtl_perception.benchmark.robotvision import figures, leaderboard
from smtl_perception.benchmark.robotvision.plan import ContestPlan
from smtl_perception.benchmark.robotvision.runner import METHODS, TASKS, SetResult, answers_of
from smtl_perception.benchmark.saved import as_json, write_files
from smtl_perception.model import SUFFIX
from smtl_perception.scoring.results_file import format_results

_TEMPLATE = Path(__file__).with_name("templates") / "report.html.jinja"
_SUBMISSIONS = {
    f"{prefix}task{number}.txt": (method, task)
    for method, prefix in zip(METHODS, ("", "baseline_"), strict=True)
    for number, task in enumerate(TASKS, 1)
}


def output_names(plan: ContestPlan) -> list[str]:
    """Name the files that a run writes."""
    return ["report.html", "results.json", *_SUBMISSIONS, *(name + SUFFIX for name in plan.training)]


def write_outputs(
    plan: ContestPlan,
    results: Mapping[str, SetResult],
    summary: Mapping[str, Any],
    out: Path,
    *,
    replace: bool,
) -> None:
    """Write every file. None appears until all are whole."""
    context = {
        "summary": summary,
        "results": results,
        "frames": list(plan.frames),
        "rooms": [sample.label for sample in plan.frames.values()],
        "answers_of": answers_of,
        "figures": figures,
        "leaderboard": leaderboard,
    }
    contents = [
        render(_TEMPLATE, context),
        as_json(summary),
        *(_submission(plan, results, method, task) for method, task in _SUBMISSIONS.values()),
        *(result.pack for result in results.values()),
    ]
    write_files(out, dict(zip(output_names(plan), contents, strict=True)), replace=replace)


def _submission(plan: ContestPlan, results: Mapping[str, SetResult], method: str, task: str) -> bytes:
    sets = (answers_of(result.guesses[method][task]) for result in results.values())
    lines = (line for answers in sets for line in zip(plan.frames, answers, strict=True))
    return format_results(lines).encode()
