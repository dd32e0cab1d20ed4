"""`smtl train`, `replay` and `benchmark` as ROS nodes, whose parameters are the commands' options."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer

from smtl_perception.cli import terminal
from smtl_perception.cli.app import app
from smtl_perception.errors import SmtlError
from smtl_perception.ros.imports import explained_imports
from smtl_perception.ros.launching.arguments import flag
from smtl_perception.ros.main import interrupt_on_signals
from smtl_perception.ros.settings import bracketed_list
from smtl_perception.threads import limit_library_threads

_INTERRUPTED = 130


def options_of(command: Any) -> dict[str, Any]:
    """Name a command's arguments and options as parameters."""
    return {option.opts[0].lstrip("-").replace("-", "_").lower(): option for option in command.params}


def command_line(command: Any, values: Mapping[str, Any]) -> list[str]:
    """Spell parameter values as the command's own arguments. A launch file gives every value as text."""
    named, positional = [], []
    hints = get_type_hints(command.callback)
    for name, option in options_of(command).items():
        if name not in values:
            if option.required:
                raise SmtlError(f"The parameter {name} is not set. Give it, as in {name}:=VALUE.")
        elif not option.opts[0].startswith("--"):
            positional += _words(name, option, hints[option.name], values[name])
        elif isinstance(option.default, bool):
            named += (option.opts if flag(name, values[name]) else option.secondary_opts)[:1]
        else:
            named += [
                f"{option.opts[0]}={word}" for word in _words(name, option, hints[option.name], values[name])
            ]
    return [*named, "--", *positional]


def _words(name: str, option: Any, hint: Any, value: Any) -> list[str]:
    """Spell one option's value, or each of a repeatable option's."""
    if option.multiple and isinstance(value, str) and (listed := bracketed_list(name, value)) is not None:
        value = listed
    items = value if option.multiple and isinstance(value, list) else [value]
    if not _takes_paths(hint):
        return list(map(str, items))
    # ROS has read 007 as 7 and `on` as true, so the name that was meant is lost.
    if not all(isinstance(item, str) for item in items):
        raise SmtlError(f"The parameter {name} is {value!r}, not a path. Quote it, as in {name}:=\"'007'\".")
    # A shell leaves the ~ of name:=~/folder as it is.
    return list(map(os.path.expanduser, items))


def _takes_paths(hint: Any) -> bool:
    return hint is Path or any(map(_takes_paths, get_args(hint)))


def _run(name: str) -> None:
    with explained_imports():
        limit_library_threads()
        from smtl_perception.ros.job_node import job_node

    root: Any = typer.main.get_command(app)
    with job_node(name, sys.argv[1:]) as node:
        command = root.commands[name]
        if choices := getattr(command, "commands", None):
            chosen = node.read({name: f"One of: {', '.join(choices)}."}).get(name, next(iter(choices)))
            if chosen not in choices:
                raise SmtlError(f"There is no {name} {chosen!r}. Choose from: {', '.join(choices)}.")
            command = choices[chosen]
        options = options_of(command)
        values = node.read({key: option.help or "" for key, option in options.items()})
        node.refuse_unread(list(options))
        terminal.listener.set(node.report)
        try:
            context = command.make_context(name, command_line(command, values))
        except typer.BadParameter as error:
            raise SmtlError(error.format_message()) from error
        with context:
            command.invoke(context)


def main(name: str) -> None:
    """Run the node `train`, `replay` or `benchmark`, and exit with the job's status."""
    interrupt_on_signals()
    try:
        _run(name)
    except (SmtlError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
