"""The four kinds of task: each turns features into an answer."""

from __future__ import annotations

from smtl_perception.errors import SmtlError
from smtl_perception.tasks.kinds.base import Kind
from smtl_perception.tasks.kinds.objects import Objects
from smtl_perception.tasks.kinds.place import Place
from smtl_perception.tasks.kinds.rotation import Rotation
from smtl_perception.tasks.kinds.scene import Scene

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Objects, Rotation, Scene, Place)}


def kind_named(name: str) -> type[Kind]:
    """Look a kind up."""
    if name not in KINDS:
        raise SmtlError(f"There is no kind of task {name!r}. Choose from: {', '.join(KINDS)}.")
    return KINDS[name]
