"""What the reports' charts share. Labels never reach matplotlib: a browser has fonts for every script."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from smtl_perception.tasks import UNKNOWN

MOST_LABELS = 60
OUR_COLOUR, BASELINE_COLOUR = "#1d5fa8", "#c98a12"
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
    mistakes = Counter({label: 0 for pair in pairs for label in pair})
    for (truth, guess), count in pairs.items():
        if truth != guess:
            mistakes.update({truth: count, guess: count})
    kept = sorted((x for x, _ in mistakes.most_common(MOST_LABELS)), key=lambda x: (not x, x == UNKNOWN, x))
    index_of = {label: i for i, label in enumerate(kept)}
    squares = [
        (index_of[truth], index_of[guess], count, count / totals[truth])
        for (truth, guess), count in pairs.items()
        if truth in index_of and guess in index_of
    ]
    return Confusion(list(index_of), squares, len(mistakes) - len(index_of))


def as_svg(figure: Figure) -> bytes:
    """Return a figure's SVG, which is the same on every run."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
