"""A run's figures, as results.json holds them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from smtl_perception import __version__
from smtl_perception.benchmark.robotvision.plan import Plan
from smtl_perception.benchmark.robotvision.runner import METHODS, TASKS, SetOutcome, answers_of
from smtl_perception.scoring.measures import RIGHT_POINTS, calibration_error
from smtl_perception.scoring.robotvision import ContestScore
from smtl_perception.tasks.answers import UNKNOWN


def summarise(plan: Plan, outcomes: Mapping[str, SetOutcome]) -> dict[str, Any]:
    """Describe each set, and score it and all of them together if the test drive has labels."""
    rooms = {sample.label for sample in plan.frames.values()} - {""}
    return {
        "version": __version__,
        "test": str(plan.test),
        "frames": len(plan.frames),
        "validation": plan.options.validation and str(plan.options.validation),
        "seed": plan.options.seed,
        "notes": list(_notes(plan, outcomes)),
        "sets": {
            name: {
                "training": str(plan.training[name]),
                "training_frames": outcome.header.training.samples,
                "method": outcome.header.method,
                "input": outcome.header.input.name,
                "precision": outcome.precision,
                "size_bytes": len(outcome.pack),
                "taught": outcome.header.labels,
                "untaught": sorted(rooms - set(outcome.header.labels)),
                "unknown_frames": outcome.truths and outcome.truths.count(UNKNOWN),
                "scores": _scores([outcome]) if plan.is_labelled else None,
            }
            for name, outcome in outcomes.items()
        },
        "scores": _scores(list(outcomes.values())) if plan.is_labelled else None,
    }


def score_lines(summary: Mapping[str, Any]) -> Iterator[str]:
    """Yield a table of the points, and their share of the top score, for a terminal."""
    if not summary["scores"]:
        return
    rows = {name: entry["scores"] for name, entry in summary["sets"].items()}
    yield f"{'':14}{'single frames':>18}{'sequence':>18}"
    for name, scores in (rows | {"both": summary["scores"]} if len(rows) > 1 else rows).items():
        for method in METHODS:
            cells = (f"{found['score']:>10.1f}{found['share']:>8.1%}" for found in scores[method].values())
            yield f"{name:<6}{method:<8}{''.join(cells)}"


def judged(outcomes: Sequence[SetOutcome], method: str, task: str) -> tuple[list[float], list[bool]]:
    """Return each best guess's confidence, and whether it was right, abstentions included."""
    pairs = [
        pair
        for outcome in outcomes
        for pair in zip(outcome.guesses[method][task], outcome.truths or (), strict=True)
    ]
    return [guess.confidence for guess, _ in pairs], [guess.label == truth for guess, truth in pairs]


def _scores(outcomes: Sequence[SetOutcome]) -> dict[str, dict[str, dict[str, float]]]:
    truths = [truth for outcome in outcomes for truth in outcome.truths or ()]

    def points(score: float) -> dict[str, float]:
        return {"score": score, "share": score / (RIGHT_POINTS * len(truths))}

    def scored(method: str, task: str) -> dict[str, float]:
        tally = ContestScore.of(
            [a for outcome in outcomes for a in answers_of(outcome.guesses[method][task])], truths
        )
        error = calibration_error(*judged(outcomes, method, task))
        return points(tally.score) | tally._asdict() | {"calibration_error": error}

    hindsight = {task: points(sum(outcome.hindsight[task] for outcome in outcomes)) for task in TASKS}
    scores = {method: {task: scored(method, task) for task in TASKS} for method in METHODS}
    return scores | {"baseline_hindsight": hindsight}


def _notes(plan: Plan, outcomes: Mapping[str, SetOutcome]) -> Iterator[str]:
    if not plan.is_labelled:
        yield "The test drive has no labels, so nothing is scored. Run smtl score once you have the truth."
    if plan.assumed_fps:
        yield (
            f"The test drive has no times, so it was played in its listed order at {plan.assumed_fps:g} "
            "frames a second. If that is not the order of a drive, heed only the single frames' scores."
        )
    for name, outcome in outcomes.items():
        if outcome.trained_on:
            yield f"The {name} set learnt {outcome.trained_on} of the test frames, so it scores too high."
        if outcome.truths and set(outcome.truths) == {UNKNOWN}:
            yield f"The test drive enters no room of the {name} set. Check that the labels are spelt alike."
