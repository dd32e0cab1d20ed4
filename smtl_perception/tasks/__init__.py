"""The kinds of task. Each turns the network's features into an answer, and smooths it over time."""

from __future__ import annotations

from smtl_perception.errors import SmtlError
from smtl_perception.tasks.base import Kind
from smtl_perception.tasks.objects import OBJECTS
from smtl_perception.tasks.place.kind import PLACE
from smtl_perception.tasks.rotation.kind import ROTATION
from smtl_perception.tasks.scene import SCENE

KINDS = {kind.name: kind for kind in (OBJECTS, ROTATION, SCENE, PLACE)}


def kind_named(name: str) -> Kind:
    """Look a kind up."""
    if name not in KINDS:
        raise SmtlError(f"There is no kind of task {name!r}. Choose from: {', '.join(KINDS)}.")
    return KINDS[name]
