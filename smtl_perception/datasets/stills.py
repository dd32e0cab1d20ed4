"""Telling unrelated pictures from a sequence, and keeping them apart in time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import with_times
from smtl_perception.defaults import DEFAULT_FPS

# No filter or track lasts this long, so whoever gets the stamps also takes each picture on its own.
APART_S = 100.0


def stamped(path: Path, samples: Sequence[Sample], fps: float = DEFAULT_FPS) -> list[Sample]:
    """Give times to data that has none: a sequence runs at `fps`, and stills are far apart."""
    timed = with_times(samples, fps)
    if all(sample.time is not None for sample in samples) or not _are_stills(samples):
        return timed
    return [replace(sample, time=round((sample.time or 0) * fps) * APART_S) for sample in timed]


def pause_s(previous_stamp_s: float, stamp_s: float, fps: float = DEFAULT_FPS) -> float:
    """Say how long after the last frame one is played: as stamped, except between stills or runs."""
    return stamp_s - previous_stamp_s if 0 < stamp_s - previous_stamp_s < APART_S else 1 / fps


def is_crop(image_name: str) -> bool:
    """Whether an image is one of ROD's, which shows one object however large it is."""
    return image_name.endswith("_crop.png")


def _are_stills(samples: Sequence[Sample]) -> bool:
    """Objects' boxes and crops, and NYU's rooms, follow no order in time. Any other frames may be a drive."""
    is_nyu = any(x.image.parent.parent.suffix.lower() == ".mat" for x in samples[:1])
    return is_nyu or any(x.box or x.quaternion_xyzw or is_crop(x.image.name) for x in samples)
