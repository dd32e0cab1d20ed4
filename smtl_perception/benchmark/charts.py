"""What the reports' charts share. Labels never reach matplotlib: a browser has fonts for every script."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from smtl_perception.tasks.answers import UNKNOWN

MOST_LABELS = 60
STYLE: Any = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "grid.color": "#e6e8eb",
    "svg.hashsalt": "smtl",
    "text.parse_math": False,
    "text.usetex": False,
}


class Confusion(NamedTuple):
    """A confusion matrix's squares that are not empty: row, column, count and share of the row."""

    labels: list[str]
    squares: list[tuple[int, int, int, float]]
    left_out: int


def confusion(truths: Sequence[str], guesses: Sequence[str]) -> Confusion:
    """Count answers by true label. Of very many labels, those in the most mistakes are kept."""
    pairs, totals = Counter(zip(truths, guesses, strict=True)), Counter(truths)
    blame = Counter({label: 0 for pair in pairs for label in pair})
    for (truth, guess), count in pairs.items():
        if truth != guess:
            blame.update({truth: count, guess: count})
    kept = sorted((x for x, _ in blame.most_common(MOST_LABELS)), key=lambda x: (not x, x == UNKNOWN, x))
    place = {label: i for i, label in enumerate(kept)}
    squares = [
        (place[truth], place[guess], count, count / totals[truth])
        for (truth, guess), count in pairs.items()
        if truth in place and guess in place
    ]
    return Confusion(list(place), squares, len(blame) - len(place))


def as_svg(figure: Figure) -> bytes:
    """Return a figure's SVG, which is the same on every run."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
