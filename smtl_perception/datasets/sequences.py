"""Samples as the frames of a drive."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from smtl_perception.datasets.sample import Sample
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError


def by_frame(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Gather the consecutive samples that are boxes of one frame."""
    return [list(rows) for _, rows in groupby(samples, lambda s: (s.image, s.depth, s.time, s.intrinsics))]


def with_times(samples: Sequence[Sample], fps: float = DEFAULT_FPS) -> list[Sample]:
    """Give a sequence that has no times one frame every 1 / fps seconds."""
    if not 0 < fps < float("inf"):
        raise SmtlError(f"--fps is {fps}; give a rate above 0.")
    if all(sample.time is not None for sample in samples):
        return list(samples)
    return [
        replace(sample, time=index / fps) for index, rows in enumerate(by_frame(samples)) for sample in rows
    ]
