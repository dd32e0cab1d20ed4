import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from smtl_perception import Perception
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.errors import SmtlError
from smtl_perception.runtime.pack_files import BUILTIN, find_packs
from smtl_perception.runtime.task import open_packs
from tools.builtin_tasks import CLASSES, objects_pack


@pytest.fixture(scope="module")
def builtin():
    with closing(Perception.load([])) as perception:
        yield perception


def test_with_no_tasks_a_colour_image_gets_an_object_and_a_scene(builtin):
    answers = builtin.process(np.full((240, 320, 3), 128, np.uint8)).tasks
    (found,) = answers["objects"].objects
    assert found.label in CLASSES
    assert found.status == "abstain"
    assert answers["scene"].status != "no_data"
    assert {"bathroom", "kitchen"} < set(answers["scene"].probabilities)


def test_real_apples_are_named(builtin, real_data):
    apples = [sample for sample in read_dataset(real_data / "eth80") if sample.label == "apple"][::41]
    labels = [builtin.process(apple.load().rgb).tasks["objects"].objects[0].label for apple in apples]
    assert max(labels, key=labels.count) == "Granny Smith"


def test_the_shipped_objects_pack_is_what_its_tool_makes():
    assert len({name.casefold() for name in CLASSES}) == 1000
    assert (CLASSES[0], CLASSES[954], CLASSES[999]) == ("tench", "banana", "toilet tissue")
    assert (BUILTIN / "objects.safetensors").read_bytes() == objects_pack().to_bytes()


def test_they_run_beside_a_users_packs_and_yield_their_names(packs, tmp_path):
    own = shutil.copy(packs / "scene.safetensors", tmp_path / "scene.safetensors")
    expected = {"objects": BUILTIN / "objects.safetensors", "scene": own}
    assert find_packs(["builtin", tmp_path]) == find_packs([tmp_path, "builtin"]) == expected
    assert find_packs(["builtin/objects", own]) == expected
    assert find_packs([tmp_path]) == {"scene": own}


def test_only_a_node_may_start_on_an_empty_folder(tmp_path):
    assert find_packs([tmp_path]) == {}
    with pytest.raises(SmtlError, match="holds no"):
        open_packs(["builtin", tmp_path])


def test_a_users_folder_named_builtin_is_theirs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (own := Path("builtin/rooms.safetensors")).parent.mkdir()
    own.touch()
    assert find_packs(["builtin"]) == find_packs(["./builtin/"]) == {"rooms": own}
    with pytest.raises(SmtlError, match="no such pack"):
        find_packs(["builtin/scene"])
    assert set(find_packs([])) == {"objects", "scene"}
