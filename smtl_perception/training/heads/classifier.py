"""Learning to name objects and scenes."""

import numpy as np

from smtl_perception.arrays import Array, thinned
from smtl_perception.datasets.splits import FOLDS
from smtl_perception.tasks.base import LinearHead
from smtl_perception.training.features.disk import Rows
from smtl_perception.training.features.parallel import in_parallel
from smtl_perception.training.heads.calibration import fit_temperature
from smtl_perception.training.heads.linear import (
    MOST_SOLVERS,
    Linear,
    Moments,
    Scaling,
    discriminants,
    spread,
)
from smtl_perception.training.learner import Fitted, Learner
from smtl_perception.training.training_set import TrainingSet

ABSTAIN_BELOW = 0.5
_SHRINKAGES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
# The prior is each label's count to this power, as counts only partly predict what a robot will meet.
_PRIOR_POWER = 0.5
FEW_SAMPLES, _MOST_PROBES = 6, 256


class ClassifierLearner(Learner):
    """Fits a calibrated linear head. Its shrinkage is cross-validated once, on the frozen backbone."""

    head = LinearHead

    def __init__(self, training_set: TrainingSet, features: Rows, rotations: Array) -> None:
        super().__init__(training_set, features, rotations)
        self._one_hot = np.eye(len(training_set.labels), dtype=np.float32)[training_set.truth][:, None]
        counts = np.bincount(training_set.truth[training_set.taught])
        # A rare label counts as a usual one, or its prior would outweigh what little its samples say.
        usual = np.median(counts[counts >= min(FEW_SAMPLES, counts.max())])
        self._prior = _PRIOR_POWER * np.log(np.where(counts < FEW_SAMPLES, usual, counts), dtype=np.float32)
        # With one sample for each label nothing can be held out, so the taught samples calibrate.
        self._held = training_set.validation if len(training_set.validation) else training_set.taught
        self._shrinkage = self._choose_shrinkage()

    def draft(self) -> tuple[Linear, float]:
        """Return a calibrated head that has not seen the validation samples, and its temperature factor."""
        held = self._held
        head = self._discriminant(self.training_set.learning)
        factor, _ = fit_temperature(head(self.features[held, 0]), self.training_set.truth[held], self._prior)
        return self._calibrated(head, factor), factor

    def fit(self) -> Fitted:
        """Fit the pack's head to the features as they are now."""
        return self.fit_labels()[0]

    def fit_labels(self) -> tuple[Fitted, Array]:
        """Fit the head; also say which validation samples the draft names rightly."""
        draft, factor = self.draft()
        held = self._held
        right = draft(self.features[held, 0]).argmax(axis=1) == self.training_set.truth[held]
        head = self._calibrated(self._discriminant(self.training_set.taught), factor)
        tensors = {"head.weight": head.weight, "head.bias": head.bias}
        accuracy = float(right.mean()) if len(self.training_set.validation) else None
        return Fitted(tensors, accuracy, {"abstain_below": ABSTAIN_BELOW}), right

    def _calibrated(self, head: Linear, factor: float) -> Linear:
        return Linear(head.weight * np.float32(factor), head.bias * np.float32(factor) + self._prior)

    def _discriminant(self, members: Array) -> Linear:
        scaling = Scaling.of(self.features, self.training_set.input)
        moments = Moments.of(self.features, self._one_hot, members, scaling)
        head = next(discriminants(moments, scaling, [self._shrinkage]))
        rarity = np.maximum(1 / self._one_hot[members, 0].sum(axis=0) - 1 / FEW_SAMPLES, 0)
        if not rarity.any():
            return head
        # A mean of n samples is off by 1/n of their spread, which would keep a rare label from ever winning.
        features, training_set, held = self.features, self.training_set, thinned(self._held, _MOST_PROBES)
        moments = Moments.of(features, self._one_hot, training_set.learning, scaling)
        distance = spread(moments, scaling, self._shrinkage, features[held, 0], training_set.truth[held])
        return Linear(head.weight, head.bias + rarity * distance / 2)

    def _choose_shrinkage(self) -> float:
        features, training_set = self.features, self.training_set
        parts = [held for fold in range(FOLDS) if len(held := np.flatnonzero(training_set.folds == fold))]
        if not parts:
            return 1.0
        scaling = Scaling.of(features, training_set.input)
        whole = Moments.of(features, self._one_hot, training_set.taught, scaling)

        def held_out_logits(held: Array) -> list[Array]:
            rest = whole.without(features, self._one_hot, held, scaling)
            return [head(features[held, 0]) for head in discriminants(rest, scaling, _SHRINKAGES)]

        logits = list(in_parallel(held_out_logits, parts, MOST_SOLVERS))
        truth = training_set.truth[np.concatenate(parts)]
        losses = [fit_temperature(each, truth, self._prior)[1] for each in np.concatenate(logits, axis=1)]
        return _SHRINKAGES[int(np.argmin(losses))]
