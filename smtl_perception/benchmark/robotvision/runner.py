"""Training on each set's rooms, and answering for the test drive in both tasks, beside the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.benchmark.robotvision.baseline import Baseline, features_of, learn_baseline, pooled_input
from smtl_perception.benchmark.robotvision.plan import ContestPlan
from smtl_perception.model import SUFFIX, Header, InputSpec
from smtl_perception.progress import Progress
from smtl_perception.runtime import OnnxEngine, Trunk, load_backbone
from smtl_perception.scoring.evaluation import run_trial
from smtl_perception.scoring.robotvision import ContestScore
from smtl_perception.tasks import UNKNOWN, Guess
from smtl_perception.tasks.place.filter import PlaceFilter
from smtl_perception.training import train
from smtl_perception.training.features.views import TrainingViews
from smtl_perception.training.options import select_samples
from smtl_perception.training.training_set import TrainingSet

METHODS = ("smtl", "baseline")
# In the contest's order: its task 1, then its task 2.
TASKS = ("single", "sequence")
_HINDSIGHT_THRESHOLDS = 21


@dataclass(frozen=True)
class SetResult:
    """One set's pack, and each method's guesses in each task."""

    pack: bytes
    header: Header
    precision: str
    trained_on: int
    # Each frame's right answer; None for a test drive without labels.
    truths: list[str] | None
    guesses: dict[str, dict[str, list[Guess]]]
    # The baseline's score in each task, had its threshold been chosen on the test labels.
    hindsight: dict[str, float]


def answers_of(guesses: Sequence[Guess]) -> list[str]:
    """Return what a results file says for each guess: nothing for an abstention."""
    return [guess.label if guess.status in ("known", "unknown") else "" for guess in guesses]


def run_plan(
    plan: ContestPlan, precision: str, threads: int, progress: Progress, note: Callable[[str], None]
) -> dict[str, SetResult]:
    """Run every set. Our answers come from the pack, through the runtime that the node uses."""
    samples, trunk = list(plan.frames.values()), Trunk(load_backbone(), OnnxEngine(precision))
    stamps = [sample.time or 0.0 for sample in samples]

    @cache
    def test_features(streams: InputSpec) -> Array:
        features = features_of(samples, TrainingViews(streams, False), trunk, progress).features
        return features[np.arange(len(samples)), 0]

    results = {}
    for name, data in plan.training.items():
        note(f"The {name} set: learning {data}, answering for {plan.test}.")
        content = train("place", data, plan.options, progress).to_bytes()
        with TemporaryDirectory() as folder:
            (file := Path(folder, name + SUFFIX)).write_bytes(content)
            trial = run_trial(file, samples, precision=precision, threads=threads, progress=progress)
        header, seed = trial.header, plan.options.seed
        ours = {
            "single": [answer.single for answer in trial.answers],
            "sequence": [Guess(answer.status, answer.label, answer.confidence) for answer in trial.answers],
        }
        training_set = TrainingSet.of(
            pooled_input(header.input.name), *select_samples("place", data, plan.options), seed
        )
        baseline = learn_baseline(training_set, seed, trunk, progress)
        features = test_features(training_set.input)
        baseline_guesses = _decided(baseline.probabilities(features), stamps, header)
        truths = (
            [s.label if s.label in header.labels else UNKNOWN for s in samples] if plan.is_labelled else None
        )
        hindsight = _hindsight(baseline, features, stamps, header, truths) if truths else {}
        guesses = dict(zip(METHODS, (ours, baseline_guesses), strict=True))
        results[name] = SetResult(
            content, header, trial.precision, trial.trained_on, truths, guesses, hindsight
        )
    return results


def _decided(probabilities: Array, stamps: Sequence[float], header: Header) -> dict[str, list[Guess]]:
    """Decide from the baseline's probabilities with the pack's own filter and cost of abstaining."""
    labels, threshold = (*header.labels, UNKNOWN), header.calibration["abstain_below"]
    place_filter = PlaceFilter()

    def guess(row: Array) -> Guess:
        label, confidence = labels[row.argmax()], float(row.max())
        answer = Guess("unknown" if label == UNKNOWN else "known", label, confidence)
        return answer if confidence > threshold else Guess("abstain", label, confidence)

    return {
        "single": [guess(row) for row in probabilities],
        "sequence": [
            guess(place_filter.update(row, t)) for row, t in zip(probabilities, stamps, strict=True)
        ],
    }


def _hindsight(
    baseline: Baseline, features: Array, stamps: Sequence[float], header: Header, truths: Sequence[str]
) -> dict[str, float]:
    odds = baseline.unknown_logits(features)
    cuts = np.quantile(odds, np.linspace(0, 1, _HINDSIGHT_THRESHOLDS)) if np.isfinite(odds).all() else ()
    best = dict.fromkeys(TASKS, -np.inf)
    for shift in (0.0, np.inf, *cuts):
        for task, guesses in _decided(baseline.probabilities(features, shift), stamps, header).items():
            best[task] = max(best[task], ContestScore.of(answers_of(guesses), truths).score)
    return best
