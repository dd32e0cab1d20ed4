"""What earlier releases wrote must still open and give the same answers. The files here never change."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from smtl_perception import Perception
from smtl_perception.datasets.sample import Sample
from smtl_perception.model.pack import FORMAT, Pack
from smtl_perception.tasks import KINDS
from smtl_perception.teaching.teacher import Teacher

RELEASED_FORMATS = (1,)
STORED = Path(__file__).parent
PACKS = sorted(STORED.glob("format*/*.safetensors"))
# The leeway of a confidence, of each label's probability as a share of itself, and of a rotation in degrees.
# The expected answers are fp32's, which OpenCV's versions move a little.
TOLERANCES = {"fp32": (0.002, 0.02, 0.2), "int8": (0.05, 0.5, 5.0)}


def case_of(pack):
    """Return a pack's frame, and what is expected of it."""
    case = json.loads(pack.with_name("expected.json").read_text())[pack.stem]
    image, depth = (pack.with_name("frames") / f"{case['frame']}{end}" for end in (".jpg", "_depth.png"))
    return Sample(image, "", depth, intrinsics=case["intrinsics"]).load(), case


def ask(pack, frame, boxes, precision="auto"):
    with closing(Perception.load(pack, precision=precision, threads=1)) as perception:
        return perception.process_frame(frame, boxes).to_dict()["tasks"][pack.stem]


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("pack", PACKS, ids=lambda pack: f"{pack.parent.name}-{pack.stem}")
def test_a_stored_pack_gives_its_answers(pack, precision):
    (frame, case), (leeway, share, leeway_deg) = case_of(pack), TOLERANCES[precision]
    answer = ask(pack, frame, [x["box"] for x in case["answers"] if "box" in x] or None, precision)
    assert answer["kind"] == case["kind"]
    for found, expected in zip(answer.get("objects", [answer]), case["answers"], strict=True):
        for key, value in expected.items():
            if key == "quaternion_xyzw":
                cosine = abs(np.dot(found[key], value)) / np.linalg.norm(value)
                assert 2 * np.degrees(np.arccos(min(cosine, 1))) < leeway_deg
            elif key == "probabilities":
                assert found[key] == pytest.approx(value, rel=share)
            else:
                assert found[key] == pytest.approx(value, abs=leeway), key


@pytest.mark.parametrize("pack", PACKS, ids=lambda pack: f"{pack.parent.name}-{pack.stem}")
def test_a_stored_pack_is_the_same_when_it_is_written_again(pack, tmp_path):
    stored = Pack.read(pack)
    (tmp_path / pack.name).write_bytes(stored.to_bytes())
    again = Pack.read(tmp_path / pack.name)
    assert again.header == replace(stored.header, format=FORMAT)
    np.testing.assert_equal(again.tensors, stored.tensors)


def test_every_kind_is_stored_in_every_released_format():
    stored = {(header.format, header.kind) for header in (Pack.read(pack).header for pack in PACKS)}
    assert stored == {(number, kind) for number in RELEASED_FORMATS for kind in KINDS}


def test_a_stored_task_can_be_taught_further(tmp_path):
    pack = Path(shutil.copytree(STORED / "format1", tmp_path / "tasks"), "shown.safetensors")
    frame, case = case_of(pack)
    drill, duck = (answer["box"] for answer in case["answers"])
    teacher = Teacher(pack.parent)
    with teacher.show("shown", "drill") as showing:
        showing.add(frame, drill)
        showing.finish()
    assert teacher.labels("shown") == {"drill": 1, "duck": 2}
    assert [found["label"] for found in ask(pack, frame, [drill, duck])["objects"]] == ["drill", "duck"]
