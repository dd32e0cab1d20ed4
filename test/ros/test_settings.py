from dataclasses import fields, replace
from pathlib import Path

import pytest
import yaml

from smtl_perception.errors import SmtlError
from smtl_perception.ros.settings import Settings, constraint

ROOT = Path(__file__).parents[2]


def test_the_parameter_file_and_the_manual_follow_the_definition():
    text, manual = (ROOT / "config/perception.yaml").read_text(), (ROOT / "docs/ros.md").read_text()
    values = yaml.safe_load(text)["/**"]["ros__parameters"]
    assert list(values) == [entry.name for entry in fields(Settings)]
    assert Settings.of(values | {"tasks": "packs"}) == replace(Settings(), tasks=("packs",))
    for entry in fields(Settings):
        description = entry.metadata["description"]
        assert f"# {description}\n    # Takes {constraint(entry)}.\n    {entry.name}:" in text
        assert (
            f"| `{entry.name}` | {entry.default or 'empty'} | {constraint(entry)} | {description} |" in manual
        )


@pytest.mark.parametrize("tasks", [["a", "b/"], "a, b/", "a,b/,"])
def test_tasks_are_a_list_or_one_string(tasks):
    assert Settings.of({"tasks": tasks}).tasks == ("a", "b/")


def test_an_existing_path_may_hold_a_comma(tmp_path):
    (tmp_path / "a,b").mkdir()
    assert Settings.of({"tasks": str(tmp_path / "a,b")}).tasks == (str(tmp_path / "a,b"),)


def test_a_whole_number_serves_as_seconds():
    assert Settings.of({"tasks": "a", "pairing_wait_s": 1}).pairing_wait_s == 1.0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tasks", [1]),
        ("threads", 0),
        ("threads", 1.5),
        ("threads", True),
        ("precision", "fp16"),
        ("pairing_slop_s", float("nan")),
        ("backbone", 3),
    ],
)
def test_a_bad_value_is_named_with_what_to_give(name, value):
    with pytest.raises(SmtlError, match=f"{name} is .* Give "):
        Settings.of({"tasks": "a", name: value})
