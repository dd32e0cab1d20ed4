import pytest

from smtl_perception.errors import SmtlError
from smtl_perception.ros.launching.arguments import flag, nearest_on_stack, own_arguments, parameter_files

DECLARED = ["tasks", "name", "params_file", "use_sim_time"]


def test_only_what_was_passed_and_the_clock_count():
    table = {"tasks": "packs", "name": "oak", "params_file": "", "use_sim_time": "true", "fps": "30"}
    given, (note,) = own_arguments(DECLARED, ["tasks", "params_file", "launch-prefix"], table)
    assert given == {"tasks": "packs", "use_sim_time": "true"}
    assert "name:=oak" in note


def test_a_misspelt_argument_is_refused_and_a_foreign_one_is_noted():
    with pytest.raises(SmtlError, match=r"'task'\. Did you mean tasks"):
        own_arguments(DECLARED, ["task"], {"task": "packs"})
    given, (note,) = own_arguments(DECLARED, ["log_level"], {"log_level": "info"})
    assert (given, "'log_level'" in note) == ({}, True)


def test_the_nearest_of_nested_includes_is_found():
    class Include:
        pass

    def visit(entities, depth=0):
        if depth == len(entities):
            return nearest_on_stack(Include)
        entity = entities[depth]
        return entity and visit(entities, depth + 1)

    entities = [Include(), "group", Include(), "description", "function"]
    assert visit(entities) is entities[2]
    assert visit(["description"]) is None


def test_a_switch_is_true_or_false():
    assert [flag("rviz", text) for text in ("True", "1", "false", "off")] == [True, True, False, False]
    with pytest.raises(SmtlError, match="rviz is 'maybe'"):
        flag("rviz", "maybe")


def test_a_missing_parameter_file_is_refused(tmp_path):
    with pytest.raises(SmtlError, match="not a file"):
        parameter_files(str(tmp_path / "gone.yaml"), {}, "/perception", tmp_path)


def test_ros_reads_overrides_as_they_were_given(ros, tmp_path):
    from rclpy.node import Node

    from smtl_perception.ros.context import ros_context

    texts = ["007", "089", "1e3", "y", "on", "nan", "2026-01-04", "[a]", "a: b #c", "Küche 🍳", "\"'\\"]
    overrides = {f"text{index}": text for index, text in enumerate(texts)} | {"autostart": False}
    own = tmp_path / "own.yaml"
    own.write_text("/**:\n  ros__parameters: {threads: 1}\n/reader:\n  ros__parameters: {text0: [file]}\n")
    files = parameter_files(str(own), overrides, "/reader", tmp_path)
    arguments = [word for file in files for word in ("--params-file", file)]
    with ros_context(["--ros-args", "--disable-external-lib-logs", *arguments]) as context:
        node = Node("reader", context=context, automatically_declare_parameters_from_overrides=True)
        read = {name: node.get_parameter(name).value for name in [*overrides, "threads"]}
        node.destroy_node()
    assert read == overrides | {"threads": 1}
