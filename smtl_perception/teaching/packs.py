"""The pack that taught frames make."""

from collections.abc import Sequence

import numpy as np

from smtl_perception.arrays import Array, thinned
from smtl_perception.datasets import Sample
from smtl_perception.model import Pack
from smtl_perception.runtime import Trunk
from smtl_perception.tasks import KINDS, Kind
from smtl_perception.tasks.exemplars import EXEMPLARS, directions
from smtl_perception.tasks.objects import ObjectsHead
from smtl_perception.training.assignment import Adapted, headless_pack, with_head
from smtl_perception.training.features.disk import Rows
from smtl_perception.training.heads.classifier import ABSTAIN_BELOW
from smtl_perception.training.learner import Fitted, Learner
from smtl_perception.training.learners import learner_for
from smtl_perception.training.options import Options
from smtl_perception.training.training_set import TrainingSet

_NO_ROTATIONS = np.empty((0, 0, 3, 3))
_EXEMPLARS_PER_LABEL = 48
# A box this far (1 - cosine) from a label's nearest exemplar is as likely to be something else, and the odds
# of that grow with this power of the distance. Both were chosen on real crops of taught and untaught objects.
_REJECTION = {"even_distance": 0.018, "distance_power": 6.0}


def base_pack(kind: Kind, earlier: Pack | None, trunk: Trunk) -> Pack:
    """Return a task's network with no head: an earlier pack's adapter if it has one, else the backbone."""
    if earlier and earlier.header.input.adapts:
        own = {name: x for name, x in earlier.tensors.items() if name.startswith(("adapter.", "statistics."))}
        return Pack(earlier.header, own)
    # It uses colour alone, so that the task goes on answering when depth is lost.
    streams = kind.fast.input("rgb", None, adapts=False)
    return headless_pack(kind.name, "head", streams, Adapted.frozen(streams, trunk), Options(), epochs=0)


def fit_pack(
    base: Pack, data: str, samples: Sequence[Sample], features: Rows, fingerprints: Sequence[int]
) -> Pack:
    """Fit a head to the taught samples, and add it to a base pack."""
    kind, streams = KINDS[base.header.kind], base.header.input
    learner = learner_for(kind)
    # Showings are too few to hold whole ones out, and a second one is often of the object's other side.
    training_set = TrainingSet.of(streams, samples, (), 0, by_group=learner.is_memory and not streams.adapts)
    if issubclass(kind.head, ObjectsHead):
        fitted = _fit_with_exemplars(learner, training_set, features)
    else:
        fitted = learner(training_set, features, _NO_ROTATIONS).fit()
    return with_head(base, fitted, training_set, data, fingerprints)


def _fit_with_exemplars(learner: type[Learner], training_set: TrainingSet, features: Rows) -> Fitted:
    streams, label_count = training_set.input, len(training_set.labels)
    if label_count > 1:
        head = learner(training_set, features, _NO_ROTATIONS).fit()
    else:
        weight, bias = np.zeros((streams.length, 1), np.float32), np.zeros(1, np.float32)
        head = Fitted({"head.weight": weight, "head.bias": bias}, None, {"abstain_below": ABSTAIN_BELOW})
    members = (thinned(np.flatnonzero(training_set.truth == label), 100) for label in range(label_count))
    exemplars = np.stack([_farthest_points(directions(features[own], streams)) for own in members])
    tensors = head.tensors | {EXEMPLARS: exemplars.astype(np.float16)}
    return Fitted(tensors, head.validation_accuracy, head.calibration | _REJECTION)


def _farthest_points(views: Array) -> Array:
    """Pick exemplars one by one, each time the row that is least similar to those picked."""
    rows, picked = views.reshape(-1, views.shape[-1]), [0]
    similarity = rows @ rows[0]
    while len(picked) < _EXEMPLARS_PER_LABEL:
        picked.append(int(similarity.argmin()))
        similarity = np.maximum(similarity, rows @ rows[picked[-1]])
    return rows[picked]
