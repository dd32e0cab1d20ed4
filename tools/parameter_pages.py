"""Write the node's parameter file and table from their definition: python -m tools.parameter_pages."""

from __future__ import annotations

import json
import re
from pathlib import Path

from smtl_perception.ros.settings import constraint, default_value, definitions

ROOT = Path(__file__).parents[1]
_HEAD = """\
# The perception node's parameters, at their defaults. `python -m tools.parameter_pages` writes this file.
# "/**" applies them in any namespace. Do not write an empty list: ROS refuses it.
/**:
  ros__parameters:
"""
_TABLE_HEAD = "| Name | Default | Takes | Live | Meaning |\n|---|---|---|---|---|\n"


def pages() -> dict[Path, str]:
    """Return what each file should hold."""
    blocks, rows = [], []
    for name, entry in (definitions() | definitions("NAME")).items():
        about, takes, default = (
            entry.metadata["description"],
            constraint(entry),
            json.dumps(default_value(entry)),
        )
        # ROS keeps a file's "" over a list that the command line gives later, so no empty list is written.
        example = "" if name in definitions() and entry.default != () else "# "
        blocks.append(f"    # {about}\n    # Takes {takes}.\n    {example}{name}: {default}\n")
        shown, live = default.strip('"') or "empty", "yes" if entry.metadata["live"] else "no"
        rows.append(f"| `{name}` | {shown} | {takes} | {live} | {about} |\n")
    manual, table = ROOT / "docs/reference/ros.md", _TABLE_HEAD + "".join(rows)
    return {
        ROOT / "config/perception.yaml": _HEAD + "\n".join(blocks),
        manual: re.sub(re.escape(_TABLE_HEAD) + r"(\|.*\n)*", lambda _: table, manual.read_text()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
