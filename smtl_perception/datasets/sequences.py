"""Samples as frames in time: grouping them by frame, and stamping those that have no times."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from smtl_perception.datasets.sample import Sample
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.stamps import APART_S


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


def with_stamps(samples: Sequence[Sample], fps: float = DEFAULT_FPS) -> list[Sample]:
    """Give times to data that has none: a sequence runs at `fps`, and stills are far apart."""
    timed = with_times(samples, fps)
    if all(sample.time is not None for sample in samples) or not _are_stills(samples):
        return timed
    return [replace(sample, time=round((sample.time or 0) * fps) * APART_S) for sample in timed]


def is_crop(image_name: str) -> bool:
    """Whether an image is one of ROD's, which shows one object however large it is."""
    return image_name.endswith("_crop.png")


def _are_stills(samples: Sequence[Sample]) -> bool:
    """Objects' boxes and crops, and NYU's rooms, follow no order in time. Any other frames may be a drive."""
    is_nyu = any(x.image.parent.parent.suffix.lower() == ".mat" for x in samples[:1])
    return is_nyu or any(x.box or x.quaternion_xyzw or is_crop(x.image.name) for x in samples)
