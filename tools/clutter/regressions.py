"""Fitting the two regressions that turn the network's output into objects, on scenes new to it."""

from pathlib import Path

import numpy as np

from smtl_perception.arrays import Array, logistic
from smtl_perception.detection.grouping import group_votes, pair_features
from smtl_perception.detection.instances import Regressions, candidates
from smtl_perception.detection.network import run_network
from smtl_perception.onnx_sessions import open_session
from tools.clutter.tracer import SURFACE
from tools.clutter.training import example
from tools.real_scenes import matches

_NEWTON_STEPS, _RIDGE = 20, 0.01


def fit_regressions(network_file: Path, records: Array, seed: int) -> Regressions:
    """Fit the merging first, and then the scoring of what it makes."""
    session, rng, scenes = open_session(network_file.read_bytes()), np.random.default_rng(seed), []
    for record in records:
        channels, labels, _, boxes, weights = example(rng, record)
        wanted = [label for label in np.unique(labels) if 0 < label < SURFACE and weights[label]]
        output = run_network(session, channels, labels.shape)
        scenes.append((channels, output, labels, boxes[wanted].tolist()))

    rows, truths = [], []
    for channels, output, labels, _ in scenes:
        if groups := group_votes(channels, output):
            on_blocks = labels[::2, ::2] * (labels[::2, ::2] != SURFACE)
            own = groups.labels
            owners = np.array(
                [np.bincount(on_blocks[own == n + 1], minlength=1).argmax() for n in range(len(groups.areas))]
            )
            large, small, features = pair_features(groups, output)
            # Whether two groups on the background are merged does not matter.
            counts = (owners[large] > 0) & (owners[small] > 0)
            rows += list(features[counts])
            truths += list((owners[large] == owners[small])[counts])
    merging = _fit(np.array(rows), np.array(truths))

    rows, truths = [], []
    for channels, output, labels, true_boxes in scenes:
        found = candidates(channels, output, labels.shape, merging)
        paired = matches([box for box, _, _ in found], true_boxes)
        rows += [features for _, _, features in found]
        truths += [index in paired for index in range(len(found))]
    return Regressions(tuple(merging.tolist()), tuple(_fit(np.array(rows), np.array(truths)).tolist()))


def _fit(rows: Array, truths: Array) -> Array:
    weights = np.zeros(rows.shape[1])
    for _ in range(_NEWTON_STEPS):
        fitted = logistic(rows @ weights)
        curvature = (rows.T * (fitted * (1 - fitted))) @ rows + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, rows.T @ (truths - fitted) - _RIDGE * weights)
    return weights.round(3)
