"""The pack that taught frames make."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array, thinned
from smtl_perception.datasets.sample import Sample
from smtl_perception.model.pack import SEEN, Header, Pack, Training
from smtl_perception.runtime.backbone import SHA256
from smtl_perception.runtime.trunk import RANGES_VERSION
from smtl_perception.tasks.exemplars import EXEMPLARS, directions
from smtl_perception.training.features.cache import Computed
from smtl_perception.training.features.disk import Rows
from smtl_perception.training.heads.classifier import ABSTAIN_BELOW
from smtl_perception.training.heads.learners import LEARNERS
from smtl_perception.training.recipes import FAST
from smtl_perception.training.training_set import Fitted, TrainingSet

KINDS = ("place", "objects")
_EXEMPLARS_PER_LABEL = 48
# A box this far (1 - cosine) from a label's nearest exemplar is as likely to be something else, and the odds
# of that grow with this power of the distance. Both were chosen on real crops of taught and untaught objects.
_FAMILIARITY = {"even_distance": 0.018, "distance_power": 6.0}


def foundation(kind: str, earlier: Pack | None) -> Pack:
    """Return a task's network with no head: an earlier pack's adapter if it has one, else the backbone."""
    if earlier and earlier.header.input.adapts:
        own = {name: x for name, x in earlier.tensors.items() if name.startswith(("adapter.", "statistics."))}
        return Pack(earlier.header, own)
    # Colour alone, so that the task goes on answering when depth is lost.
    streams = FAST[kind].input("rgb", None, adapts=False)
    header = Header(
        kind=kind,
        method="head",
        labels=(),
        input=streams,
        backbone_sha256=SHA256,
        shared_ranges_version=RANGES_VERSION,
        ranges={stream.encoding: {} for stream in streams.streams},
        calibration={},
        training=Training("", "fast", 0, 0, 0, 0, None),
    )
    return Pack(header, {})


def fit_pack(base: Pack, data: str, samples: Sequence[Sample], features: Rows, seen: Sequence[int]) -> Pack:
    """Fit a foundation's head or memory to samples, whose fingerprints are `seen`."""
    header = base.header
    # Showings are too few to hold whole ones out, and a second one is often of the object's other side.
    lesson = TrainingSet.of(
        header.input, samples, (), 0, by_group=header.kind == "place" and not header.input.adapts
    )
    if header.kind == "objects":
        fitted = _fit_objects(lesson, features)
    else:
        fitted = LEARNERS[header.kind](lesson, Computed(features)).fit()
    record = replace(
        header.training,
        data=data,
        samples=len(samples),
        validation_samples=len(lesson.validation),
        validation_accuracy=fitted.validation_accuracy,
    )
    header = replace(header, labels=lesson.labels, calibration=fitted.calibration, training=record)
    return Pack(header, base.tensors | fitted.tensors | {SEEN: np.unique(seen)})


def _fit_objects(lesson: TrainingSet, features: Rows) -> Fitted:
    if len(lesson.labels) > 1:
        head = LEARNERS["objects"](lesson, Computed(features)).fit()
    else:
        weight, bias = np.zeros((lesson.input.length, 1), np.float32), np.zeros(1, np.float32)
        head = Fitted({"head.weight": weight, "head.bias": bias}, None, {"abstain_below": ABSTAIN_BELOW})
    members = (thinned(np.flatnonzero(lesson.truth == label), 100) for label in range(len(lesson.labels)))
    exemplars = np.stack([_spread(directions(features[own], lesson.input)) for own in members])
    return Fitted(
        head.tensors | {EXEMPLARS: exemplars.astype(np.float16)},
        head.validation_accuracy,
        head.calibration | _FAMILIARITY,
    )


def _spread(views: Array) -> Array:
    """Pick exemplars one by one, each time the row that is least like those picked."""
    rows, picked = views.reshape(-1, views.shape[-1]), [0]
    likeness = rows @ rows[0]
    while len(picked) < _EXEMPLARS_PER_LABEL:
        picked.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, rows @ rows[picked[-1]])
    return rows[picked]
