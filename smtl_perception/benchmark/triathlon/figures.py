"""The report's charts."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from smtl_perception.benchmark.charts import STYLE, as_svg
from smtl_perception.benchmark.triathlon.summary import GridSummary
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG

_CURVE_DEG = np.linspace(0, 45, 91)
_LINEAR_BELOW_PAR = 0.001
_MARKERS = "osD^vPX*<>h"


@rc_context(STYLE)
def accuracy_against_par(summary: GridSummary) -> bytes:
    """Draw a panel for each input and task, as SVG."""
    grid = summary.grid
    figure = _figure(len(grid.inputs), len(grid.tasks))
    panels = figure.add_gridspec(len(grid.inputs), len(grid.tasks))
    for index, (input_name, task) in enumerate(product(grid.inputs, grid.tasks)):
        if input_name not in grid.tasks[task].inputs:
            continue
        axes = figure.add_subplot(panels[index], title=f"{task}, {input_name}")
        for row in summary.rows:
            if row.input == input_name and (found := row.accuracy.get(task)):
                par = summary.pooled_results[input_name, row.name, task].first.par
                style = _style(summary, row.name)
                axes.plot([par, par], np.multiply(100, found.interval), color=style["color"], alpha=0.45)
                axes.plot(par, 100 * found.value, markersize=6, zorder=3, **style)
        axes.set_xscale("symlog", linthresh=_LINEAR_BELOW_PAR, linscale=0.5)
        axes.set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.001", "0.01", "0.1", "1"])
        axes.set(xlim=(-_LINEAR_BELOW_PAR / 3, 1.6), xlabel="Par", ylabel="accuracy, %")
    return _svg(figure, summary)


@rc_context(STYLE)
def rotation_curves(summary: GridSummary, task: str) -> bytes:
    """Draw the share of a rotation task's samples within each angle, with a panel for each input, as SVG."""
    inputs = [name for name in summary.grid.inputs if name in summary.grid.tasks[task].inputs]
    figure = _figure(1.4, max(2, len(inputs)))
    for input_name, axes in zip(inputs, figure.subplots(1, len(inputs), squeeze=False)[0], strict=True):
        for name in summary.grid.methods:
            if pooled := summary.pooled_results.get((input_name, name, task)):
                errors_deg = np.concatenate(
                    [np.where(x.hits(np.inf), x.errors_deg or [], np.inf) for x in pooled.results.values()]
                )
                shares = (errors_deg < _CURVE_DEG[:, None]).mean(axis=1)
                axes.plot(_CURVE_DEG, 100 * shares, markevery=10, markersize=4, **_style(summary, name))
        axes.axvline(HIT_DEG, color="#666", linestyle=":", linewidth=1)
        axes.set(title=f"{task}, {input_name}", xlabel="error, degrees", ylabel="named and within, %")
        axes.set(xlim=(0, _CURVE_DEG[-1]), ylim=(0, 101))
    return _svg(figure, summary)


def _figure(rows: float, columns: int) -> Figure:
    return Figure(figsize=(3.3 * columns + 1.4, max(3, 2.5 * rows)), layout="constrained")


def _style(summary: GridSummary, row: str) -> dict[str, Any]:
    index = list(summary.grid.methods).index(row)
    return {"color": colormaps["tab10"](index % 10), "marker": _MARKERS[index % len(_MARKERS)]}


def _svg(figure: Figure, summary: GridSummary) -> bytes:
    handles = [Line2D([], [], label=row, **_style(summary, row)) for row in summary.grid.methods]
    figure.legend(handles=handles, loc="outside right upper", frameon=False)
    return as_svg(figure)
