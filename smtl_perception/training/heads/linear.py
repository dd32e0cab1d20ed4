"""Heads in closed form: a shrunk linear discriminant for labels, ridge regression for rotations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from smtl_perception.arrays import Array, thinned
from smtl_perception.camera.encodings import DEPTH_ENCODINGS
from smtl_perception.model import InputSpec
from smtl_perception.training.features.disk import Rows

_DEPTH_WEIGHT = 0.7
_CHUNK_SAMPLES = 256
# With fewer rows than this share of the features, it is quicker to solve for the rows.
_FEW_ROWS_SHARE = 0.4
# Each fit in progress holds a few matrices of up to 100 MB.
MOST_SOLVERS = 4


@dataclass(frozen=True)
class Linear:
    """features @ weight + bias."""

    weight: Array
    bias: Array

    def __call__(self, features: Array) -> Array:
        """Apply the map."""
        outputs: Array = features @ self.weight + self.bias
        return outputs


@dataclass(frozen=True)
class Scaling:
    """Centres the features and gives every tap the same energy, a little less for depth."""

    mean: Array
    gain: Array

    @classmethod
    def of(cls, features: Rows, streams: InputSpec) -> Scaling:
        """Measure a few thousand samples' first views."""
        rows = features[thinned(np.arange(len(features)), 2000), 0]
        mean, variance = rows.mean(axis=0), rows.var(axis=0)
        gain = np.empty_like(mean)
        for stream, spans in zip(streams.streams, streams.spans, strict=True):
            weight = _DEPTH_WEIGHT if stream.encoding in DEPTH_ENCODINGS else 1.0
            for span in spans:
                # The floor keeps a stream that never changes, such as constant depth, from being amplified.
                energy = max(variance[span].sum(), 1e-3 * (mean[span] ** 2).sum())
                gain[span] = weight / np.sqrt(energy)
        return cls(mean, gain)

    def chunks(self, features: Rows, members: Array) -> Iterator[tuple[Array, Array]]:
        """Yield some samples' indices and their scaled features, one row for each view."""
        for first in range(0, len(members), _CHUNK_SAMPLES):
            some = members[first : first + _CHUNK_SAMPLES]
            yield some, ((features[some] - self.mean) * self.gain).reshape(-1, len(self.mean))

    def folded(self, weight: Array, bias: Array) -> Linear:
        """Turn a map of scaled features into one of plain features."""
        weight = weight * self.gain[:, None]
        return Linear(weight.astype(np.float32), (bias - self.mean @ weight).astype(np.float32))


@dataclass(frozen=True)
class _Terms:
    """A sum of rows' weighted outer products, left unsummed. Solving then takes one equation for each row."""

    rows: Array
    weights: Array

    def __sub__(self, other: _Terms) -> _Terms:
        return _Terms(np.vstack([self.rows, other.rows]), np.append(self.weights, -other.weights))


@dataclass(frozen=True)
class Moments:
    """The sums from which a least-squares fit follows. Those of separate samples add up."""

    count: int
    x: Array
    y: Array
    xx: Array | _Terms
    xy: Array

    @classmethod
    def of(
        cls, features: Rows, targets: Array, members: Array, scaling: Scaling, part_of: Moments | None = None
    ) -> Moments:
        """Sum over some samples' views. Targets are given for each view, or once for each sample."""
        count, length, outputs = len(members) * features.shape[1], features.shape[2], targets.shape[2]
        is_few = isinstance(part_of.xx, _Terms) if part_of else count + outputs < _FEW_ROWS_SHARE * length
        x, y, xy = np.zeros(length), np.zeros(outputs), np.zeros((length, outputs))
        xx = np.zeros((0 if is_few else length, length))
        for some, rows in scaling.chunks(features, members):
            by_view = np.broadcast_to(targets[some], (len(some), features.shape[1], outputs))
            wanted = by_view.reshape(-1, outputs)
            x += rows.sum(axis=0)
            y += wanted.sum(axis=0)
            if is_few:
                xx = np.vstack([xx, rows])
            else:
                xx += rows.T @ rows
            xy += rows.T @ wanted
        return cls(count, x, y, _Terms(xx, np.ones(count)) if is_few else xx, xy)

    def without(self, features: Rows, targets: Array, members: Array, scaling: Scaling) -> Moments:
        """Leave some of the samples out."""
        part = Moments.of(features, targets, members, scaling, self)
        xx = self.xx - part.xx
        return Moments(self.count - part.count, self.x - part.x, self.y - part.y, xx, self.xy - part.xy)

    def solver(self, centres: Array, counts: Array) -> Callable[[Array, float], Array]:
        """Return what divides by the shrunk covariance about centres, each the mean of `counts` rows."""
        if not isinstance(self.xx, _Terms):
            return partial(_solve_shrunk, (self.xx - (centres * counts) @ centres.T) / self.count)
        terms = self.xx - _Terms(centres.T, counts)
        return partial(_solve_by_rows, terms.rows, terms.weights / self.count, terms.rows @ terms.rows.T)


def discriminants(moments: Moments, scaling: Scaling, shrinkages: Sequence[float]) -> Iterator[Linear]:
    """Yield a classifier for each shrinkage, from the moments of one-hot targets, with no prior."""
    means = moments.xy / np.maximum(moments.y, 1)
    solve = moments.solver(means, moments.y)
    for shrinkage in shrinkages:
        weight = solve(means, shrinkage)
        yield scaling.folded(weight, -0.5 * (weight * means).sum(axis=0))


def spread(moments: Moments, scaling: Scaling, shrinkage: float, rows: Array, labels: Array) -> float:
    """Return the mean squared distance of new rows from their labels' means, as a discriminant sees it."""
    means = moments.xy / np.maximum(moments.y, 1)
    offsets = ((rows - scaling.mean) * scaling.gain).T - means[:, labels]
    return float((offsets * moments.solver(means, moments.y)(offsets, shrinkage)).sum(axis=0).mean())


def regressors(moments: Moments, scaling: Scaling, shrinkages: Sequence[float]) -> Iterator[Linear]:
    """Yield a ridge regression for each shrinkage."""
    x, y = moments.x / moments.count, moments.y / moments.count
    solve = moments.solver(x[:, None], np.array([moments.count]))
    for shrinkage in shrinkages:
        weight = solve(moments.xy / moments.count - np.outer(x, y), shrinkage)
        yield scaling.folded(weight, y - x @ weight)


def _solve_shrunk(covariance: Array, right: Array, shrinkage: float) -> Array:
    shrunk = covariance.astype(np.float32)
    shrunk.flat[:: len(shrunk) + 1] += _ridge(shrinkage, np.trace(covariance), len(shrunk))
    factor = cho_factor(shrunk.T, overwrite_a=True, check_finite=False)
    solution: Array = cho_solve(factor, right.astype(np.float32), check_finite=False)
    return solution


def _solve_by_rows(rows: Array, weights: Array, products: Array, right: Array, shrinkage: float) -> Array:
    """Find the same solution by Woodbury's identity, where `products` are those of each pair of rows."""
    ridge = _ridge(shrinkage, float(weights @ products.diagonal()), rows.shape[1])
    system = weights[:, None] * products + ridge * np.eye(len(rows))
    solution: Array = (right - rows.T @ np.linalg.solve(system, weights[:, None] * (rows @ right))) / ridge
    return solution


def _ridge(shrinkage: float, trace: float, length: int) -> float:
    return shrinkage * max(trace, 1e-3) / length
