"""Naming the part of a benchmark that a progress bar belongs to."""

from smtl_perception.progress import Progress


def prefixed(prefix: str, progress: Progress) -> Progress:
    """Put a prefix before the title of each job."""
    return lambda title, steps, total: progress(f"{prefix}: {title}", steps, total)
