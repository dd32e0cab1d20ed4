"""Putting a pack together: first its network, and then its head."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from smtl_perception.model import Header, InputSpec, Pack
from smtl_perception.model.pack import SEEN, Training
from smtl_perception.runtime.backbone import SHA256
from smtl_perception.runtime.trunk import RANGES_VERSION
from smtl_perception.training.assignment import Adapted
from smtl_perception.training.learner import Fitted
from smtl_perception.training.options import Options
from smtl_perception.training.training_set import TrainingSet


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
    record = replace(
        base.header.training,
        data=data,
        samples=len(fingerprints),
        validation_samples=len(training_set.validation),
        validation_accuracy=fitted.validation_accuracy,
    )
    header = replace(base.header, labels=training_set.labels, calibration=fitted.calibration, training=record)
    return Pack(header, base.tensors | fitted.tensors | {SEEN: np.unique(fingerprints)})
