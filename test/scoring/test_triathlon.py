import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.benchmark.triathlon.paper import DATA_SETS, PAPER_ROWS
from smtl_perception.scoring.triathlon import Standing, scores

# The paper prints Par to two digits, too few to rebuild its scores from.
PAR = {
    "finetune": 1,
    "head": 0,
    "piggyback": 0.032082,
    "bat": 0.032087,
    "series": 0.157095,
    "parallel": 0.125463,
}
TOLERANCE = {"avg_a": 0.11, "ds": 3.5, "rev_ds_table": 3, "ll": 5.5}
# Table III's rounding explains the first two. No rounding gives the third.
PRINT_IS_OFF_BY = {
    ("rgb", "piggyback", "ds"): 10.2,
    ("rgb", "piggyback", "rev_ds_table"): 7.5,
    ("rgbd", "piggyback", "ll"): 17.2,
}

shares = st.integers(0, 1000).map(lambda n: n / 1000)
standings = st.builds(Standing, shares, shares.map(lambda x: 1.2 * x), shares, shares)
regular = standings.filter(lambda x: x.head < x.finetune < 1)


def grids(tasks):
    return st.dictionaries(st.sampled_from("abcdefg"), tasks, min_size=1)


def values(tasks):
    return {name: score.value for name, score in scores(tasks).items()}


def from_table_three(input_name, method):
    def accuracy(of, kind):
        return getattr(PAPER_ROWS[input_name, of], kind) / 100

    return values(
        {
            kind: Standing(
                accuracy(method, kind), PAR[method], accuracy("head", kind), accuracy("finetune", kind)
            )
            for kind in DATA_SETS
        }
    )


@pytest.mark.parametrize("input_name", ["rgb", "depth", "rgbd"])
@pytest.mark.parametrize("method", PAR)
def test_table_four_follows_from_table_three(input_name, method):
    found, printed = from_table_three(input_name, method), PAPER_ROWS[input_name, method]
    assert round(PAR[method], 2) == printed.par
    for name, tolerance in TOLERANCE.items():
        off_by = PRINT_IS_OFF_BY.get((input_name, method, name))
        expected = pytest.approx(off_by, abs=0.1) if off_by else pytest.approx(0, abs=tolerance)
        assert found[name] - getattr(printed, name) == expected, name


@pytest.mark.parametrize(
    ("input_name", "method", "expected"),
    [
        ("rgb", "finetune", (85.0, 750, 75, 7.5, 0)),
        ("rgb", "bat", (85.33, 695.2, 645.7, 557.0, 1193.2)),
        ("depth", "head", (43.0, 214.3, 214.3, 214.3, 0)),
        ("depth", "parallel", (72.63, 501.8, 375.9, 210.9, 826.4)),
        ("rgbd", "series", (86.13, 525.0, 365.6, 177.4, 893.5)),
    ],
)
def test_the_formulas_give_independently_computed_values(input_name, method, expected):
    assert tuple(from_table_three(input_name, method).values()) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("finetune", [0.8, 0.7])
def test_ll_is_undefined_when_finetune_is_no_better_than_head(finetune):
    found = scores({"easy": Standing(0.9, 0, 0.8, finetune), "hard": Standing(0.4, 0, 0.2, 0.6)})
    assert found["ll"] == (None, {"easy": "finetune is no better than head"}, pytest.approx(500))
    assert found["ds"].value > 0


def test_a_faultless_finetune_leaves_only_the_decathlon_scores_undefined():
    found = scores({"solved": Standing(1, 0, 0.5, 1)})
    assert [name for name, score in found.items() if score.value is None] == [
        "ds",
        "rev_ds_formula",
        "rev_ds_table",
    ]
    assert found["ds"] == (None, {"solved": "finetune makes no error"}, None)


def test_a_weak_finetune_earns_less_than_250():
    assert values({"a": Standing(0.4, 1, 0.1, 0.4)})["ds"] == pytest.approx(160)


def test_a_missing_baseline_is_named():
    found = scores({"a": Standing(0.9, 0, None, 0.95)})
    assert found["ll"].undefined == {"a": "head has no result"}
    assert found["avg_a"].value == pytest.approx(90)


@given(grids(standings))
def test_a_score_is_finite_and_not_negative_or_else_names_a_task(tasks):
    for score in scores(tasks).values():
        assert (score.value is None) == bool(score.undefined)
        assert set(score.undefined) <= set(tasks)
        assert score.value is None or 0 <= score.value < math.inf


@given(grids(regular))
def test_the_order_of_tasks_does_not_matter(tasks):
    assert values(dict(reversed(tasks.items()))) == pytest.approx(values(tasks))


@given(grids(regular), shares)
def test_more_accuracy_never_costs_and_more_memory_never_pays(tasks, step):
    better = values({k: x._replace(accuracy=min(1, x.accuracy + step)) for k, x in tasks.items()})
    larger = values({k: x._replace(par=x.par + step * max(0, 0.999 - x.par)) for k, x in tasks.items()})
    assert all(larger[name] - 1e-9 <= value <= better[name] + 1e-9 for name, value in values(tasks).items())


@given(grids(regular))
def test_the_baselines_score_as_the_paper_says_for_any_number_of_tasks(tasks):
    finetune = values({k: x._replace(accuracy=x.finetune, par=1) for k, x in tasks.items()})
    head = values({k: x._replace(accuracy=x.head, par=0) for k, x in tasks.items()})
    assert finetune["ds"] == pytest.approx(sum(1000 * min(0.5, x.finetune) ** 2 for x in tasks.values()))
    assert finetune["rev_ds_table"] == pytest.approx(finetune["ds"] / 10 ** (len(tasks) - 1))
    assert finetune["ll"] == head["ll"] == 0
    assert head["ds"] == head["rev_ds_formula"] == head["rev_ds_table"]
