"""Task names, which become topics, and labels, which stay text."""

import re
import unicodedata
from pathlib import Path

from smtl_perception.errors import SmtlError
from smtl_perception.model.pack import SUFFIX

# What the node has, or keeps free, under its own name.
_RESERVED = frozenset(
    """annotated markers teach list_tasks load_task unload_task transition_event change_state get_state
    get_available_states get_available_transitions get_transition_graph describe_parameters get_parameters
    get_parameter_types list_parameters set_parameters set_parameters_atomically get_type_description
    get_logger_levels set_logger_levels""".split()  # noqa: SIM905
)
_LONGEST = 100


def task_name(path: Path) -> str:
    """Return the name of the task in a pack file, or refuse it with a suggestion."""
    name = path.stem
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    valid = re.sub(r"[\W_]+", "_", plain).strip("_")
    if not valid[:1].isalpha() or valid in _RESERVED:
        valid = f"task_{valid}"
    valid = valid[:_LONGEST].rstrip("_")
    if valid != name:
        why = "the node uses it itself" if name in _RESERVED else "it is not a valid ROS topic name"
        raise SmtlError(f"{path}: {name!r} cannot name a task, as {why}. Name the file {valid}{SUFFIX}.")
    return name
