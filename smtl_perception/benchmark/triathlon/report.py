"""Writing a grid's results as JSON, Markdown and one self-contained HTML page."""

import re
from pathlib import Path
from typing import Any

import msgspec

from smtl_perception import __version__
from smtl_perception.benchmark.pages import render
from smtl_perception.benchmark.saved import as_json, write_files
from smtl_perception.benchmark.triathlon import caveats, figures
from smtl_perception.benchmark.triathlon.paper import CREDIT
from smtl_perception.benchmark.triathlon.runner import GridRun
from smtl_perception.benchmark.triathlon.summary import GridSummary, paper_row_for
from smtl_perception.benchmark.triathlon.tables import tables
from smtl_perception.tasks import KINDS

_TEMPLATES = Path(__file__).with_name("templates")
_CELL_FIELDS = ("options", "epochs", "size_px", "par", "size_bytes", "training_s", "scoring_s", "report")
# An underscore inside a word is not markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


def write_reports(run: GridRun) -> list[Path]:
    """Write the three reports, from saved results alone."""
    summary = GridSummary(run)
    words = {
        "version": __version__,
        "problems": run.problems(),
        "departures": list(caveats.departures(summary)),
        "isolation": caveats.isolation(summary),
    }
    context = words | {"summary": summary, "grid": summary.grid, "tables": tables(summary)}
    html_helpers = {"figures": figures, "kinds": KINDS}
    contents = {
        "report.json": as_json(words | _numbers(summary)),
        "report.md": render(_TEMPLATES / "report.md.jinja", context, finalize=escape_markdown),
        "report.html": render(_TEMPLATES / "report.html.jinja", context | html_helpers),
    }
    return write_files(run.plan.out, contents)


def escape_markdown(value: object) -> str:
    """Return text that shows as it is, on one line."""
    return _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", str(value)))


def _numbers(summary: GridSummary) -> dict[str, Any]:
    run = summary.run
    return {
        "grid": summary.grid,
        "notes": list(caveats.score_notes(summary)),
        "paper": CREDIT,
        "rows": [
            msgspec.structs.asdict(row)
            | {"paper": quoted._asdict() if (quoted := paper_row_for(row)) else None}
            for row in summary.rows
        ],
        "cells": [
            {"task": cell.task, "row": cell.row, "input": cell.input, "seed": cell.options.seed}
            | {"pack": cell.pack.relative_to(run.plan.out).as_posix(), "failure": run.failures.get(cell)}
            | {name: getattr(run.results.get(cell), name, None) for name in _CELL_FIELDS}
            for cell in run.plan.cells
        ],
        "machine": run.serving.machine,
        "lineups": run.serving.sequences,
    }
