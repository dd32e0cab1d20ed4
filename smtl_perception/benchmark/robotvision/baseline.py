"""The usual open-set baseline: a softmax head on pooled features, and an energy threshold for Unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logsumexp, softmax

from smtl_perception.arrays import Array, thinned
from smtl_perception.datasets import Sample
from smtl_perception.datasets.splits import FOLDS
from smtl_perception.model import InputSpec, Tap
from smtl_perception.progress import Progress, prefixed
from smtl_perception.runtime import Trunk
from smtl_perception.tasks import KINDS
from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.features.parallel import in_parallel
from smtl_perception.training.features.views import TrainingViews
from smtl_perception.training.heads.calibration import fit_hits, fit_temperature
from smtl_perception.training.heads.linear import Linear, Scaling
from smtl_perception.training.training_set import TrainingSet

_DECAYS = (1e-2, 1e-3, 1e-4, 1e-5)
_MOST_SAMPLES = 4000
_ROUNDS = 3
# The share of untaught frames that the threshold is set for; the contest hid 4 of its 13 rooms.
_UNKNOWN_SHARE = 0.3


@dataclass(frozen=True)
class Baseline:
    """A head, the inverse temperature that calibrates it, and a logistic curve from energy to Unknown."""

    head: Linear
    factor: float
    unknown_bias: float
    unknown_slope: float

    def unknown_logits(self, features: Array) -> Array:
        """Return each row's log odds of an untaught room, which are 0 at the energy threshold."""
        return self.unknown_bias + self.unknown_slope * _energy(self.head(features))

    def probabilities(self, features: Array, shift: float = 0.0) -> Array:
        """Return each row's probability of each room, and then of Unknown. `shift` moves the threshold."""
        unknown = expit(self.unknown_logits(features) - shift)[:, None]
        return np.hstack([(1 - unknown) * softmax(self.factor * self.head(features), axis=1), unknown])


def pooled_input(name: str) -> InputSpec:
    """Return whole frames through the frozen backbone, averaged after its last stage."""
    frames = KINDS["scene"].fast.input(name, None, adapts=False)
    return replace(frames, streams=tuple(replace(stream, taps=(Tap("layer4"),)) for stream in frames.streams))


def features_of(
    samples: Sequence[Sample], views: TrainingViews, trunk: Trunk, progress: Progress
) -> FeatureCache:
    """Run every view of some frames through the frozen backbone."""
    networks = [trunk.frozen(stream) for stream in views.input.streams]
    return FeatureCache(samples, views, networks, prefixed("Baseline", progress))


def learn_baseline(training_set: TrainingSet, seed: int, trunk: Trunk, progress: Progress) -> Baseline:
    """Train on the same augmented views as a place pack, and calibrate on the same frames."""
    recipe = KINDS["place"].fast
    count, _ = recipe.effort(training_set.input, len(training_set.taught))
    views = TrainingViews(training_set.input, False, count, recipe.augmentation, seed)
    cache = features_of(training_set.samples, views, trunk, progress)
    return _BaselineLearner(training_set, cache).fit(np.random.default_rng(seed))


