"""Writing a benchmark's files, and keeping results under a digest of their inputs for a rerun."""

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from smtl_perception.outputs import staged

T = TypeVar("T")


def digest(content: Any) -> str:
    """Return a short hash of plain values."""
    return hashlib.sha256(msgspec.json.encode(content, order="deterministic")).hexdigest()[:12]


def as_json(content: Any) -> bytes:
    """Return plain values as indented JSON."""
    return msgspec.json.format(msgspec.json.encode(content)) + b"\n"


def write_files(folder: Path, contents: Mapping[str, bytes], *, replace: bool = True) -> list[Path]:
    """Write files by name, and return their paths. None appears until all are whole."""
    with ExitStack() as stack:
        for name, content in contents.items():
            stack.enter_context(staged(folder / name, replace=replace)).write_bytes(content)
    return [folder / name for name in contents]


def save(path: Path, content: Any) -> None:
    """Write bytes as they are, or a result as JSON, whole or not at all."""
    write_files(path.parent, {path.name: content if isinstance(content, bytes) else as_json(content)})


def load(path: Path, shape: type[T]) -> T | None:
    """Read a saved result. One that is missing or damaged is None, and so is made again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, msgspec.DecodeError):
        return None
