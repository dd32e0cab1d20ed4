import csv
from collections import Counter

import pytest
import yaml

from smtl_perception.benchmark.triathlon import serving
from smtl_perception.benchmark.triathlon.grid import read_grid
from smtl_perception.benchmark.triathlon.plan import make_plan

# Markup in HTML, Markdown and matplotlib, and paths.
AWKWARD = ["<script>alert(1)</script>", "a|b *c* $\\frac$", "../../厨房"]


@pytest.fixture(scope="session", autouse=True)
def _few_timed_runs():
    """No test depends on how steady a latency is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(serving, "_WARM_UP_RUNS", 1)
        patch.setattr(serving, "_TIMED_RUNS", 2)
        yield


@pytest.fixture(scope="session")
def tiny(flat, tmp_path_factory):
    """Three data sets of three awkward labels; `turns` has no depth."""
    root = tmp_path_factory.mktemp("tiny")
    for name, source in (("things", "objects"), ("turns", "objects"), ("rooms", "scenes")):
        with (flat / source / "labels.csv").open() as file:
            records = list(csv.DictReader(file))
        common = [label for label, _ in Counter(x["label"] for x in records).most_common(3)]
        rows = [
            x
            | {column: flat / source / x[column] for column in ("image", "depth")}
            | {"label": new, "split": "test" if index % 3 == 0 else "train"}
            for old, new in zip(common, AWKWARD, strict=True)
            for index, x in enumerate([x for x in records if x["label"] == old][:12])
        ]
        dropped = {"group", "time", "depth" if name == "turns" else ""}
        (root / name).mkdir()
        with (root / name / "labels.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, [c for c in rows[0] if c not in dropped], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
    return root


@pytest.fixture
def plan_of(tiny, tmp_path):
    """Plan a grid of two quick cells, with some of its keys replaced."""

    def plan(data=tiny, **changes):
        grid = {
            "inputs": ["rgb"],
            "size": 32,
            "tasks": {
                "things": {"kind": "objects", "data": "things"},
                "rooms": {"kind": "scene", "data": "rooms"},
            },
            "methods": {"head": {"recipe": "fast"}},
        }
        (tmp_path / "grid.yaml").write_text(yaml.safe_dump(grid | changes, sort_keys=False))
        return make_plan(read_grid(tmp_path / "grid.yaml"), data, tmp_path / "out")

    return plan
