"""Heads in closed form: a shrunk linear discriminant for labels, ridge regression for rotations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from smtl_perception.arrays import Array, thinned
from smtl_perception.camera.encodings import DEPTH_ENCODINGS
from smtl_perception.fitting.disk import Rows
from smtl_perception.tasks.streams import Input

_DEPTH_WEIGHT = 0.7
_CHUNK_SAMPLES = 256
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
    def of(cls, features: Rows, streams: Input) -> Scaling:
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
class Moments:
    """The sums from which a least-squares fit follows. Those of separate samples add up."""

    count: int
    x: Array
    y: Array
    xx: Array
    xy: Array

    @classmethod
    def of(cls, features: Rows, targets: Array, members: Array, scaling: Scaling) -> Moments:
        """Sum over some samples' views. Targets are given for each view, or once for each sample."""
        length, outputs = features.shape[2], targets.shape[2]
        x, y, xx, xy = (
            np.zeros(length),
            np.zeros(outputs),
            np.zeros((length, length)),
            np.zeros((length, outputs)),
        )
        for some, rows in scaling.chunks(features, members):
            wanted = np.broadcast_to(targets[some], (len(some), features.shape[1], outputs)).reshape(
                -1, outputs
            )
            x += rows.sum(axis=0)
            y += wanted.sum(axis=0)
            xx += rows.T @ rows
            xy += rows.T @ wanted
        return cls(len(members) * features.shape[1], x, y, xx, xy)

    def without(self, part: Moments) -> Moments:
        """Leave some of the samples out."""
        return Moments(
            self.count - part.count, self.x - part.x, self.y - part.y, self.xx - part.xx, self.xy - part.xy
        )


def discriminants(moments: Moments, scaling: Scaling, shrinkages: Sequence[float]) -> Iterator[Linear]:
    """Yield a classifier for each shrinkage, from the moments of one-hot targets, with no prior."""
    means = moments.xy / np.maximum(moments.y, 1)
    within = (moments.xx - means @ moments.xy.T) / moments.count
    for shrinkage in shrinkages:
        weight = _solve_shrunk(within, means, shrinkage)
        yield scaling.folded(weight, -0.5 * (weight * means).sum(axis=0))


def regressors(moments: Moments, scaling: Scaling, shrinkages: Sequence[float]) -> Iterator[Linear]:
    """Yield a ridge regression for each shrinkage."""
    x, y = moments.x / moments.count, moments.y / moments.count
    covariance = moments.xx / moments.count - np.outer(x, x)
    for shrinkage in shrinkages:
        weight = _solve_shrunk(covariance, moments.xy / moments.count - np.outer(x, y), shrinkage)
        yield scaling.folded(weight, y - x @ weight)


def _solve_shrunk(covariance: Array, right: Array, shrinkage: float) -> Array:
    shrunk = covariance.astype(np.float32)
    shrunk.flat[:: len(shrunk) + 1] += shrinkage * max(np.trace(covariance), 1e-3) / len(shrunk)
    factor = cho_factor(shrunk.T, overwrite_a=True, check_finite=False)
    solution: Array = cho_solve(factor, right.astype(np.float32), check_finite=False)
    return solution
