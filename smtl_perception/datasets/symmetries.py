"""Symmetries given by the user."""

from collections.abc import Sequence
from dataclasses import replace

from smtl_perception.datasets.files import normal_text
from smtl_perception.datasets.sample import Sample
from smtl_perception.errors import SmtlError
from smtl_perception.tasks.rotation.symmetry import Symmetry


def with_symmetries(samples: Sequence[Sample], specs: Sequence[str]) -> list[Sample]:
    """Apply `LABEL=SPEC` options over the data's own symmetries; `LABEL=none` removes one."""
    labels = {sample.label for sample in samples}
    given: dict[str, Symmetry | None] = {}
    for spec in specs:
        label, _, text = map(normal_text, spec.rpartition("="))
        if not label:
            raise SmtlError(f"--symmetry {spec} names no label. Give LABEL=SPEC, such as bowl=z.")
        if label not in labels:
            raise SmtlError(
                f"--symmetry {spec}: the data has no label {label!r}. It has: {', '.join(sorted(labels))}."
            )
        if label in given:
            raise SmtlError(f"--symmetry names {label!r} twice. Join its turns, as in {label}=z,x2.")
        given[label] = None if text.lower() == "none" else Symmetry.parse(text)
    return [replace(x, symmetry=given[x.label]) if x.label in given else x for x in samples]
