import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from smtl_perception import Perception, SmtlError
from smtl_perception.model.pack import Pack
from smtl_perception.runtime.pack_files import find_packs

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format1"


@pytest.fixture
def pack(packs, tmp_path):
    return shutil.copy(packs / "objects.safetensors", tmp_path / "things.safetensors")


def refusal(pack):
    with pytest.raises(SmtlError) as caught:
        Perception.load([pack])
    assert str(pack) in str(caught.value)
    return str(caught.value)


def test_a_pack_survives_reading_and_writing(pack):
    assert Pack.read(pack).to_bytes() == pack.read_bytes()


def test_a_missing_pack(tmp_path):
    assert "no such pack" in refusal(tmp_path / "gone.safetensors")
    assert "holds no" in refusal(tmp_path)


@pytest.mark.parametrize("length", [0, 5, 300, 50_000, -1])
def test_a_cut_off_pack(pack, length):
    pack.write_bytes(pack.read_bytes()[:length])
    assert "cut off" in refusal(pack)


def test_a_flipped_bit(pack):
    content = bytearray(pack.read_bytes())
    content[-1000] ^= 1
    pack.write_bytes(content)
    assert "damaged" in refusal(pack)


def test_any_flipped_bit_is_refused(pack):
    # The label looks like the blank that the checksum is computed over.
    header = replace(Pack.read(pack).header, labels=("0" * 64, "Küche"), ranges={})
    content = Pack(header, {"head.bias": np.ones(2, np.float32)}).to_bytes()
    pack.write_bytes(content)
    assert Pack.read(pack).header == header
    with pack.open("r+b", buffering=0) as file:
        for position, byte in enumerate(content):
            for bit in range(8):
                os.pwrite(file.fileno(), bytes([byte ^ 1 << bit]), position)
                with pytest.raises(SmtlError):
                    Pack.read(pack)
            os.pwrite(file.fileno(), bytes([byte]), position)


def test_the_shipped_packs_are_of_the_newest_format(packs):
    for file in (*find_packs([packs]).values(), *find_packs([]).values()):
        assert Pack.read(file).to_bytes() == file.read_bytes()


def test_foreign_files(pack):
    save_file({"weight": np.zeros(3)}, pack)
    assert "not a pack" in refusal(pack)
    pack.write_bytes(b"PK\x03\x04 a torch checkpoint")
    assert "not a pack" in refusal(pack)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99, "labels": "laid out anew"}, "newer release"),
        ({"kind": "grasp"}, "newer release"),
        ({"method": "prompt"}, "newer release"),
        ({"shared_ranges_version": 99}, "newer release"),
        ({"backbone_sha256": "0" * 64}, "another backbone"),
        ({"labels": 3}, "metadata is damaged"),
        ({"labels": ["one", "two"]}, "do not fit"),
        ({"format": 2}, "checksum"),
        ({"format": 0}, "checksum"),
        ({"stored": "place", "labels": ["one"]}, "keyframes are of more"),
        ({"stored": "place", "labels": ["one"] * 9}, "listed twice"),
        ({"kind": "place"}, "do not fit"),
    ],
)
def test_metadata_that_this_release_cannot_honour(pack, change, cause):
    change = dict(change)
    # Format 1, whose checksum lets a changed header through.
    shutil.copy(FORMAT_1 / f"{change.pop('stored', 'objects')}.safetensors", pack)
    with safe_open(pack, "np") as file:
        header = json.loads(file.metadata()["smtl_perception"])
    tensors = {name: x.copy() for name, x in load_file(pack).items()}
    save_file(tensors, pack, {"smtl_perception": json.dumps(header | change)})
    assert cause in refusal(pack)


def test_a_pack_may_be_named_twice_but_two_packs_may_not_share_a_name(packs, tmp_path):
    assert len(find_packs([packs, packs / "scene.safetensors"])) == 4
    shutil.copy(packs / "place.safetensors", tmp_path / "scene.safetensors")
    with pytest.raises(SmtlError, match="both be the task 'scene'"):
        find_packs([packs, tmp_path])


def test_another_file_is_not_taken_for_the_backbone(pack, monkeypatch):
    monkeypatch.setenv("SMTL_BACKBONE", str(pack))
    assert "not the backbone" in refusal(pack)
