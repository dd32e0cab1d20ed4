"""What a finished cell leaves behind: all that the report needs."""

from __future__ import annotations

from typing import Any

import msgspec
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG

RESULT = "result.json"


class Mistake(msgspec.Struct, frozen=True):
    """A wrong answer, with a small picture of what was asked."""

    image: str
    truth: str
    guess: str
    confidence: float
    error_deg: float | None
    jpeg: bytes


class CellResult(msgspec.Struct, frozen=True, kw_only=True):
    """A cell's result. `truths` to `errors_deg` have an entry for each test sample."""

    version: str
    options: dict[str, Any]
    epochs: int
    size_px: tuple[int, int]
    par: float
    size_bytes: int
    training_s: float | None
    scoring_s: float
    report: dict[str, Any]
    truths: list[str]
    guesses: list[str]
    groups: list[int]
    errors_deg: list[float] | None
    mistakes: list[Mistake]

    def hits(self, limit_deg: float = HIT_DEG) -> Array:
        """Say for each sample whether its label was right, and its rotation if it has one."""
        named: Array = np.array(self.truths) == np.array(self.guesses)
        return named if self.errors_deg is None else named & (np.array(self.errors_deg) < limit_deg)
