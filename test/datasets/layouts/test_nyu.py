import shutil
import sys

import numpy as np
import pytest
from scipy.io import savemat

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.layouts.nyu import FILE


def test_classes_rooms_and_the_one_based_split(write_nyu):
    samples = read_dataset(data := write_nyu())
    assert [(x.label, x.group, x.split) for x in samples[1:4]] == [
        ("other", "office_kitchen_0001", "test"),
        ("living_room", "living_room_0002", "test"),
        ("kitchen", "kitchen_0003", "train"),
    ]
    assert (samples[0].load().size, samples[0].load().rgb[0, 0, 0]) == ((8, 6), 0)
    assert read_dataset(data / FILE) == samples


@pytest.mark.parametrize("name", [FILE, "splits.mat"])
@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_a_cut_off_file_is_named(write_nyu, name, share):
    file = (data := write_nyu()) / name
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(SmtlError, match=name):
        read_dataset(data)


def test_a_zero_based_or_missing_split_is_refused(write_nyu):
    savemat((data := write_nyu()) / "splits.mat", {"trainNdxs": np.arange(11), "testNdxs": [11]})
    with pytest.raises(SmtlError, match="1 to 12 once"):
        read_dataset(data)
    (data / "splits.mat").unlink()
    with pytest.raises(SmtlError, match=r"splits\.mat is missing"):
        read_dataset(data)


def test_without_h5py_the_fix_is_named(write_nyu, monkeypatch):
    data = write_nyu()
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(SmtlError, match="pip install h5py"):
        read_dataset(data)


def test_the_real_split_file_agrees_with_the_real_table(real_data, tmp_path):
    h5py = pytest.importorskip("h5py")
    table = read_dataset(real_data / "nyu")
    assert table[0].image.suffix == ".jpg"
    shutil.copy(real_data / "nyu/splits.mat", tmp_path)
    with h5py.File(tmp_path / FILE, "w") as mat:
        mat.create_dataset("images", (1449, 3, 640, 480), np.uint8)
        mat.create_dataset("depths", (1449, 640, 480), np.float32)
        text = mat.create_dataset("text", data=[[65]]).ref
        for name in ("sceneTypes", "scenes"):
            mat.create_dataset(name, data=[[text] * 1449], dtype=h5py.ref_dtype)
    assert [x.split for x in read_dataset(tmp_path)] == [x.split for x in table]
