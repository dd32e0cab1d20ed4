"""What a recipe is asked to train, what it hands back, and the pack that is made of that."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from smtl_perception.arrays import Array, Tensors, thinned
from smtl_perception.datasets import Sample
from smtl_perception.model import Header, InputSpec, Pack
from smtl_perception.model.methods.base import Method
from smtl_perception.model.pack import SEEN, Training, adapter_tensors
from smtl_perception.progress import Progress
from smtl_perception.runtime import Trunk
from smtl_perception.runtime.backbone import SHA256
from smtl_perception.runtime.engines.onnx.engine import measure_ranges
from smtl_perception.runtime.network import StreamNetwork
from smtl_perception.runtime.trunk import RANGES_VERSION
from smtl_perception.tasks import Kind
from smtl_perception.training.features.cache import FeatureCache
from smtl_perception.training.features.views import TrainingViews
from smtl_perception.training.learner import Fitted, Learner
from smtl_perception.training.options import Options
from smtl_perception.training.training_set import TrainingSet

_BATCH = 32
_RANGE_SAMPLES = 96


@dataclass(frozen=True)
class Adapted:
    """Adapters as a pack holds them, and as they run."""

    tensors: Tensors
    ranges: dict[str, dict[str, tuple[float, float]]]
    networks: list[StreamNetwork]

    @classmethod
    def frozen(cls, spec: InputSpec, trunk: Trunk) -> Adapted:
        """Return the streams through the plain backbone."""
        return cls({}, {s.encoding: {} for s in spec.streams}, [trunk.frozen(s) for s in spec.streams])


@dataclass(frozen=True)
class Trained:
    """A recipe's work."""

    adapted: Adapted
    fitted: Fitted
    epochs: int


@dataclass(frozen=True)
class TrainingJob:
    """One task to train."""

    kind: Kind
    learner: type[Learner]
    method: Method
    training_set: TrainingSet
    fingerprints: Array
    options: Options
    trunk: Trunk
    progress: Progress

    @property
    def steps_per_epoch(self) -> int:
        """The number of batches, which are all nearly the same size."""
        return -(-len(self.training_set.learning) // (self.options.batch or _BATCH))

    @property
    def identity(self) -> str:
        """A hash of everything that decides the result of training."""
        options = replace(self.options, method=self.method.name, checkpoint=None, device="", validation=None)
        data = self.training_set
        truths = [(s.label, s.quaternion_xyzw, s.symmetry, s.intrinsics) for s in data.samples]
        described = self.kind.name, options, data.input, data.learning.tolist(), truths
        return hashlib.sha256(repr(described).encode() + self.fingerprints.tobytes()).hexdigest()

    def cache_features(self, adapted: Adapted, view_count: int, samples: Sequence[Sample]) -> FeatureCache:
        """Compute the features of some samples, each as it is served and in the fast recipe's other views."""
        changes, seed = self.kind.fast.augmentation, self.options.seed
        views = TrainingViews(
            self.training_set.input, self.kind.per_box, view_count, changes, seed, self.kind.sees_upright
        )
        return FeatureCache(samples, views, adapted.networks, self.progress)

    def deployed(self, adapters: Sequence[Tensors], inputs_of: Callable[[Array], list[Array]]) -> Adapted:
        """Fold and quantise adapters. `inputs_of` gives what each stream's first adapted stage takes in."""
        typical = thinned(self.training_set.learning, _RANGE_SAMPLES)
        adapted, streams = Adapted({}, {}, []), self.training_set.input.streams
        for index, (stream, adapter) in enumerate(zip(streams, adapters, strict=True)):
            batches = (inputs_of(some)[index] for some in np.array_split(typical, -(-len(typical) // 4)))
            folded = self.method.fold(stream.adapted, self.trunk.weights_in_memory | adapter)
            adapted.ranges[stream.encoding] = ranges = measure_ranges(stream.adapted, folded, batches)
            adapted.tensors.update(adapter_tensors(stream, adapter))
            adapted.networks.append(self.trunk.adapted(stream, self.method, adapter, ranges))
        return adapted


def headless_pack(
    kind: str, method: str, streams: InputSpec, adapted: Adapted, options: Options, epochs: int
) -> Pack:
    """Return a pack that describes a network, and has no labels yet."""
    header = Header(
        kind=kind,
        method=method,
        labels=(),
        input=streams,
        backbone_sha256=SHA256,
        shared_ranges_version=RANGES_VERSION,
        ranges=adapted.ranges,
        calibration={},
        training=Training("", options.recipe, options.seed, epochs, 0, 0, None),
    )
    return Pack(header, adapted.tensors)


def with_head(
    base: Pack, fitted: Fitted, training_set: TrainingSet, data: str, fingerprints: Sequence[int]
) -> Pack:
    """Add a head to a headless pack, with the name of the data and the fingerprint of each sample."""
    record = structs.replace(
        base.header.training,
        data=data,
        samples=len(fingerprints),
        validation_samples=len(training_set.validation),
        validation_accuracy=fitted.validation_accuracy,
    )
    labels, calibration = training_set.labels, fitted.calibration
    header = structs.replace(base.header, labels=labels, calibration=calibration, training=record)
    return Pack(header, base.tensors | fitted.tensors | {SEEN: np.unique(fingerprints)})
