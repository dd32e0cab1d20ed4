import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from smtl_perception import SmtlError
from smtl_perception.runtime.backbone import Backbone


@pytest.fixture
def file(tmp_path):
    return shutil.copyfile(Backbone()._path, tmp_path / "backbone.safetensors")


def test_the_weights_are_the_files_even_after_it_is_deleted(file):
    expected, backbone = load_file(file), Backbone(file)
    file.unlink()
    assert list(backbone) == sorted(expected)
    for name, tensor in backbone.items():
        np.testing.assert_array_equal(tensor, expected[name], strict=True)


def test_a_file_that_is_being_overwritten_is_refused_until_it_is_whole(file):
    backbone, content = Backbone(file), file.read_bytes()
    before = backbone["fc.bias"]
    file.write_bytes(content[:1000])
    with pytest.raises(SmtlError, match="wrong hash"):
        backbone["fc.bias"]
    file.write_bytes(content)
    assert np.array_equal(backbone["fc.bias"], before)
