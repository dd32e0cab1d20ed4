import json
from html.parser import HTMLParser

import pytest
import yaml
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from smtl_perception.benchmark.charts import MOST_LABELS, confusion
from smtl_perception.benchmark.triathlon import cell as cells
from smtl_perception.benchmark.triathlon.report import escape_markdown
from smtl_perception.cli.app import app

GRID = """
inputs: [rgb, depth]
size: 32
epochs: 1
tasks:
  things: {kind: objects, data: things, paper_data: true, batch: 8}
  turns: {kind: rotation, data: turns, inputs: [rgb], symmetry: ["<script>alert(1)</script>=z"]}
methods:
  FT:
  head:
  lora_fast: {method: lora, recipe: fast}
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def run(grid, data, folder):
    (folder / "grid.yaml").write_text(grid)
    arguments = ["benchmark", "triathlon", str(folder / "grid.yaml"), "--out", str(folder)]
    return CliRunner().invoke(app, arguments, env={"SMTL_DATA": str(data)})


@pytest.fixture(scope="module")
def out(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    result = run(GRID, tiny, folder)
    assert result.exit_code == 0, (result.output, result.exception)
    return folder


@pytest.fixture(scope="module")
def report(out):
    return json.loads((out / "report.json").read_bytes())


def test_every_cell_and_row_is_reported_beside_the_papers(out, report):
    assert len(report["cells"]) == 9
    assert all((out / cell["pack"]).is_file() for cell in report["cells"])
    finetune, head, fast = report["rows"][:3]
    assert (finetune["par"], head["par"]) == (1, 0)
    assert (finetune["paper"]["rotation"], fast["paper"]) == (96.7, None)
    for row in report["rows"]:
        assert list(row["accuracy"]) == (["things", "turns"] if row["input"] == "rgb" else ["things"])
        values = [x["value"] for x in row["accuracy"].values()]
        assert row["scores"]["avg_a"]["value"] == pytest.approx(100 * sum(values) / len(values))
        assert all(x["interval"][0] <= x["value"] <= x["interval"][1] for x in row["accuracy"].values())


def test_every_sequence_is_checked_and_timed(report):
    assert "bit-identical" in report["isolation"]
    assert len(report["lineups"]) == 6
    assert all(list(x["latency_ms"]) == x["tasks"] and x["together_ms"] > 0 for x in report["lineups"])


@pytest.mark.parametrize("name", ["report.md", "report.html"])
def test_the_pages_say_what_is_not_the_papers_and_show_labels_as_text(out, name):
    text = (out / name).read_text(encoding="utf-8")
    page = Page(MarkdownIt().enable("table").render(text) if name.endswith("md") else text)
    assert "script" not in page.tags
    assert page.tags.count("table") == 5
    for words in (
        "things is not the paper's ROD in full",
        "turns is not the paper's LineMOD:",
        "1 epoch at 32x32 px, not 30 at 224 px",
        "things has cells with batch 8, not 32",
        "depth: the scores cover only things",
        "symmetries of <script>alert(1)</script>",
    ):
        assert words in page.text


def test_the_html_holds_all_its_pictures(out):
    page = Page((out / "report.html").read_text(encoding="utf-8"))
    assert {link.split(";")[0] for link in page.links if link[0] != "#"} == {
        "data:image/svg+xml",
        "data:image/jpeg",
    }
    assert page.tags.count("svg") == 9
    assert "../../厨房" in page.text


@pytest.mark.parametrize("text", ["a|b *c* $x$ \\", "_a_ b_c __d__", "[a](b) <i> &amp; `c` ~~d~~"])
def test_markdown_shows_any_text_as_it_is(text):
    page = Page(MarkdownIt("gfm-like", {"linkify": False}).render(f"| {escape_markdown(text)} |\n|-|"))
    assert (page.text.strip(), page.tags) == (text, ["table", "thead", "tr", "th"])


def test_a_matrix_of_many_labels_keeps_the_confused_ones():
    truths = [f"label {i:03}" for i in range(100)]
    found = confusion(truths, [*truths[:99], truths[98]])
    assert (found.labels[-2:], found.left_out) == (truths[98:], 100 - MOST_LABELS)
    assert (MOST_LABELS - 1, MOST_LABELS - 2, 1, 1.0) in found.squares


def test_seeds_are_averaged_and_a_failed_one_fails_the_command(tiny, tmp_path, monkeypatch):
    train = cells.train
    monkeypatch.setattr(cells, "train", lambda *given: 1 / 0 if given[2].seed == 2 else train(*given))
    changes = {"seeds": [0, 1, 2], "inputs": ["rgb"], "methods": {"head": {"recipe": "fast"}}}
    changes["tasks"] = {"things": {"kind": "objects", "data": "things"}}
    result = run(yaml.safe_dump(yaml.safe_load(GRID) | changes), tiny, tmp_path)
    assert result.exit_code == 1
    assert "things head rgb seed 2: ZeroDivisionError" in str(result.exception)
    (row,) = json.loads((tmp_path / "report.json").read_bytes())["rows"]
    found = row["accuracy"]["things"]
    assert list(found["by_seed"]) == ["0", "1"]
    assert found["value"] == pytest.approx(sum(found["by_seed"].values()) / 2)
    assert row["scores"]["ds"]["undefined"]["things"] == "finetune has no result"


def test_the_report_says_how_series_departs_from_the_authors_program(tiny, tmp_path, report):
    changes = {"inputs": ["rgb"], "tasks": {"things": {"kind": "objects", "data": "things"}}}
    run(yaml.safe_dump(yaml.safe_load(GRID) | changes | {"methods": {"RS": None}}), tiny, tmp_path)
    assert "inner batch norm" in " ".join(json.loads((tmp_path / "report.json").read_bytes())["departures"])
    assert "inner batch norm" not in " ".join(report["departures"])
