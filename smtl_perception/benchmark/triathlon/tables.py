"""The report's tables as plain text, which each format escapes and lays out in its own way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from smtl_perception.benchmark.triathlon.caveats import SCORE_NAMES, score_notes
from smtl_perception.benchmark.triathlon.paper import CREDIT, DATA_SETS
from smtl_perception.benchmark.triathlon.serving import THREADS
from smtl_perception.benchmark.triathlon.summary import GridSummary, MethodRow, ScoreEstimate, paper_row_for
from smtl_perception.scoring.evaluation import LIMITS_DEG
from smtl_perception.tasks import KINDS


class TableEntry(NamedTuple):
    """A value, small print under it, and whether it is quoted from the paper."""

    text: str = ""
    detail: str = ""
    quoted: bool = False


class ReportTable(NamedTuple):
    """A table with one line for each input and method; the columns are those after these two."""

    title: str
    caption: str
    columns: list[TableEntry]
    lines: list[tuple[MethodRow, list[TableEntry]]]
    notes: Sequence[str] = ()


def tables(summary: GridSummary) -> list[ReportTable]:
    """Return every table, in reading order."""
    return [_accuracies(summary), _scores(summary), *_details(summary), _latencies(summary)]


def _accuracies(summary: GridSummary) -> ReportTable:
    grid = summary.grid

    def entries(row: MethodRow) -> Iterator[TableEntry]:
        for name, task in grid.tasks.items():
            if found := row.accuracy.get(name):
                seeds = found.by_seed.values()
                detail = _span(*(100 * x for x in found.interval), digits=1)
                if len(grid.seeds) > 1:
                    detail += f"; {len(seeds)} seeds {_span(100 * min(seeds), 100 * max(seeds), digits=1)}"
                yield TableEntry(f"{100 * found.value:.1f}", detail)
            else:
                yield TableEntry("failed" if row.input in task.inputs else "no input")
            yield _quoted(row, task.kind, digits=1)
        yield _estimate(row.scores["avg_a"], digits=1)
        yield _quoted(row, "avg_a", digits=1)

    columns = [
        entry
        for name, task in grid.tasks.items()
        for entry in (TableEntry(name), TableEntry(f"paper {DATA_SETS[task.kind].name}", quoted=True))
    ]
    return ReportTable(
        "Accuracy (Table III)",
        f"Percent of test samples, run in {grid.precision}, with 95% intervals for test sampling. "
        f"A rotation counts with the right label and an error under 20°. Paper columns quote {CREDIT}.",
        [*columns, TableEntry("AvgA"), TableEntry("paper", quoted=True)],
        [(row, list(entries(row))) for row in summary.rows],
        [
            f"{name}: AvgA covers only {', '.join(grid.tasks_with(name))}."
            for name in grid.inputs
            if grid.tasks_with(name) != list(grid.tasks)
        ],
    )


def _scores(summary: GridSummary) -> ReportTable:
    columns = [TableEntry("Par"), TableEntry("paper", quoted=True)]
    lines = [(row, [_number(row.par, ".3f"), _quoted(row, "par", digits=2)]) for row in summary.rows]
    for key, name in SCORE_NAMES.items():
        digits, in_paper = int(key == "avg_a"), key != "rev_ds_formula"
        columns += [TableEntry(name), *[TableEntry("paper", quoted=True)] * in_paper]
        for row, entries in lines:
            entries.append(_estimate(row.scores[key], digits))
            if in_paper:
                entries.append(_quoted(row, key, digits))
    return ReportTable(
        "Scores (Table IV)",
        "With 95% bootstrap intervals, left out where redrawn test sets agree or often give no score. "
        "RevDS formula is the paper's equation; RevDS table is the rule that its printed column follows. "
        "A partial score leaves out the tasks on which it is undefined.",
        columns,
        lines,
        list(score_notes(summary)),
    )


def _details(summary: GridSummary) -> Iterator[ReportTable]:
    for name, task in summary.grid.tasks.items():
        shares = {"accuracy": "accuracy", "mean per class": "mean_class_accuracy"}
        if has_rotation := KINDS[task.kind].has_rotation:
            shares = {f"within {limit}°": f"accuracy_{limit}deg" for limit in LIMITS_DEG}
            shares |= {"paper's metric": "paper_accuracy", "label alone": "label_accuracy"}
        lines = []
        for row in summary.rows:
            if pooled := summary.pooled_results.get((row.input, row.name, name)):
                entries = [_number(pooled.mean(key), ".1%") for key in shares.values()]
                entries += [_number(pooled.mean("median_error_deg"), ".1f")] if has_rotation else []
                entries.append(_number(row.accuracy[name].gap_closed, ".0%"))
                first = pooled.first
                entries += [TableEntry(str(first.epochs)), TableEntry("{}x{}".format(*first.size_px))]
                entries.append(TableEntry("" if first.training_s is None else f"{first.training_s:.0f}"))
                lines.append((row, [*entries, TableEntry(f"{first.size_bytes / 1e6:.2f}")]))
        data = summary.run.plan.data[name]
        rest = ["gap closed", "epochs", "input, px", "training, s", "pack, MB"]
        caption = (
            f"{data.path.name}: {data.labels} labels, {data.training_samples:,} samples to learn from and "
            f"{data.test_samples:,} to test on. Gap closed is the share of the way from head to finetune."
        )
        if has_rotation:
            caption += " The paper's metric is the share within 20° when symmetries are ignored."
            rest.insert(0, "median error, °")
        yield ReportTable(f"Task {name}", caption, [TableEntry(title) for title in (*shares, *rest)], lines)


def _latencies(summary: GridSummary) -> ReportTable:
    grid, serving = summary.grid, summary.run.serving
    sequences = {(x.input, x.row): x for x in reversed(serving.sequences) if x.together_ms}
    lines = []
    for row in summary.rows:
        if sequence := sequences.get((row.input, row.name)):
            times_ms = [*map(sequence.latency_ms.get, grid.tasks), sequence.together_ms]
            lines.append((row, [TableEntry("" if ms is None else f"{ms:.2f}") for ms in times_ms]))
    return ReportTable(
        "Latency",
        f"Median milliseconds from a decoded image to its answer, through Perception in {grid.precision} "
        f"with {THREADS} threads ({serving.machine}). Together is every task at once, on the largest images.",
        [*map(TableEntry, grid.tasks), TableEntry("together")],
        lines,
    )


def _number(value: float | None, form: str) -> TableEntry:
    return TableEntry("undefined" if value is None else format(value, form))


def _span(low: float, high: float, *, digits: int) -> str:
    return f"{low:.{digits}f} to {high:.{digits}f}"


def _estimate(estimate: ScoreEstimate, digits: int) -> TableEntry:
    if estimate.value is None:
        detail = "" if estimate.partial is None else f"partial {estimate.partial:.{digits}f}"
        return TableEntry("undefined", detail)
    detail = _span(*estimate.interval, digits=digits) if estimate.interval else ""
    return TableEntry(f"{estimate.value:.{digits}f}", detail)


def _quoted(row: MethodRow, key: str, digits: int) -> TableEntry:
    printed = paper_row_for(row)
    return TableEntry(f"{getattr(printed, key):.{digits}f}" if printed else "", quoted=True)
