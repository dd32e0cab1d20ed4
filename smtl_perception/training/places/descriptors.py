"""Learning descriptors that hold in any light."""

import numpy as np
from scipy.linalg import eigh

from smtl_perception.arrays import Array
from smtl_perception.camera.encodings import DEPTH_ENCODINGS
from smtl_perception.model import InputSpec
from smtl_perception.model.resnet import CHANNELS
from smtl_perception.tasks.place.memory import DescriptorProjection, centred

_LENGTH = 128
# At 0.5 every axis would count alike, which suits the taught frames and no others.
_WHITENING_POWER = 0.2
# Light does not change depth, so unweighted depth would win every axis. Yet rooms differ little in shape.
_DEPTH_WEIGHT = 0.25


def fit_projection(features: Array, streams: InputSpec) -> DescriptorProjection:
    """Find the axes along which cells differ most from each other, and least from light to light.

    `features` is lights x frames x cells x channels, with the frames' own light first.
    """
    is_depth = [s.encoding in DEPTH_ENCODINGS for s in streams.streams for _ in s.taps]
    channels = [CHANNELS[tap.stage] for stream in streams.streams for tap in stream.taps]
    weights = np.repeat(np.where(is_depth, _DEPTH_WEIGHT, 1), channels).astype(np.float32)
    cells = centred(features)
    mean = cells.mean(axis=(0, 1, 2))
    cells = (cells - mean) * weights
    light_scatter = _regularised(_scatter(cells[1:] - cells[0]), 0.3)
    variances, axes = (x[..., -_LENGTH:] for x in eigh(_scatter(cells), light_scatter))
    projection = weights[:, None] * axes / (variances + 1e-3 * variances[-1] + 1e-12) ** _WHITENING_POWER
    return DescriptorProjection(mean, projection.astype(np.float32), _night_regression(features.mean(axis=2)))


def _night_regression(pooled: Array) -> Array:
    """Fit slopes and an offset that give 0 for a frame's own light and 1 for the others."""
    relit = np.repeat(np.arange(len(pooled)) > 0, pooled.shape[1])
    usual = pooled.mean(axis=(0, 1))
    rows = (pooled - usual).reshape(len(relit), -1)
    slopes = np.linalg.solve(_regularised(_scatter(rows), 0.1), rows.T @ relit / len(relit))
    return np.append(slopes, relit.mean() - usual @ slopes).astype(np.float32)


def _scatter(vectors: Array) -> Array:
    rows = vectors.reshape(-1, vectors.shape[-1])
    return np.asarray(rows.T @ rows / len(rows), np.float64)


def _regularised(scatter: Array, share: float) -> Array:
    regularised: Array = scatter + (share * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    return regularised
