"""The summary as a plot, and as Markdown tables."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smtl_perception.benchmark.charts import BASELINE_COLOUR, OUR_COLOUR, STYLE
from smtl_perception.benchmark.speed.frame_timer import STAGES
from smtl_perception.benchmark.speed.summary import TITLES, Summary, accuracies_percent, boxes_text

_SIDE_COLOURS = dict(zip(TITLES, (OUR_COLOUR, BASELINE_COLOUR, "#7a8591", "#b4493d"), strict=True))
_STAGE_COLOURS = ("#3d3d3d", "#e69f00", "#cc79a7", "#009e73", "#56b4e9", "#d55e00", "#c4c9ce")


def tables(summary: Summary) -> str:
    """Return the timings and the accuracies."""
    timings = [
        [f"{packs}, {boxes_text(comparison['boxes'])}", TITLES[side]]
        + [f"{x[key]:.1f} ms" for key in ("p50_ms", "p99_ms", "processor_ms")]
        + [f"{x['memory_mb']:.0f} MB"]
        for group, packs in (("default", "All tasks"), ("paper", "One paper pack"))
        for comparison in summary[group]
        for side, x in comparison["sides"].items()
    ]
    found = [markdown_table(["Load", "Side", "p50", "p99", "Processor", "Memory"], timings)]
    if accuracies := accuracies_percent(summary["tasks"]):
        rows = [[name, *(f"{x:.1f}%" for x in by_side.values())] for name, by_side in accuracies.items()]
        found.append(
            markdown_table(["Accuracy", *(TITLES[side] for side in next(iter(accuracies.values())))], rows)
        )
    return "\n\n".join(found)


def plot(summary: Summary) -> Figure:
    """Draw a row for each number of boxes, and one for memory and accuracy."""
    comparisons, frames = summary["default"], summary["frames"]
    with rc_context(STYLE):
        figure = Figure(figsize=(10, 3.4 + 2 * len(comparisons)), layout="constrained")
        *rows, (memory, accuracy) = figure.subplots(len(comparisons) + 1, 2, squeeze=False)
        for comparison, (times, stages) in zip(comparisons, rows, strict=True):
            _draw_times(times, comparison)
            _draw_stages(stages, comparison)
        rows[0][1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
        sizes_mb = {side: x["memory_mb"] for side, x in comparisons[-1]["sides"].items()}
        _bars(memory, sizes_mb, [f"{x:.0f}" for x in sizes_mb.values()])
        memory.set(title=f"Memory of the process, {boxes_text(comparisons[-1]['boxes'])}", xlabel="MB")
        _draw_accuracies(accuracy, accuracies_percent(summary["tasks"]))
        figure.suptitle(
            f"{len(summary['tasks'])} tasks on {'rendered' if frames['rendered'] else 'real'} "
            f"{frames['size'][0]}x{frames['size'][1]} RGB-D frames, {summary['threads']} threads of "
            f"{summary['machine']['processor']}"
        )
        figure.supxlabel(textwrap.fill(" ".join(summary["notes"]), 160), fontsize=8)
    return figure


def _draw_times(axes: Axes, comparison: Summary) -> None:
    sides = comparison["sides"]
    p50, p99 = (np.array([x[key] for x in sides.values()]) for key in ("p50_ms", "p99_ms"))
    labels = [f"{x:.1f}" + (f" ({x / p50[0]:.1f}x)" if index else "") for index, x in enumerate(p50)]
    _bars(axes, dict(zip(sides, p50, strict=True)), labels, (p99 - p50).tolist())
    axes.set(title=f"Frame time, {boxes_text(comparison['boxes'])}", xlabel="ms: p50, with a whisker to p99")


def _draw_stages(axes: Axes, comparison: Summary) -> None:
    sides, left = comparison["sides"], np.zeros(len(comparison["sides"]))
    totals_ms = np.array([sum(x["stages_ms"].values()) for x in sides.values()])
    names = [f"{TITLES[side]}\n{x['processor_ms']:.0f} ms" for side, x in sides.items()]
    for stage, colour in zip(STAGES, _STAGE_COLOURS, strict=True):
        shares = 100 * np.array([x["stages_ms"][stage] for x in sides.values()]) / totals_ms
        axes.barh(names, shares, left=left, color=colour, label=stage)
        left += shares
    axes.set(title=f"Processor time by stage, {boxes_text(comparison['boxes'])}", xlabel="%", xlim=(0, 100))
    axes.tick_params(axis="y", labelsize=8)
    axes.invert_yaxis()


def _draw_accuracies(axes: Axes, accuracies: dict[str, dict[str, float]]) -> None:
    if not accuracies:
        axes.text(0.5, 0.5, "Accuracy was not measured.", ha="center", va="center")
        axes.set_axis_off()
        return
    sides, places = list(next(iter(accuracies.values()))), np.arange(len(accuracies))
    for index, side in enumerate(sides):
        values = [by_side[side] for by_side in accuracies.values()]
        offset = (index - (len(sides) - 1) / 2) * 0.29
        bars = axes.barh(places + offset, values, 0.29, color=_SIDE_COLOURS[side], label=TITLES[side])
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
    axes.set_yticks(places, list(accuracies))
    axes.set(title="Accuracy on the test part", xlabel="%", xlim=(0, 112))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    axes.invert_yaxis()


def _bars(axes: Axes, values: dict[str, float], labels: list[str], more: list[float] | None = None) -> None:
    names, colours = [TITLES[side] for side in values], [_SIDE_COLOURS[side] for side in values]
    whiskers = [[0.0] * len(more), more] if more else None
    axes.bar_label(axes.barh(names, list(values.values()), color=colours, xerr=whiskers), labels, padding=3)
    axes.set_xlim(0, 1.35 * axes.get_xlim()[1])
    axes.invert_yaxis()


def markdown_table(head: list[str], rows: Sequence[list[str]]) -> str:
    """Return a table whose columns also line up in a terminal."""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    lines = [head, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
