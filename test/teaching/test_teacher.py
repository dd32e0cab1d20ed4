import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

from smtl_perception.camera.frame import Frame
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.errors import SmtlError
from smtl_perception.model.pack import Pack
from smtl_perception.teaching import showing as showings
from smtl_perception.teaching import update
from smtl_perception.teaching.teacher import Teacher
from smtl_perception.training.job import train
from smtl_perception.training.options import Options


def share(answers, status, label=None):
    return np.mean([answer.status == status and label in (None, answer.label) for answer in answers])


def test_one_taught_object_is_told_from_the_others(trunk, samples_by_object, teach, ask, tmp_path):
    own = samples_by_object[0]
    pack = teach(Teacher(tmp_path, trunk), own[::2])
    assert share(ask(pack, own[1::2]), "known", own[0].label) > 0.7
    assert (
        share(ask(pack, [sample for other in samples_by_object[1:] for sample in other[:3]]), "abstain") > 0.7
    )


def test_one_frame_of_each_label_is_enough(trunk, samples_by_object, teach, ask, tmp_path):
    shown = [own[0] for own in samples_by_object[:3]]
    for sample in shown:
        pack = teach(Teacher(tmp_path, trunk), [sample])
    assert [(answer.status, answer.label) for answer in ask(pack, shown)] == [
        ("known", s.label) for s in shown
    ]


def test_a_first_room_is_known_and_no_other_is(trunk, flat, teach, ask, tmp_path):
    drive = read_dataset(flat / "places")
    room = [sample for sample in drive if sample.label == drive[0].label][:16]
    pack = teach(Teacher(tmp_path, trunk), room, task="rooms", kind=None)
    assert share(ask(pack, room[::3]), "known", room[0].label) > 0.7
    assert share(ask(pack, [sample for sample in drive if sample.label != room[0].label][::8]), "known") < 0.3


def test_labels_are_extended_and_forgotten(teacher, samples_by_object, teach, ask):
    first, second = (own[0].label for own in samples_by_object[:2])
    pack = teach(teacher, samples_by_object[0][1:4:2])
    assert teacher.tasks() == ["things"]
    assert teacher.labels("things") == {first: 8, second: 6}
    samples = read_dataset(teacher.folder / "things.taught")
    assert len({sample.group for sample in samples}) == 3
    assert np.all(np.diff([sample.time for sample in samples]) > 0)
    kept, shown = samples[-1], samples_by_object[0][3]
    assert (kept.box, kept.intrinsics) == (shown.box, pytest.approx(shown.intrinsics, abs=1e-3))
    assert np.array_equal(kept.load().depth_m, shown.load().depth_m)

    with pytest.raises(SmtlError, match=f"Its labels are: .*{first}"):
        teacher.forget("things", "nothing")
    teacher.forget("things", first)
    assert Pack.read(pack).header.labels == (second,)
    assert len(list(teacher.folder.rglob("*.jpg"))) == 6
    assert share(ask(pack, samples_by_object[1][:12:2]), "known", second) == 1
    teacher.forget("things", second)
    assert not list(teacher.folder.iterdir())


def test_labels_are_text(trunk, samples_by_object, teach, tmp_path):
    labels = ['a, "b"; c', "=1+1", "'=1+1", "@x", "-1,5", "../../up", "台所", "مطبخ", "<b>label</b>"]
    teacher = Teacher(tmp_path / "tasks", trunk)
    for label, sample in zip(labels, samples_by_object[0], strict=False):
        pack = teach(teacher, [sample], label)
    assert Pack.read(pack).header.labels == tuple(teacher.labels("things")) == tuple(sorted(labels))
    with (teacher.folder / "things.taught" / "labels.csv").open(encoding="utf-8", newline="") as file:
        assert not [row for row in csv.DictReader(file) if row["label"][0] in "=+-@"]
    assert [path.name for path in tmp_path.iterdir()] == ["tasks"]
    assert all(path.name.isascii() for path in tmp_path.rglob("*"))


@pytest.mark.parametrize(
    ("task", "label", "kind", "cause"),
    [
        ("things", " ", None, "0 characters"),
        ("things", "two\nlines", None, "line break"),
        ("things", "unknown", None, "reserved"),
        ("things", "x" * 201, None, "201 characters"),
        ("things", "cup", "place", "of the kind objects"),
        ("poses", "cup", "rotation", "cannot be taught"),
        ("../things", "cup", None, "cannot name"),
        ("/things", "cup", None, "cannot name"),
        ("..", "cup", None, "cannot name"),
        ("", "cup", None, "cannot name"),
        ("my rooms", "Hall", None, "my_rooms"),
        ("teach", "Hall", None, "uses it itself"),
    ],
)
def test_a_refusal_changes_nothing(teacher, contents, task, label, kind, cause):
    before = contents(teacher.folder.parent)
    with pytest.raises(SmtlError, match=cause):
        teacher.show(task, label, kind)
    assert contents(teacher.folder.parent) == before


