"""Teaching a running node by showing."""

from __future__ import annotations

import math
import select
import signal
import sys
import time
from contextlib import suppress
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

import typer

from smtl_perception.cli.terminal import note
from smtl_perception.errors import SmtlError

if TYPE_CHECKING:
    from smtl_perception.ros.tasks.teach_client import TeachClient

_PROGRESS_PERIOD_S = 0.2
_FIRST_FRAME_S = 5.0


def teach(
    task: Annotated[str, typer.Argument(help="The task, new or not. Alone, its labels are listed.")] = "",
    label: Annotated[str | None, typer.Argument(help="What is being shown, in any script.")] = None,
    kind: Annotated[
        str, typer.Option(help="A new task's kind: place or objects.", show_default="place")
    ] = "",
    seconds: Annotated[
        float | None, typer.Option(help="Stop after this long.", show_default="at Enter or Ctrl-C")
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Remove the label, and delete its frames.")
    ] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Discard the showing that is under way.")] = False,
    node: Annotated[str, typer.Option(help="The node's name, with its namespace.")] = "/perception",
) -> None:
    """Teach the running node a room or an object by showing it, as in: smtl teach rooms Kitchen."""
    from smtl_perception.ros.imports import explained_imports

    if label is None and (forget or kind or seconds is not None):
        raise SmtlError("Give a task and a label, as in: smtl teach rooms Kitchen")
    if seconds is not None and not 0 < seconds < math.inf:
        raise SmtlError(f"--seconds is {seconds:g}; give a number above 0.")
    with explained_imports():
        from smtl_perception.ros.tasks.teach_client import connected

    with connected(node) as client:
        if cancel or label is None:
            response = client.call("CANCEL" if cancel else "LIST", task)
        elif forget:
            response = client.call("FORGET", task, label)
        else:
            response = _show(client, task, label, kind, seconds)
    print(response.message)
    for name, frames in zip(response.labels, response.frames, strict=True):
        print(f"{frames:>6} frames  {name}")


def _show(client: TeachClient, task: str, label: str, kind: str, seconds: float | None) -> Any:
    interrupted = Event()

    def interrupt(number: int, _: object) -> None:
        interrupted.set()
        signal.signal(number, signal.default_int_handler)

    # Also when the terminal is lost: a showing that nobody stops would take in the next room.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, interrupt)
    started = client.call("START", task, label, kind, seconds or 0.0)
    if interrupted.is_set():
        return client.call("CANCEL", task)
    with suppress(OSError):
        note(f"{started.message} {'Enter or Ctrl-C stops.' if seconds is None else f'{seconds:g} s to go.'}")
        _watch(client, interrupted, until_enter=seconds is None)
    return client.call("STOP", task)


def _watch(client: TeachClient, interrupted: Event, *, until_enter: bool) -> None:
    """Count the frames until the node ends the showing, or the user does."""
    from rich.console import Console

    keyboard, hint_s = [sys.stdin] if until_enter else [], time.monotonic() + _FIRST_FRAME_S
    with Console(stderr=True).status("") as status:
        while not interrupted.is_set() and (frames := client.call("LIST").frames):
            status.update(f"{frames[0]} frames kept")
            if not frames[0] and time.monotonic() > hint_s:
                note("No frame has been kept yet. Is the camera running, and any object on a table?")
                hint_s = math.inf
            if select.select(keyboard, [], [], _PROGRESS_PERIOD_S)[0]:
                if sys.stdin.readline():
                    return
                # There is no keyboard, as under a launch file.
                keyboard = []
