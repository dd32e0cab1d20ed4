"""What a launch file's arguments mean. It needs only the standard library, so it runs without `launch`."""

import inspect
import json
import math
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from smtl_perception.errors import SmtlError

_T = TypeVar("_T")
# All of a robot's nodes must agree on the clock, so this one holds wherever it was set.
_SHARED = "use_sim_time"
_LAUNCH_OWN = ("launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout")
_MISSPELT_SIMILARITY = 0.8
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def nearest_on_stack(kind: type[_T]) -> _T | None:
    """Return the object of this type that the nearest calling function holds.

    `launch` keeps all files' arguments in one table, and does not tell a file which action included
    it. It visits actions recursively, so that action is the nearest include on the call stack.
    """
    frame = inspect.currentframe()
    while frame and (frame := frame.f_back):
        for value in frame.f_locals.values():
            if isinstance(value, kind):
                return value
    return None


def own_arguments(
    declared: Collection[str], passed: Collection[str], configurations: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Return the values that were passed to this file, and a note on each that is left unused.

    `configurations` is the whole launch's table, in which a driver's `name` or `params_file` may stand.
    """
    notes = []
    for name in sorted({*passed} - {*declared, *_LAUNCH_OWN, _SHARED}):
        if similar := get_close_matches(name, declared, n=1, cutoff=_MISSPELT_SIMILARITY):
            raise SmtlError(f"There is no launch argument {name!r}. Did you mean {similar[0]}?")
        notes.append(f"There is no launch argument {name!r}, so it is ignored. Parameters go in params_file.")
    values = {name: value for name in declared if (value := configurations.get(name))}
    own = {name: value for name, value in values.items() if name in passed or name == _SHARED}
    notes += [
        f"{name}:={value} was not passed to this launch file's include, so it is not used here."
        for name, value in values.items()
        if name not in own
    ]
    return own, notes


def flag(name: str, value: Any) -> bool:
    """Read a switch as launch files spell it."""
    if str(value).lower() not in _FLAGS:
        raise SmtlError(f"The parameter {name} is {value!r}. Give true or false.")
    return _FLAGS[str(value).lower()]


def auto_or_flag(name: str, text: str) -> str | bool:
    """Read a switch that may also be auto."""
    return text if text == "auto" else flag(name, text)


def number(text: str) -> float | str:
    """Read a finite number. Other text is left for the node, which knows what its parameter takes."""
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    return text


def parameter_files(
    params_file: str | None, overrides: Mapping[str, str | float], full_name: str, folder: str
) -> list[str]:
    """Return the user's parameter file, if any, and after it one that is written into `folder`.

    The second is JSON, which ROS reads as YAML. Its quotes keep `y`, `089` and `1e3` text, where the
    file that `launch_ros` would write turns them into a switch and numbers.
    """
    files = [os.path.expanduser(params_file)] if params_file else []  # noqa: PTH111
    # launch_ros would only warn, and start the node with its defaults.
    if files and not Path(files[0]).is_file():
        raise SmtlError(f"params_file is {params_file!r}, which is not a file.")
    if overrides:
        # ROS merges the files section by section, so each section that the first may use is overridden.
        sections = {section: {"ros__parameters": overrides} for section in ("/**", full_name)}
        with NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml", dir=folder, delete=False) as file:
            json.dump(sections, file, ensure_ascii=False)
        files.append(file.name)
    return files
