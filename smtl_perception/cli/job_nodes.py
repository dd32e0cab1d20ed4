"""`smtl train`, `replay` and `benchmark` as ROS nodes, whose parameters are the commands' options."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import typer
import yaml

from smtl_perception.cli import terminal
from smtl_perception.cli.app import app
from smtl_perception.errors import SmtlError
from smtl_perception.ros.imports import explained_imports
from smtl_perception.ros.main import interrupt_on_signals

_INTERRUPTED = 130


def options_of(command: Any) -> dict[str, Any]:
    """Name a command's arguments and options as parameters."""
    return {option.opts[0].lstrip("-").replace("-", "_").lower(): option for option in command.params}


def command_line(command: Any, values: Mapping[str, Any]) -> list[str]:
    """Spell parameter values as the command's own arguments. A launch file gives every value as text."""
    named, positional = [], []
    for name, option in options_of(command).items():
        if name not in values:
            if option.required:
                raise SmtlError(f"The parameter {name} is not set. Give it, as in {name}:=VALUE.")
        elif not option.opts[0].startswith("--"):
            positional.append(str(values[name]))
        elif isinstance(option.default, bool):
            named += option.opts[:1] * _flag(name, values[name])
        else:
            named += [
                f"{option.opts[0]}={value}" for value in _items(name, values[name], many=option.multiple)
            ]
    return [*named, "--", *positional]


def _flag(name: str, value: Any) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise SmtlError(f"The parameter {name} is {value!r}. Give true or false.")
    return str(value).lower() == "true"


def _items(name: str, value: Any, *, many: bool) -> list[Any]:
    if many and isinstance(value, str) and value.startswith("["):
        try:
            return list(yaml.load(value, yaml.BaseLoader))
        except yaml.YAMLError as error:
            raise SmtlError(f"The parameter {name} is {value!r}. Write a list as [one, two].") from error
    return value if many and isinstance(value, list) else [value]


def _run(name: str) -> None:
    with explained_imports():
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
