import shutil
from dataclasses import fields

import pytest

from smtl_perception.benchmark.triathlon.grid import MethodEntry, TaskEntry, read_grid
from smtl_perception.cli import benchmark
from smtl_perception.errors import SmtlError
from smtl_perception.training.options import Options

TASKS = "tasks: {a: {kind: scene, data: x}}\n"
METHODS = "methods: {head: {recipe: fast}}\n"
ROWS = {f"row{n}": {} for n in range(200)}


def folders(plan):
    return [cell.folder for cell in plan.cells]


def test_the_shipped_grid_is_the_papers():
    grid = read_grid(benchmark._shipped("triathlon.yaml"))
    assert list(grid.methods) == ["finetune", "head", "piggyback", "bat", "series", "parallel"]
    assert {row.recipe for row in grid.methods.values()} == {"paper"}
    assert grid.inputs == ("rgb", "depth", "rgbd")
    assert [grid.hyperparameters(task, "bat") for task in grid.tasks] == [
        {"adam_rate": x} for x in (1e-5, 5e-5, 1e-4)
    ]


def test_an_installed_package_finds_the_grid_under_its_prefix(tmp_path, monkeypatch):
    module = tmp_path / "lib/python3/site-packages/smtl_perception/cli/benchmark.py"
    monkeypatch.setattr(benchmark, "__file__", str(module))
    config = tmp_path / "share/smtl_perception/config"
    config.mkdir(parents=True)
    (config / "triathlon.yaml").touch()
    assert benchmark._shipped("triathlon.yaml") == config / "triathlon.yaml"


def test_a_grid_can_set_every_training_option():
    keys = {*TaskEntry.__struct_fields__, *MethodEntry.__struct_fields__, "input", "seed", "checkpoint"}
    assert {field.name for field in fields(Options)} <= keys


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "Expected `object`"),
        ("tasks: [", "not valid YAML"),
        pytest.param("tasks: " + "[" * 5000, "nest(ed|ing)", id="deep"),
        (TASKS + "methods: {head: {tasks: {a: {epochs: 0}}}}", r"methods\.head\.tasks\.a.*epochs"),
        (TASKS, "missing required field `methods`"),
        (TASKS + TASKS + METHODS, "'tasks' is given twice"),
        (TASKS + METHODS + "size: 32\nSize: 64", "'size' is given twice"),
        (TASKS + "methods: {head: {adam_rate: 1,5e-5}}", "use a decimal point"),
        (METHODS + "tasks: {a: {kind: scene, data: x, exclude: [no]}}", r"got `bool`.*exclude\[0\].*quotes"),
        pytest.param(f"{TASKS}methods: {ROWS}\nseeds: {[*range(200)]}", "limit is 100,000", id="cells"),
        (TASKS + METHODS + "epoch: 3", "unknown field `epoch`"),
        (TASKS + METHODS + "seeds: [1, 1]", "seeds repeats"),
        (TASKS + METHODS + "inputs: [colour]", "'colour'"),
        (TASKS + "methods: {head: {epochs: 0}}", r"methods\.head.*epochs"),
        (TASKS + "methods: {head: {adam_rate: .nan}}", "adam_rate"),
        (TASKS + "methods: {head: {split: 2}}", "unknown field `split`"),
        (TASKS + "methods: {hed: {recipe: fast}}", "no method 'hed'"),
        (TASKS + "methods: {head: {recipe: slow}}", "no recipe 'slow'"),
        (TASKS + "methods: {head: {tasks: {b: {epochs: 1}}}}", "'b', which is not a task"),
        (TASKS + "methods: {../up: {method: head}}", r"the name '\.\./up'.*matching regex"),
        (METHODS + "tasks: {markers: {kind: scene, data: x}}", "cannot name a task"),
        (METHODS + "tasks: {a: {kind: place, data: x}}", r"tasks\.a.*kind"),
        (
            METHODS + "inputs: [depth]\ntasks: {a: {kind: scene, data: x, inputs: [rgb]}}",
            "none of the grid's",
        ),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, complaint):
    (tmp_path / "grid.yaml").write_text(text)
    with pytest.raises(SmtlError, match=rf"(?s)grid\.yaml: .*{complaint}"):
        read_grid(tmp_path / "grid.yaml")