def test_a_label_in_another_case_is_not_made_a_second_one(teacher, samples_by_object):
    with pytest.raises(SmtlError, match="differ only in case"):
        teacher.show("things", samples_by_object[0][0].label.upper())


def test_a_showing_that_is_cancelled_or_empty_leaves_no_trace(teacher, samples_by_object, contents):
    before = contents(teacher.folder)
    for task in ("things", "others"):
        with teacher.show(task, "new", "objects") as showing:
            assert showing.add(samples_by_object[2][0].load(), samples_by_object[2][0].box)
        with pytest.raises(SmtlError, match="No frame"):
            teacher.show(task, "new").finish()
    assert contents(teacher.folder) == before


def test_showings_and_tasks_have_limits(teacher, samples_by_object, monkeypatch):
    monkeypatch.setattr(showings, "MOST_TASK_FRAMES", 14)
    showing = teacher.show("things", "new")
    assert [showing.add(sample.load(), sample.box) for sample in samples_by_object[2][:6:2]] == [
        True,
        True,
        False,
    ]
    showing.finish()
    with pytest.raises(SmtlError, match="limit of 14 frames"):
        teacher.show("things", "newer")


def test_a_pack_from_other_data_is_never_touched(teacher, packs, contents):
    shutil.copy(teacher.pack_of("things"), teacher.pack_of("copied"))
    for name in ("things", "trained"):
        shutil.copy(packs / "objects.safetensors", teacher.pack_of(name))
    before = contents(teacher.folder)
    for name in ("things", "trained", "copied"):
        for change in (teacher.show, teacher.forget):
            with pytest.raises(SmtlError, match="was not made from the frames"):
                change(name, "cup")
    assert contents(teacher.folder) == before


def test_a_pack_that_arrives_during_a_showing_is_kept(teacher, packs, samples_by_object):
    showing = teacher.show("things", "new")
    showing.add(samples_by_object[2][0].load())
    pack = shutil.copy(packs / "objects.safetensors", teacher.pack_of("things"))
    with pytest.raises(SmtlError, match="in the meantime"):
        showing.finish()
    assert pack.read_bytes() == (packs / "objects.safetensors").read_bytes()


def test_a_users_edits_of_the_table_are_kept(teacher, samples_by_object, teach):
    table = teacher.folder / "things.taught" / "labels.csv"
    header, _, *rows = table.read_text().replace(",", ";").replace(".5000", ",5").splitlines()
    table.write_text("\n".join([f"{header};note", *(f"{row};sharp" for row in rows)]), "utf-8-sig")
    before = read_dataset(table)
    teach(teacher, samples_by_object[2][:1])
    assert read_dataset(table)[:-1] == before
    assert table.read_text().count("sharp") == 11


def test_an_adapter_trained_on_the_frames_is_kept(teacher, samples_by_object, teach, ask):
    pytest.importorskip("torch")
    trained = train("objects", teacher.folder / "things.taught", Options(epochs=1))
    teacher.pack_of("things").write_bytes(trained.to_bytes())
    with teacher.show("things", "new") as showing:
        assert not showing.add(replace(samples_by_object[2][0].load(), depth_m=None))
    pack = teach(teacher, samples_by_object[2][:6:2])
    taught = Pack.read(pack)
    adapter = [name for name in trained.tensors if name.startswith("adapter.")]
    assert adapter
    assert all(np.array_equal(taught.tensors[name], trained.tensors[name]) for name in adapter)
    shown = [own[0] for own in samples_by_object[:3]]
    assert [(answer.status, answer.label) for answer in ask(pack, shown)] == [
        ("known", s.label) for s in shown
    ]


def test_the_features_are_only_a_cache(teacher, trunk, samples_by_object, teach, tmp_path):
    other = Teacher(shutil.copytree(teacher.folder, tmp_path / "other"), trunk)
    gone, cut, zeroed, *rest = sorted((other.folder / "things.taught" / ".features").iterdir())
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:100])
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    written = [file.stat().st_mtime_ns for file in rest]
    assert (
        teach(other, samples_by_object[2][:1]).read_bytes()
        == teach(teacher, samples_by_object[2][:1]).read_bytes()
    )
    assert [file.stat().st_mtime_ns for file in rest] == written


def test_a_blank_view_can_be_taught(trunk, ask, samples_by_object, tmp_path):
    for kind in ("place", "objects"):
        with Teacher(tmp_path, trunk).show(kind, "dark") as showing:
            showing.add(Frame(np.zeros((48, 64, 3), np.uint8)))
            (answer,) = ask(showing.finish(), samples_by_object[0][:1])
        assert answer.status != "known"


def test_a_pack_is_fitted_to_even_shares_of_many_frames(teacher, samples_by_object, teach, ask, monkeypatch):
    monkeypatch.setattr(update, "FITTED_FRAMES", 9)
    pack = teach(teacher, samples_by_object[2][:12:2])
    assert sum(teacher.labels("things").values()) == 18
    assert Pack.read(pack).header.training.samples == 9
    shown = [own[2] for own in samples_by_object[:3]]
    assert [answer.label for answer in ask(pack, shown)] == [sample.label for sample in shown]
