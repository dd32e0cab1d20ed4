"""What the commands share in showing things to a person."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
# Who else is told each stage's title, the steps that are done, and their total.
listener: ContextVar[Callable[[str, int, int], None]] = ContextVar("listener", default=lambda *_: None)


def progress_bar(title: str, steps: Iterable[T], total: int | None, /) -> Iterator[T]:
    """Show a bar on standard error; a log gets one line when the steps are done."""
    from rich.console import Console
    from rich.progress import track

    tell = listener.get()
    tell(title, 0, total or 0)
    bar = track(steps, f"{title:<20}", total, console=Console(stderr=True), refresh_per_second=4)
    for done, step in enumerate(bar, 1):
        yield step
        tell(title, done, total or 0)


def print_report(report: Mapping[str, Any], *, as_json: bool) -> None:
    """Print named values as one JSON object, or one to a line."""
    if as_json:
        print(json.dumps(report))
        return
    width = max(map(len, report))
    for name, value in report.items():
        print(f"{name.replace('_', ' '):<{width}}  {_plain(name, value)}")


def note(text: str) -> None:
    """Tell the user something beside the command's output."""
    print(text, file=sys.stderr)


def _plain(name: str, value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if "accuracy" in name else f"{value:.5g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return "undefined" if value is None else str(value)
