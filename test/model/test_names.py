import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception import SmtlError
from smtl_perception.model.names import task_name


@pytest.mark.parametrize(
    ("name", "suggestion"),
    [("my-rooms", "my_rooms"), ("2nd floor", "task_2nd_floor"), ("küche", "kuche"), ("teach", "task_teach")],
)
def test_a_bad_name_gets_a_suggestion(name, suggestion):
    with pytest.raises(SmtlError, match=f"Name the file {suggestion}.safetensors"):
        task_name(Path(f"{name}.safetensors"))


@given(st.text(st.characters(exclude_characters="/"), min_size=1, max_size=120))
def test_every_name_is_a_ros_name_or_its_suggestion_is(text):
    try:
        name = task_name(Path(f"{text}.safetensors"))
    except SmtlError as error:
        name = task_name(Path(str(error).rpartition("Name the file ")[2].removesuffix(".")))
    assert re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name)
