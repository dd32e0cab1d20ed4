"""A run's figures, as results.json holds them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from smtl_perception import __version__
from smtl_perception.benchmark.robotvision.plan import ContestPlan
from smtl_perception.benchmark.robotvision.runner import METHODS, TASKS, SetResult, answers_of
from smtl_perception.scoring.measures import RIGHT_POINTS, calibration_error
from smtl_perception.scoring.robotvision import ContestScore
from smtl_perception.tasks import UNKNOWN


def summarise(plan: ContestPlan, results: Mapping[str, SetResult]) -> dict[str, Any]:
    """Describe each set, and score it and all of them together if the test drive has labels."""
    rooms = {sample.label for sample in plan.frames.values()} - {""}
    return {
        "version": __version__,
        "test": str(plan.test),
        "frames": len(plan.frames),
        "validation": plan.options.validation and str(plan.options.validation),
        "seed": plan.options.seed,
        "notes": list(_notes(plan, results)),
        "sets": {
            name: {
                "training": str(plan.training[name]),
                "training_frames": result.header.training.samples,
                "method": result.header.method,
                "input": result.header.input.name,
                "precision": result.precision,
                "size_bytes": len(result.pack),
                "taught": result.header.labels,
                "untaught": sorted(rooms - set(result.header.labels)),
                "unknown_frames": result.truths and result.truths.count(UNKNOWN),
                "scores": _scores([result]) if plan.is_labelled else None,
            }
            for name, result in results.items()
        },
        "scores": _scores(list(results.values())) if plan.is_labelled else None,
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


def confidences_and_hits(
    results: Sequence[SetResult], method: str, task: str
) -> tuple[list[float], list[bool]]:
    """Return each best guess's confidence, and whether it was right, abstentions included."""
    pairs = [
        pair
        for result in results
        for pair in zip(result.guesses[method][task], result.truths or (), strict=True)
    ]
    return [guess.confidence for guess, _ in pairs], [guess.label == truth for guess, truth in pairs]


def _scores(results: Sequence[SetResult]) -> dict[str, dict[str, dict[str, float]]]:
    truths = [truth for result in results for truth in result.truths or ()]

    def points(score: float) -> dict[str, float]:
        return {"score": score, "share": score / (RIGHT_POINTS * len(truths))}

    def scored(method: str, task: str) -> dict[str, float]:
        answers = [answer for result in results for answer in answers_of(result.guesses[method][task])]
        tally = ContestScore.of(answers, truths)
        error = calibration_error(*confidences_and_hits(results, method, task))
        return points(tally.score) | tally._asdict() | {"calibration_error": error}

    hindsight = {task: points(sum(result.hindsight[task] for result in results)) for task in TASKS}
    scores = {method: {task: scored(method, task) for task in TASKS} for method in METHODS}
    return scores | {"baseline_hindsight": hindsight}


def _notes(plan: ContestPlan, results: Mapping[str, SetResult]) -> Iterator[str]:
    if not plan.is_labelled:
        yield "The test drive has no labels, so nothing is scored. Run smtl score once you have the truth."
    if plan.assumed_fps:
        yield (
            f"The test drive has no times, so it was played in its listed order at {plan.assumed_fps:g} "
            "frames a second. If that is not the order of a drive, heed only the single frames' scores."
        )
    for name, result in results.items():
        if result.trained_on:
            yield f"The {name} set learnt {result.trained_on} of the test frames, so it scores too high."
        if result.truths and set(result.truths) == {UNKNOWN}:
            yield f"The test drive enters no room of the {name} set. Check that the labels are spelt alike."
