"""How long jobs report their progress, without knowing to whom."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    """Passes a job's steps through, and counts them."""

    def __call__(self, title: str, steps: Iterable[T], total: int, /) -> Iterable[T]:
        """Wrap `total` steps."""


def silently(_title: str, steps: Iterable[T], _total: int, /) -> Iterable[T]:
    """Report to nobody."""
    return steps


def prefixed(prefix: str, progress: Progress) -> Progress:
    """Put a prefix before the title of each job."""
    return lambda title, steps, total: progress(f"{prefix}: {title}", steps, total)
