"""The ways in which a task may change the backbone."""

from __future__ import annotations

from smtl_perception.errors import SmtlError
from smtl_perception.tasks.methods.base import Method
from smtl_perception.tasks.methods.head import Head
from smtl_perception.tasks.methods.lora import Lora

METHODS: dict[str, Method] = {method.name: method for method in (Head(), Lora())}


def method_named(name: str) -> Method:
    """Look a method up by its name, or by the paper's."""
    for method in METHODS.values():
        if name.lower() in (method.name, *method.aliases):
            return method
    raise SmtlError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
