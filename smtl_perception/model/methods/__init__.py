"""The ways in which a task may change the backbone."""

from smtl_perception.errors import SmtlError
from smtl_perception.model.methods.base import Method
from smtl_perception.model.methods.baselines import BatchNorm, Finetune, HeadOnly
from smtl_perception.model.methods.lora import Lora
from smtl_perception.model.methods.masks import Bat, Piggyback
from smtl_perception.model.methods.residual import Parallel, Series

METHODS: dict[str, Method] = {
    method.name: method()
    for method in (HeadOnly, BatchNorm, Lora, Piggyback, Bat, Series, Parallel, Finetune)
}


def method_named(name: str) -> Method:
    """Look a method up by its name, or by the paper's."""
    for method in METHODS.values():
        if name.lower() in (method.name, *method.aliases):
            return method
    raise SmtlError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
