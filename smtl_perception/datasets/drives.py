"""Any data as a test drive, whose frames have the numbers that a results file goes by."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from smtl_perception.datasets.layouts.robotvision import frame_numbers
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.datasets.splits import scored_part


def numbered_frames(path: Path, samples: Sequence[Sample]) -> dict[int, Sample]:
    """Return the test part's frames in order: numbered as the contest's names are, or else from 1."""
    frames = [rows[0] for rows in by_frame(scored_part(path, samples))]
    return dict(zip(frame_numbers(frames), frames, strict=True))
