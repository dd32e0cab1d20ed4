"""Results that are kept on disk, under a digest of what decides them, so that a rerun can use them."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from smtl_perception.outputs import staged

T = TypeVar("T")


def digest(content: Any) -> str:
    """Return a short hash of plain values."""
    return hashlib.sha256(msgspec.json.encode(content, order="deterministic")).hexdigest()[:12]


def save(path: Path, content: bytes) -> None:
    """Write a file whole or not at all."""
    with staged(path, replace=True) as draft:
        draft.write_bytes(content)


def load(path: Path, shape: type[T]) -> T | None:
    """Read a saved result. One that is missing or damaged is None, and so is made again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, msgspec.DecodeError):
        return None