class _BaselineLearner:
    """Each round holds out a fold of the frames, and for the threshold a third of the rooms as well."""

    def __init__(self, training_set: TrainingSet, cache: FeatureCache) -> None:
        self._data, self._features = training_set, cache.features
        self._scaling = Scaling.of(cache.features, training_set.input)
        self._rooms = np.arange(len(training_set.labels))
        self._has_validation_drive = len(training_set.other_drive) > 0

    def fit(self, rng: np.random.Generator) -> Baseline:
        trials = in_parallel(self._closed_set, _DECAYS)
        (factor, _), decay = min(zip(trials, _DECAYS, strict=True), key=lambda trial: trial[0][1])
        order = rng.permutation(self._rooms)
        # One room alone has no softmax, so of two rooms none can be hidden.
        hidden = [order[index::_ROUNDS] if len(order) > 2 else order[:0] for index in range(_ROUNDS)]
        indices = range(_ROUNDS if self._has_validation_drive else FOLDS)
        rounds = in_parallel(lambda index: self._open_set(decay, index, hidden[index % _ROUNDS]), indices)
        energies, unknown = map(np.concatenate, zip(*rounds, strict=True))
        head = self._head(self._data.taught, self._rooms, decay)
        if not unknown.any() or unknown.all():
            return Baseline(head, factor, -np.inf, 0.0)
        curve = fit_hits(energies - energies.mean(), unknown)
        prior = np.log(_UNKNOWN_SHARE / (1 - _UNKNOWN_SHARE) * (~unknown).sum() / unknown.sum())
        slope = curve["hit_slope"]
        bias = curve["hit_bias"] + prior - slope * energies.mean()
        return Baseline(head, factor, bias, slope / self._mean_energy(head, self._rooms))

    def _closed_set(self, decay: float) -> tuple[float, float]:
        """Return a weight decay's calibrating factor, and its loss on frames that were not learnt."""
        count = 1 if self._has_validation_drive else _ROUNDS
        rounds = [self._round(decay, index, self._rooms)[1:] for index in range(count)]
        logits, truth = map(np.concatenate, zip(*rounds, strict=True))
        taught = truth < len(self._rooms)
        return fit_temperature(logits[taught], truth[taught]) if taught.any() else (1.0, 0.0)

    def _open_set(self, decay: float, round_index: int, hidden: Array) -> tuple[Array, Array]:
        """Return the energies of frames that were not learnt, and which of them are in an untaught room."""
        rooms = np.setdiff1d(self._rooms, hidden)
        head, logits, truth = self._round(decay, round_index, rooms)
        return _energy(logits) / self._mean_energy(head, rooms), ~np.isin(truth, rooms)

    def _mean_energy(self, head: Linear, rooms: Array) -> float:
        """Return a head's mean energy in its own rooms. Dividing by it makes heads comparable."""
        data = self._data
        own = thinned(data.taught[np.isin(data.truth[data.taught], rooms)], _MOST_SAMPLES)
        return max(1e-6, -float(_energy(head(self._features[own, 0])).mean()))

    def _round(self, decay: float, round_index: int, rooms: Array) -> tuple[Linear, Array, Array]:
        """Return some rooms' head, and the logits and truth of the validation drive or of held-out views."""
        data = self._data
        if self._has_validation_drive:
            learning, held, views = data.taught, data.other_drive, slice(0, 1)
        else:
            is_held = data.folds == round_index
            # Augmented views stand in for another drive.
            learning, held, views = data.taught[~is_held], data.taught[is_held], slice(1, None)
        held = thinned(held, _MOST_SAMPLES)
        head = self._head(learning, rooms, decay)
        logits = head(self._features[held][:, views])
        return head, logits.reshape(-1, len(rooms)), np.repeat(data.truth[held], logits.shape[1])

    def _head(self, members: Array, rooms: Array, decay: float) -> Linear:
        """Fit a multinomial logistic regression to every view of some rooms' frames."""
        truth = self._data.truth
        members = thinned(members[np.isin(truth[members], rooms)], _MOST_SAMPLES)
        rows = np.concatenate([rows for _, rows in self._scaling.chunks(self._features, members)])
        targets = np.repeat(truth[members], self._features.shape[1])[:, None] == rooms

        def loss(flat: Array) -> tuple[float, Array]:
            terms = flat.reshape(-1, len(rooms)).astype(np.float32)
            weight, bias = terms[:-1], terms[-1]
            logs = log_softmax(rows @ weight + bias, axis=1)
            errors = (np.exp(logs) - targets) / len(rows)
            gradient = np.vstack([rows.T @ errors + decay * weight, errors.sum(axis=0)])
            value = decay / 2 * (weight**2).sum(dtype=float) - logs[targets].mean(dtype=float)
            return value, gradient.ravel().astype(float)

        start = np.zeros((rows.shape[1] + 1) * len(rooms))
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-6})
        terms = best.x.reshape(-1, len(rooms))
        return self._scaling.folded(terms[:-1], terms[-1])


def _energy(logits: Array) -> Array:
    """Return the free energy, which is 0 where a head has no opinion, however many rooms it has."""
    energies: Array = np.log(logits.shape[1]) - logsumexp(logits.astype(float), axis=1)
    return energies
