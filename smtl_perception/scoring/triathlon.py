"""The scores of "The RGB-D Triathlon" (Cermelli et al., 2019), for any number of tasks."""

from collections.abc import Callable, Mapping
from statistics import fmean
from typing import NamedTuple

_POINTS = 1000
_GAMMA = 2
_LAMBDA = 10


class Standing(NamedTuple):
    """A method on one task, with the two baselines' accuracies there. All are 0 to 1, or None if not run."""

    accuracy: float | None
    par: float
    head: float | None
    finetune: float | None


class Score(NamedTuple):
    """A score, or None and why for each task that leaves it undefined. `partial` covers the other tasks."""

    value: float | None
    undefined: dict[str, str]
    partial: float | None = None


class UndefinedError(ArithmeticError):
    """A task's term has no value; the message says why."""


def scores(tasks: Mapping[str, Standing]) -> dict[str, Score]:
    """Return AvgA in percent, DS, RevDS by the paper's formula and by its table's rule, and LL."""
    pars = [task.par for task in tasks.values()]
    # The table charges every task for all that is stored beyond one network. Whole copies need no backbone.
    extra_networks = sum(pars) - all(par >= 1 for par in pars)
    return {
        "avg_a": _combined(tasks, lambda task: 100 * _known(task.accuracy, "the method"), fmean),
        "ds": _combined(tasks, _decathlon, sum),
        "rev_ds_formula": _combined(tasks, lambda task: _decathlon(task) * _LAMBDA**-task.par, sum),
        "rev_ds_table": _combined(tasks, lambda task: _decathlon(task) * _LAMBDA**-extra_networks, sum),
        "ll": _combined(tasks, lambda task: _POINTS * max(0, 1 - task.par) * gap_closed(task), fmean),
    }


def gap_closed(task: Standing) -> float:
    """Return the paper's A_t: the share of the way from head to finetune that is covered. It may exceed 1."""
    head, finetune = _known(task.head, "head"), _known(task.finetune, "finetune")
    if finetune <= head:
        raise UndefinedError("finetune is no better than head")
    return max(0, _known(task.accuracy, "the method") - head) / (finetune - head)


def _decathlon(task: Standing) -> float:
    least = max(0, 2 * _known(task.finetune, "finetune") - 1)
    if least >= 1:
        raise UndefinedError("finetune makes no error")
    return _POINTS * (max(0, _known(task.accuracy, "the method") - least) / (1 - least)) ** _GAMMA


def _known(accuracy: float | None, who: str) -> float:
    if accuracy is None:
        raise UndefinedError(f"{who} has no result")
    return accuracy


def _combined(
    tasks: Mapping[str, Standing], term: Callable[[Standing], float], join: Callable[[list[float]], float]
) -> Score:
    terms, undefined = [], {}
    for name, task in tasks.items():
        try:
            terms.append(term(task))
        except UndefinedError as error:
            undefined[name] = str(error)
    value = float(join(terms)) if terms else None
    return Score(None, undefined, value) if undefined else Score(value, {})
