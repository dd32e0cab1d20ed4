"""The YAML file that says which cells to run. docs/benchmarks/triathlon.md describes it."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from smtl_perception.datasets.files import read_yaml
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.errors import SmtlError
from smtl_perception.model import SUFFIX
from smtl_perception.model.inputs import SIDE_PX
from smtl_perception.model.methods import method_named
from smtl_perception.model.names import task_name
from smtl_perception.tasks import KINDS

MAX_BYTES = 1 << 20
MAX_CELLS = 100_000
InputName = Literal["rgb", "depth", "rgbd"]
_Inputs = Annotated[tuple[InputName, ...], Meta(min_length=1)]
_Name = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}\Z")]
_Count = Annotated[int, Meta(ge=1)]
_Rate = Annotated[float, Meta(gt=0, le=10)]
_Side = Annotated[int, Meta(ge=SIDE_PX[0], le=SIDE_PX[1])]
_Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_EVERY_INPUT = get_args(InputName)
_KEYWORD_KEYS = ("kind", "inputs", "precision", "method", "recipe", "device")


class Hyperparameters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The training options that any level may set. None hands the choice back to the recipe."""

    epochs: _Count | UnsetType | None = UNSET
    size: _Side | UnsetType | None = UNSET
    batch: _Count | UnsetType | None = UNSET
    adam_rate: _Rate | UnsetType | None = UNSET
    sgd_rate: _Rate | UnsetType | None = UNSET
    device: str | UnsetType = UNSET

    def chosen(self) -> dict[str, Any]:
        """Return the options that this level sets."""
        return {
            name: x for name in Hyperparameters.__struct_fields__ if (x := getattr(self, name)) is not UNSET
        }


class TaskEntry(Hyperparameters, frozen=True, kw_only=True):
    """A column of the grid. Only it chooses samples, so that every method meets the same ones."""

    kind: Literal["objects", "rotation", "scene"]
    data: str
    inputs: _Inputs = _EVERY_INPUT
    split: str | int | None = None
    symmetry: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    validation: str | None = None
    source: SourceOptions = AS_RECORDED
    paper_data: bool = False


class MethodEntry(Hyperparameters, frozen=True, kw_only=True):
    """A row of the grid: a method under a recipe."""

    method: str = ""
    recipe: str = "paper"
    tasks: dict[str, Hyperparameters] = {}


class Grid(Hyperparameters, frozen=True, kw_only=True):
    """Tasks, in the order in which they are added, by methods, inputs and seeds."""

    tasks: Annotated[dict[str, TaskEntry], Meta(min_length=1)]
    methods: Annotated[dict[str, MethodEntry], Meta(min_length=1)]
    inputs: _Inputs = _EVERY_INPUT
    seeds: Annotated[tuple[_Seed, ...], Meta(min_length=1)] = (0,)
    precision: Literal["int8", "fp32"] = "int8"

    def tasks_with(self, input_name: str) -> list[str]:
        """Name the tasks that have an input."""
        return [name for name, task in self.tasks.items() if input_name in task.inputs]

    def row_of(self, method: str) -> str | None:
        """Name the first row that runs a method."""
        return next((name for name, row in self.methods.items() if row.method == method), None)

    def hyperparameters(self, task: str, row: str) -> dict[str, Any]:
        """Merge one cell's options; a later level overrides an earlier one."""
        method = self.methods[row]
        levels = self, self.tasks[task], method, method.tasks.get(task, Hyperparameters())
        return {name: x for level in levels for name, x in level.chosen().items()}


_SECTIONS: dict[type, dict[str, type]] = {
    Grid: {"tasks": TaskEntry, "methods": MethodEntry},
    MethodEntry: {"tasks": Hyperparameters},
}


def read_grid(path: Path) -> Grid:
    """Read a grid, with every method under its own name, or say what is wrong with it."""
    content = read_yaml(path, most_bytes=MAX_BYTES)
    try:
        return _checked(_converted(content, Grid, "the grid"))
    except SmtlError as error:
        raise SmtlError(f"{path}: {error}") from error


def _converted(options: Any, shape: Any, where: str) -> Any:
    """Convert one level, and the named entries below it: msgspec's errors would not give their names."""
    if isinstance(options, dict):
        options = _normalised(options, where)
        for section, entry_shape in _SECTIONS.get(shape, {}).items():
            if isinstance(entries := options.get(section), dict):
                prefix = section if shape is Grid else f"{where}.{section}"
                options[section] = checked = {}
                for name, entry in entries.items():
                    _converted(name, _Name, f"the name {name!r}")
                    given = {} if entry is None else entry
                    checked[name] = _converted(given, entry_shape, f"{prefix}.{name}")
    try:
        # Not strict, because YAML reads 1e-5 as text.
        return msgspec.convert(options, shape, strict=False, dec_hook=lambda kind, text: kind(text))
    except msgspec.ValidationError as error:
        raise SmtlError(
            f"in {where}: {error}. docs/benchmarks/triathlon.md lists the keys and their values. "
            "Put text such as 007 or no in single quotes."
        ) from error


def _normalised(options: dict[Any, Any], where: str) -> dict[str, Any]:
    """Spell one level's keys and keywords in lower case, and its rates with a decimal point."""
    normalised = {}
    for typed, value in options.items():
        if not isinstance(typed, str) or typed[:1].isdigit():
            raise SmtlError(f"in {where}: {typed!r} is no key. Within a number, use a decimal point.")
        if (key := typed.strip().lower()) in normalised:
            raise SmtlError(f"in {where}: {key!r} is given twice. Remove one.")
        normalised[key] = _normalised_value(key, value)
    return normalised


def _normalised_value(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [x if isinstance(x, list) else _normalised_value(key, x) for x in value]
    if not isinstance(value, str):
        return value
    if key.endswith("_rate"):
        return value.strip().replace(",", ".")
    return value.strip().lower() if key in _KEYWORD_KEYS else value.strip()


def _checked(grid: Grid) -> Grid:
    """Check what involves several values, which msgspec cannot, and resolve the methods' names."""
    if (cells := len(grid.tasks) * len(grid.methods) * len(grid.inputs) * len(grid.seeds)) > MAX_CELLS:
        raise SmtlError(f"the grid has {cells:,} cells; the limit is {MAX_CELLS:,}. Make it smaller.")
    for key, values in (("inputs", grid.inputs), ("seeds", grid.seeds)):
        if len(set(values)) < len(values):
            raise SmtlError(f"{key} repeats a value. List each once.")
    for name, task in grid.tasks.items():
        task_name(Path(name + SUFFIX))
        if not set(task.inputs) & set(grid.inputs):
            raise SmtlError(f"the task {name} has none of the grid's inputs. Add one, or remove the task.")
    methods = {}
    for name, row in grid.methods.items():
        if unknown_tasks := sorted(set(row.tasks) - set(grid.tasks)):
            raise SmtlError(
                f"methods.{name} has options for {unknown_tasks[0]!r}, which is not a task. "
                f"Choose from: {', '.join(grid.tasks)}."
            )
        for task in grid.tasks.values():
            KINDS[task.kind].recipe(row.recipe)
        methods[name] = msgspec.structs.replace(row, method=method_named(row.method or name).name)
    inputs = tuple(name for name in grid.inputs if grid.tasks_with(name))
    return msgspec.structs.replace(grid, methods=methods, inputs=inputs)
