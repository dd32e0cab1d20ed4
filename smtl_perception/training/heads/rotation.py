"""Learning how each object is turned."""

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.scoring.measures import rotation_error_deg
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG, nearest_rotations
from smtl_perception.tasks.rotation.kind import RotationHead
from smtl_perception.training.features.disk import Rows
from smtl_perception.training.features.parallel import in_parallel
from smtl_perception.training.heads.calibration import fit_hits
from smtl_perception.training.heads.classifier import ClassifierLearner
from smtl_perception.training.heads.linear import MOST_SOLVERS, Linear, Moments, Scaling, regressors
from smtl_perception.training.learner import Fitted
from smtl_perception.training.training_set import TrainingSet

_SHRINKAGES = (0.03, 0.2, 1.0, 5.0)


class RotationLearner(ClassifierLearner):
    """Adds a regressor of the rotation matrix for each label.

    A symmetric object looks the same in several rotations, whose mean is none. Its targets are therefore
    chosen to agree: first with one another, then with the regressor.
    """

    head = RotationHead

    def __init__(self, training_set: TrainingSet, features: Rows, rotations: Array) -> None:
        super().__init__(training_set, features, rotations)
        self._symmetric = np.flatnonzero(
            [len(training_set.symmetries[label]) > 1 for label in training_set.truth]
        )
        for label in np.unique(training_set.truth[self._symmetric]):
            own = np.flatnonzero(training_set.truth == label)
            centre = rotations[own[0], 0]
            for _ in range(3):
                self._align(own, np.broadcast_to(centre, rotations[own].shape))
                centre = rotations[own].mean(axis=(0, 1))

    def regressors(self, members: Array, shrinkages: tuple[float, ...]) -> list[list[Linear]]:
        """Return, for each shrinkage, each label's regressor."""
        features, training_set = self.features, self.training_set
        scaling = Scaling.of(features, training_set.input)
        targets = self.rotations.reshape(*features.shape[:2], 9)

        def fit_one(label: int) -> list[Linear]:
            moments = Moments.of(features, targets, members[training_set.truth[members] == label], scaling)
            return list(regressors(moments, scaling, shrinkages))

        by_label = in_parallel(fit_one, range(len(training_set.labels)), MOST_SOLVERS)
        return [list(heads) for heads in zip(*by_label, strict=True)]

    def fit(self) -> Fitted:
        """Fit the pack's heads to the features as they are now."""
        named, right = self.fit_labels()
        for shrinkage in _SHRINKAGES[:0:-1] if len(self._symmetric) else ():
            (heads,) = self.regressors(self.training_set.learning, (shrinkage,))
            self._align(self._symmetric, self._predict(heads, self._symmetric))
        trials = [self._validate(heads) for heads in self.regressors(self.training_set.learning, _SHRINKAGES)]
        best = int(np.argmin([errors_deg.mean() for errors_deg, _ in trials]))
        errors_deg, distances = trials[best]
        hits = errors_deg < HIT_DEG
        heads = self.regressors(self.training_set.taught, (_SHRINKAGES[best],))[0]
        tensors = {
            "rotation.weight": np.stack([head.weight for head in heads]),
            "rotation.bias": np.stack([head.bias for head in heads]),
        }
        calibration = named.calibration | fit_hits(distances, hits)
        return Fitted(named.tensors | tensors, float((right & hits[:, 0]).mean()), calibration)

    def _choose_shrinkage(self) -> float:
        # Telling known objects apart is easy, and not worth cross-validating on this many features.
        return 1.0

    def _align(self, samples: Array, guesses: Array) -> None:
        self.rotations[samples] = self.training_set.nearest_equivalent(
            samples, self.rotations[samples], guesses
        )

    def _predict(self, heads: list[Linear], samples: Array) -> Array:
        raw = np.stack([heads[self.training_set.truth[index]](self.features[index]) for index in samples])
        return raw.reshape(len(samples), -1, 3, 3)

    def _validate(self, heads: list[Linear]) -> tuple[Array, Array]:
        """Return each validation view's error, and its distance from a rotation."""
        held = self.training_set.validation
        rotations, distances = nearest_rotations(self._predict(heads, held))
        wanted = self.training_set.nearest_equivalent(held, self.rotations[held], rotations)
        return rotation_error_deg(rotations, wanted), distances
