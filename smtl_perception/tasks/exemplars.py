"""The head of an objects task that was taught by showing, for which most boxes hold none of its objects."""

import numpy as np

from smtl_perception.arrays import Array, matmul
from smtl_perception.model import InputSpec, Pack
from smtl_perception.tasks.base import LinearHead

EXEMPLARS = "head.exemplars"


def directions(features: Array, input_spec: InputSpec) -> Array:
    """Scale each row's first stream to a length of one. Depth is too noisy to say what is familiar."""
    first = features[..., : input_spec.spans[0][-1].stop]
    scaled: Array = first / np.linalg.norm(first, axis=-1, keepdims=True)
    return scaled


class ExemplarHead(LinearHead):
    """A classifier that also rejects.

    The linear part only tells the labels apart. The less similar a box is to a label's nearest exemplar,
    the more of that label's probability goes to a last column, which stands for "none of them".
    """

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        input_spec, calibration = pack.header.input, pack.header.calibration
        exemplars = pack.tensor(EXEMPLARS, len(self.labels), None, input_spec.spans[0][-1].stop)
        self._exemplars = directions(exemplars.astype(np.float32), input_spec)
        self._even_distance = calibration["even_distance"]
        self._distance_power = calibration["distance_power"]

    def probabilities(self, features: Array) -> Array:
        """Return each row's probability of each label and, last, of none of them."""
        similarity = matmul(self._exemplars, directions(features, self.header.input).T).max(axis=1).T
        distances = np.maximum(1 - similarity, 0)
        odds_against = (distances / self._even_distance) ** self._distance_power
        taught = super().probabilities(features) / (1 + odds_against)
        return np.column_stack([taught, 1 - taught.sum(axis=1)])
