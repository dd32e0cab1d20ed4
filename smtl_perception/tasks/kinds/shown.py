"""Is this one of the objects that were shown, and which?"""

from __future__ import annotations

import numpy as np

from smtl_perception.arrays import Array, matmul
from smtl_perception.tasks.answers import Guess
from smtl_perception.tasks.kinds.objects import Objects
from smtl_perception.tasks.pack import Pack
from smtl_perception.tasks.streams import Input

EXEMPLARS = "head.exemplars"


def directions(features: Array, streams: Input) -> Array:
    """Scale each row's first stream to a length of one. Depth is too noisy to say what is familiar."""
    first = features[..., : streams.spans[0][-1].stop]
    scaled: Array = first / np.linalg.norm(first, axis=-1, keepdims=True)
    return scaled


class ShownObjects(Objects):
    """Objects among which most boxes hold none.

    The head only tells the labels apart. A label keeps as much of its probability as the box is like its
    nearest exemplar, and the rest goes to a last, nameless choice: something else.
    """

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._input = pack.header.input
        exemplars = pack.tensor(EXEMPLARS, len(self.labels), None, self._input.spans[0][-1].stop)
        self._exemplars = directions(exemplars.astype(np.float32), self._input)
        self._even_distance = pack.header.calibration["even_distance"]
        self._distance_power = pack.header.calibration["distance_power"]

    def probabilities(self, features: Array) -> Array:
        """Return each row's probability of each label, and of something else."""
        likeness = matmul(self._exemplars, directions(features, self._input).T).max(axis=1).T
        distances = np.maximum(1 - likeness, 0)
        odds_against = (distances / self._even_distance) ** self._distance_power
        shown = super().probabilities(features) / (1 + odds_against)
        return np.column_stack([shown, 1 - shown.sum(axis=1)])

    def guess(self, probabilities: Array) -> Guess:
        """Pick the likeliest label, even if something else is likelier still."""
        return super().guess(probabilities[:-1])
