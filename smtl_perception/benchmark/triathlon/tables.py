"""The report's tables as plain text, which each format escapes and lays out in its own way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from smtl_perception.benchmark.triathlon.caveats import SCORE_NAMES, score_notes
from smtl_perception.benchmark.triathlon.paper import CREDIT, DATA_SETS
from smtl_perception.benchmark.triathlon.serving import THREADS
from smtl_perception.benchmark.triathlon.summary import Estimate, Row, Summary, printed_for
from smtl_perception.scoring.evaluation import LIMITS_DEG


class Entry(NamedTuple):
    """A value, small print under it, and whether it is quoted from the paper."""

    text: str = ""
    aside: str = ""
    quoted: bool = False


@dataclass(frozen=True)
class Table:
    """A table with one line for each input and method; the columns are those after these two."""

    title: str
    caption: str
    columns: list[Entry]
    lines: list[tuple[Row, list[Entry]]]
    notes: list[str] = field(default_factory=list)


def tables(summary: Summary) -> list[Table]:
    """Return every table, in reading order."""
    return [_accuracies(summary), _scores(summary), *_details(summary), _latencies(summary)]


def _accuracies(summary: Summary) -> Table:
    grid = summary.grid

    def entries(row: Row) -> Iterator[Entry]:
        for name, task in grid.tasks.items():
            if found := row.accuracy.get(name):
                seeds = found.by_seed.values()
                aside = _span(*(100 * x for x in found.interval), digits=1)
                if len(grid.seeds) > 1:
                    aside += f"; {len(seeds)} seeds {_span(100 * min(seeds), 100 * max(seeds), digits=1)}"
                yield Entry(f"{100 * found.value:.1f}", aside)
            else:
                yield Entry("failed" if row.input in task.inputs else "no input")
            yield _quoted(row, task.kind, digits=1)
        yield _estimate(row.scores["avg_a"], digits=1)
        yield _quoted(row, "avg_a", digits=1)

    columns = [
        entry
        for name, task in grid.tasks.items()
        for entry in (Entry(name), Entry(f"paper {DATA_SETS[task.kind].name}", quoted=True))
    ]
    return Table(
        "Accuracy (Table III)",
        f"Percent of test samples, run in {grid.precision}, with 95% intervals for test sampling. "
        f"A rotation counts with the right label and an error under 20°. Paper columns quote {CREDIT}.",
        [*columns, Entry("AvgA"), Entry("paper", quoted=True)],
        [(row, list(entries(row))) for row in summary.rows],
        [
            f"{name}: AvgA covers only {', '.join(grid.tasks_with(name))}."
            for name in grid.inputs
            if grid.tasks_with(name) != list(grid.tasks)
        ],
    )


def _scores(summary: Summary) -> Table:
    columns = [Entry("Par"), Entry("paper", quoted=True)]
    lines = [(row, [_number(row.par, ".3f"), _quoted(row, "par", digits=2)]) for row in summary.rows]
    for key, name in SCORE_NAMES.items():
        digits, in_paper = int(key == "avg_a"), key != "rev_ds_formula"
        columns += [Entry(name), *[Entry("paper", quoted=True)] * in_paper]
        for row, entries in lines:
            entries.append(_estimate(row.scores[key], digits))
            if in_paper:
                entries.append(_quoted(row, key, digits))
    return Table(
        "Scores (Table IV)",
        "With 95% bootstrap intervals, left out where redrawn test sets agree or often give no score. "
        "RevDS formula is the paper's equation; RevDS table is the rule that its printed column follows. "
        "A partial score leaves out the tasks on which it is undefined.",
        columns,
        lines,
        list(score_notes(summary)),
    )


def _details(summary: Summary) -> Iterator[Table]:
    for name, task in summary.grid.tasks.items():
        shares = {"accuracy": "accuracy", "mean per class": "mean_class_accuracy"}
        if turns := task.kind == "rotation":
            shares = {f"within {limit}°": f"accuracy_{limit}deg" for limit in LIMITS_DEG}
            shares |= {"paper's metric": "paper_accuracy", "label alone": "label_accuracy"}
        lines = []
        for row in summary.rows:
            if pool := summary.pools.get((row.input, row.name, name)):
                entries = [_number(pool.mean(key), ".1%") for key in shares.values()]
                entries += [_number(pool.mean("median_error_deg"), ".1f")] if turns else []
                entries.append(_number(row.accuracy[name].gap_closed, ".0%"))
                first = pool.first
                entries += [Entry(str(first.epochs)), Entry("{}x{}".format(*first.size_px))]
                entries.append(Entry("" if first.training_s is None else f"{first.training_s:.0f}"))
                lines.append((row, [*entries, Entry(f"{first.size_bytes / 1e6:.2f}")]))
        data = summary.outcome.plan.data[name]
        rest = ["gap closed", "epochs", "input, px", "training, s", "pack, MB"]
        yield Table(
            f"Task {name}",
            f"{data.path.name}: {data.labels} labels, {data.training_samples:,} samples to learn from and "
            f"{data.test_samples:,} to test on. Gap closed is the share of the way from head to finetune."
            + " The paper's metric is the share within 20° when symmetries are ignored."
            * turns,
            [Entry(title) for title in (*shares, *["median error, °"] * turns, *rest)],
            lines,
        )


def _latencies(summary: Summary) -> Table:
    grid, serving = summary.grid, summary.outcome.serving
    lineups = {(x.input, x.row): x for x in reversed(serving.lineups) if x.together_ms}
    lines = []
    for row in summary.rows:
        if lineup := lineups.get((row.input, row.name)):
            times_ms = [*map(lineup.latency_ms.get, grid.tasks), lineup.together_ms]
            lines.append((row, [Entry("" if ms is None else f"{ms:.2f}") for ms in times_ms]))
    return Table(
        "Latency",
        f"Median milliseconds from a decoded image to its answer, through Perception in {grid.precision} "
        f"with {THREADS} threads ({serving.machine}). Together is every task at once, on the largest images.",
        [*map(Entry, grid.tasks), Entry("together")],
        lines,
    )


def _number(value: float | None, form: str) -> Entry:
    return Entry("undefined" if value is None else format(value, form))


def _span(low: float, high: float, *, digits: int) -> str:
    return f"{low:.{digits}f} to {high:.{digits}f}"


def _estimate(estimate: Estimate, digits: int) -> Entry:
    if estimate.value is None:
        return Entry(
            "undefined", "" if estimate.partial is None else f"partial {estimate.partial:.{digits}f}"
        )
    aside = _span(*estimate.interval, digits=digits) if estimate.interval else ""
    return Entry(f"{estimate.value:.{digits}f}", aside)


def _quoted(row: Row, key: str, digits: int) -> Entry:
    printed = printed_for(row)
    return Entry(f"{getattr(printed, key):.{digits}f}" if printed else "", quoted=True)
