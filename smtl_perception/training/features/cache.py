"""The network's outputs for every view of every sample, computed once and kept on disk."""

from collections.abc import Sequence

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.datasets import Sample
from smtl_perception.progress import Progress
from smtl_perception.runtime.network import StreamNetwork
from smtl_perception.training.features.disk import DiskArray
from smtl_perception.training.features.parallel import for_each
from smtl_perception.training.features.views import TrainingViews


def compute_features(
    sample: Sample, seed: int, views: TrainingViews, networks: Sequence[StreamNetwork]
) -> tuple[Array, Array, list[Array]]:
    """Return the features of a sample's views, their true rotations, and what the adapted stages take in."""
    pictures, rotations = views.draw(sample, seed)
    features, shared = [], []
    for network, batch in zip(networks, pictures, strict=True):
        outputs = network.run(batch)
        features.append(network.pool(outputs))
        if network.stream.shared and network.stream.adapted:
            shared.append(outputs[network.stream.shared[-1]])
    return np.hstack(features), rotations, shared


class FeatureCache:
    """Features, true rotations and the last shared stage's outputs, by sample and view.

    They come from the deployed int8 stages, so a task learns from the very numbers that it will be served.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        views: TrainingViews,
        networks: Sequence[StreamNetwork],
        progress: Progress,
    ) -> None:
        self._networks, self._spans, self._progress = networks, views.input.spans, progress
        self.rotations = np.empty((len(samples), views.count, 3, 3), np.float32)

        def compute(index: int) -> list[Array]:
            features, self.rotations[index], shared = compute_features(samples[index], index, views, networks)
            return [features, *shared]

        self.features, *self._shared = arrays = [DiskArray(len(samples), x) for x in compute(0)]

        def store(index: int) -> None:
            for array, x in zip(arrays, compute(index), strict=True):
                array[index] = x

        for_each("Computing features", store, len(samples), progress)

    def shared_outputs(self, samples: Array, views: Array) -> list[Array]:
        """Return what each stream's adapted stages take in, in fp32."""
        return [
            network.stages[network.stream.shared[-1]].to_float(array[samples, views])
            for network, array in zip(self._networks, self._shared, strict=True)
        ]

    def refresh(self, networks: Sequence[StreamNetwork]) -> None:
        """Replace the features of the stages that are now adapted."""

        def store(index: int) -> None:
            row = self.features[index]
            for network, array, spans in zip(networks, self._shared, self._spans, strict=True):
                outputs = network.resume(array[index])
                for tap, span in zip(network.stream.taps, spans, strict=True):
                    if tap.stage in outputs:
                        row[:, span] = network.tapped(tap, outputs)
            self.features[index] = row

        for_each("Adapting features", store, len(self.features), self._progress)
