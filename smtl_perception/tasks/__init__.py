"""The kinds of task. Each turns the network's features into an answer, and smooths it over time.

- `objects`, `rotation`, `scene`, `place`: one `Kind` each. To add a kind, write another and list it in KINDS.
- `base`, `answers`: what a kind is made of, and what it returns.
- `recipes`, `augmentation`: the form of a kind's training settings.
- `exemplars`, `smoothing`: rejecting untaught objects, and smoothing each tracked object's label.
"""

from smtl_perception.errors import SmtlError
from smtl_perception.tasks.answers import (
    UNKNOWN,
    Answer,
    Guess,
    LabelAnswer,
    ObjectAnswer,
    ObjectsAnswer,
    Result,
)
from smtl_perception.tasks.base import Kind, Observation
from smtl_perception.tasks.objects import OBJECTS
from smtl_perception.tasks.place.kind import PLACE
from smtl_perception.tasks.rotation.kind import ROTATION
from smtl_perception.tasks.scene import SCENE

__all__ = [
    "KINDS",
    "UNKNOWN",
    "Answer",
    "Guess",
    "Kind",
    "LabelAnswer",
    "ObjectAnswer",
    "ObjectsAnswer",
    "Observation",
    "Result",
    "kind_named",
]

KINDS = {kind.name: kind for kind in (OBJECTS, ROTATION, SCENE, PLACE)}


def kind_named(name: str) -> Kind:
    """Look a kind up."""
    if name not in KINDS:
        raise SmtlError(f"There is no kind of task {name!r}. Choose from: {', '.join(KINDS)}.")
    return KINDS[name]