CLEAN = "adam_rate: 0.001\ntasks:\n  a:\n    kind: scene\n    data: Küche\n" + METHODS


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\t\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(" ", "\xa0").encode(),
        CLEAN.replace("0.001", "0,001").encode(),
        CLEAN.replace("tasks", "Tasks")
        .replace("kind: scene", "KIND: Scene")
        .replace("fast", "Fast")
        .encode(),
    ],
)
def test_a_grid_as_people_save_it_reads_like_the_clean_one(tmp_path, saved):
    (tmp_path / "clean.yaml").write_bytes(CLEAN.encode())
    (tmp_path / "saved.yaml").write_bytes(saved)
    assert read_grid(tmp_path / "saved.yaml") == read_grid(tmp_path / "clean.yaml")


def test_data_is_found_by_a_windows_path(plan_of, tiny):
    assert plan_of(tasks={"a": {"kind": "scene", "data": ".\\Rooms\\"}}).data["a"].path == tiny / "rooms"


@pytest.mark.parametrize(
    ("task", "complaint"),
    [
        ({"data": "absent"}, "there is no .*absent"),
        ({"data": "turns"}, r"lacks depth.*inputs: \[rgb\]"),
        ({"data": "rooms", "kind": "rotation"}, "has no rotation"),
        ({"data": "rooms", "exclude": ["attic"]}, "no label 'attic'"),
        ({"data": "rooms", "symmetry": ["attic=z"]}, "no label 'attic'"),
    ],
)
def test_unfit_data_is_refused_before_anything_is_written(plan_of, tmp_path, task, complaint):
    with pytest.raises(SmtlError, match=f"the task a: .*{complaint}"):
        plan_of(tasks={"a": {"kind": "objects"} | task}, inputs=["rgb", "depth"])
    assert not (tmp_path / "out").exists()


def test_data_with_no_test_part_is_refused(plan_of, subset):
    with pytest.raises(SmtlError, match="no test part"):
        plan_of(tasks={"a": {"kind": "objects", "data": str(subset("objects", drop=["split"]))}})


def test_later_levels_override_earlier_ones_and_null_leaves_it_to_the_recipe(plan_of):
    plan = plan_of(
        epochs=1,
        tasks={
            "a": {"kind": "objects", "data": "things", "epochs": 2, "adam_rate": "1e-5"},
            "b": {"kind": "scene", "data": "rooms"},
        },
        methods={
            "FE": {"recipe": "fast"},
            "quick": {
                "method": "lora",
                "recipe": "fast",
                "epochs": 3,
                "size": None,
                "tasks": {"b": {"epochs": 4}},
            },
        },
    )
    assert [(x.task, x.options.method, x.options.epochs, x.options.size) for x in plan.cells] == [
        ("a", "head", 2, 32),
        ("b", "head", 1, 32),
        ("a", "lora", 3, None),
        ("b", "lora", 4, None),
    ]
    assert plan.cells[0].options.adam_rate == 1e-5


def test_a_cell_is_known_by_its_settings_and_samples_but_not_by_their_place(plan_of, tiny, tmp_path):
    before = folders(plan_of())
    moved = shutil.copytree(tiny, tmp_path / "moved")
    assert folders(plan_of(moved, device="cpu")) == before
    for change in ({"size": 40}, {"seeds": [1]}, {"precision": "fp32"}):
        assert not set(folders(plan_of(**change))) & set(before)
    table = moved / "rooms" / "labels.csv"
    table.write_bytes(table.read_bytes().replace(b",train", b",test", 1))
    assert [x in before for x in folders(plan_of(moved))] == [True, False]
