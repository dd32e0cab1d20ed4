"""Learning how each object is turned."""

from __future__ import annotations

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.fitting.calibration import fit_choice
from smtl_perception.fitting.classifier import ClassifierLearner
from smtl_perception.fitting.lesson import Fitted
from smtl_perception.fitting.linear import Linear, Moments, Scaling, regressors
from smtl_perception.fitting.parallel import in_parallel
from smtl_perception.scoring.measures import rotation_error_deg
from smtl_perception.tasks.rotations import HIT_DEG, nearest_rotations

_SHRINKAGES = (0.03, 0.2, 1.0, 5.0)


class RotationLearner(ClassifierLearner):
    """Adds a regressor of the rotation matrix for each label."""

    def regressors(self, members: Array, shrinkages: tuple[float, ...]) -> list[list[Linear]]:
        """Return, for each shrinkage, each label's regressor."""
        features, lesson = self.cache.features, self.lesson
        scaling = Scaling.of(features, lesson.input)
        targets = self.cache.rotations.reshape(*features.shape[:2], 9)

        def fit_one(label: int) -> list[Linear]:
            moments = Moments.of(features, targets, members[lesson.truth[members] == label], scaling)
            return list(regressors(moments, scaling, shrinkages))

        by_label = in_parallel(fit_one, range(len(lesson.labels)))
        return [list(heads) for heads in zip(*by_label, strict=True)]

    def fit(self) -> Fitted:
        """Fit the pack's heads to the cache's present features."""
        named, right = self.fit_labels()
        trials = [self._validate(heads) for heads in self.regressors(self.lesson.learning, _SHRINKAGES)]
        best = int(np.argmin([errors_deg.mean() for errors_deg, _ in trials]))
        errors_deg, distances = trials[best]
        hits = errors_deg < HIT_DEG
        evidence = np.zeros((hits.size, 2, 2))
        evidence[:, 1] = np.column_stack([np.ones(hits.size), distances.ravel()])
        bias, slope = fit_choice(evidence, hits.ravel().astype(int)).tolist()
        heads = self.regressors(self.lesson.taught, (_SHRINKAGES[best],))[0]
        tensors = {
            "rotation.weight": np.stack([head.weight for head in heads]),
            "rotation.bias": np.stack([head.bias for head in heads]),
        }
        calibration = named.calibration | {"hit_bias": bias, "hit_slope": slope}
        return Fitted(named.tensors | tensors, float((right & hits[:, 0]).mean()), calibration)

    def _validate(self, heads: list[Linear]) -> tuple[Array, Array]:
        """Return each validation view's error, and its distance from a rotation."""
        held = self.lesson.validation
        raw = np.stack([heads[self.lesson.truth[index]](self.cache.features[index]) for index in held])
        rotations, distances = nearest_rotations(raw.reshape(-1, 3, 3))
        errors_deg = rotation_error_deg(rotations, self.cache.rotations[held].reshape(-1, 3, 3))
        return errors_deg.reshape(raw.shape[:2]), distances.reshape(raw.shape[:2])
