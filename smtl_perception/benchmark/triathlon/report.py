"""Writing a grid's results as JSON, Markdown and one self-contained HTML page."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import msgspec

from smtl_perception import __version__
from smtl_perception.benchmark.pages import render
from smtl_perception.benchmark.saved import save
from smtl_perception.benchmark.triathlon import caveats, figures
from smtl_perception.benchmark.triathlon.paper import CREDIT
from smtl_perception.benchmark.triathlon.runner import Outcome
from smtl_perception.benchmark.triathlon.summary import Summary, printed_for
from smtl_perception.benchmark.triathlon.tables import tables

_TEMPLATES = Path(__file__).with_name("templates")
_CELL_FIELDS = ("options", "epochs", "size_px", "par", "size_bytes", "training_s", "scoring_s", "report")
# An underscore inside a word is not markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


def write_reports(outcome: Outcome) -> list[Path]:
    """Write the three reports, from saved results alone."""
    summary = Summary(outcome)
    words = {
        "version": __version__,
        "problems": outcome.problems(),
        "departures": list(caveats.departures(summary)),
        "isolation": caveats.isolation(summary),
    }
    context = words | {"summary": summary, "grid": summary.grid, "tables": tables(summary)}
    plain = msgspec.json.encode(words | _numbers(summary))
    contents = {
        "report.json": msgspec.json.format(plain) + b"\n",
        "report.md": render(_TEMPLATES / "report.md.jinja", context, finalize=escape_markdown),
        "report.html": render(_TEMPLATES / "report.html.jinja", context | {"figures": figures}),
    }
    for name, content in contents.items():
        save(outcome.plan.out / name, content)
    return [outcome.plan.out / name for name in contents]


def escape_markdown(value: object) -> str:
    """Return text that shows as it is, on one line."""
    return _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", str(value)))


def _numbers(summary: Summary) -> dict[str, Any]:
    outcome = summary.outcome
    return {
        "grid": summary.grid,
        "notes": list(caveats.score_notes(summary)),
        "paper": CREDIT,
        "rows": [
            msgspec.structs.asdict(row)
            | {"paper": printed._asdict() if (printed := printed_for(row)) else None}
            for row in summary.rows
        ],
        "cells": [
            {"task": cell.task, "row": cell.row, "input": cell.input, "seed": cell.options.seed}
            | {
                "pack": cell.pack.relative_to(outcome.plan.out).as_posix(),
                "failure": outcome.failures.get(cell),
            }
            | {name: getattr(outcome.records.get(cell), name, None) for name in _CELL_FIELDS}
            for cell in outcome.plan.cells
        ],
        "machine": outcome.serving.machine,
        "lineups": outcome.serving.lineups,
    }
