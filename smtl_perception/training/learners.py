"""Which learner fits which head."""

from smtl_perception.tasks import Kind
from smtl_perception.training.heads.classifier import ClassifierLearner
from smtl_perception.training.heads.rotation import RotationLearner
from smtl_perception.training.learner import Learner
from smtl_perception.training.places.learner import PlaceLearner

_BY_HEAD = {learner.head: learner for learner in (ClassifierLearner, RotationLearner, PlaceLearner)}


def learner_for(kind: Kind) -> type[Learner]:
    """Return the learner of the kind's head, or of the nearest of its base classes that has one."""
    return next(_BY_HEAD[head] for head in kind.head.__mro__ if head in _BY_HEAD)
