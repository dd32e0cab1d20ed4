"""What users do to a taught folder."""

import csv
import shutil

import pytest

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.errors import SmtlError
from smtl_perception.model.pack import Pack
from smtl_perception.teaching.teacher import Teacher


@pytest.fixture
def table(teacher):
    return teacher.folder / "things.taught" / "labels.csv"


@pytest.fixture
def labels(samples_by_object):
    return [own[0].label for own in samples_by_object[:3]]


def edit(table, old, new, count=-1):
    table.write_text(table.read_text().replace(old, new, count))


@pytest.mark.parametrize("typed", ["showing_Hall", "SHOWING_HALL", "showing_0001/../showing_Hall"])
def test_forgetting_deletes_only_that_labels_frames(teacher, table, labels, typed):
    showing = (table.parent / "showing_0002").rename(table.parent / "showing_Hall")
    edit(table, "showing_0002/", f"{typed}/")
    edit(table, f",{labels[1]},", ",door,", 1)
    teacher.forget("things", "door")
    assert teacher.labels("things") == {labels[0]: 6, labels[1]: 5}
    assert sorted(file.stem for file in showing.glob("*.jpg")) == [f"{n:04}" for n in range(1, 6)]


def test_a_users_own_files_stay_and_block_nothing(teacher, table, labels, samples_by_object, teach):
    showing = table.parent / "showing_0002"
    (showing / "@eaDir").mkdir()
    (showing / "notes.txt").touch()
    teacher.forget("things", labels[1])
    teach(teacher, samples_by_object[2][:1])
    assert sorted(file.name for file in showing.iterdir()) == ["@eaDir", "notes.txt"]


@pytest.mark.parametrize("has_history", [True, False])
def test_rows_may_be_renamed_deleted_and_sorted(
    teacher, table, labels, samples_by_object, teach, has_history
):
    if not has_history:
        (table.parent / ".listed").unlink()
    edit(table, f",{labels[1]},", ",renamed,")
    header, _, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *reversed(rows)]))
    table = table.rename(table.with_name("Labels.CSV"))
    assert set(Pack.read(teach(teacher, samples_by_object[2][:1])).header.labels) == {
        labels[0],
        "renamed",
        labels[2],
    }
    *old, new = read_dataset(table)
    assert (len(old), new.time > max(sample.time for sample in old)) == (11, True)


def test_a_stale_table_saved_over_a_showing_loses_no_frame(teacher, table, labels, samples_by_object, teach):
    stale = table.read_text()
    teach(teacher, samples_by_object[2][:1])
    table.write_text(stale)
    with teacher.show("things", "new") as showing:
        assert showing.dropped_labels == [labels[2]]
    table.write_text(stale + (table.parent / "showing_0003/rows.csv").read_text())
    assert teacher.labels("things")[labels[2]] == 1


def test_a_save_during_a_showing_loses_neither(teacher, table, labels, samples_by_object):
    showing = teacher.show("things", "new")
    showing.add(samples_by_object[2][0].load(), samples_by_object[2][0].box)
    edit(table, f",{labels[1]},", ",renamed,")
    with pytest.raises(SmtlError, match="The frames are kept"):
        showing.finish()
    table.write_text(table.read_text() + (table.parent / "showing_0003/rows.csv").read_text())
    assert teacher.labels("things") == {labels[0]: 6, "renamed": 6, "new": 1}
    assert len(list(table.parent.rglob("*.jpg"))) == 13


def test_a_pack_that_was_taught_further_elsewhere_is_kept(teacher, trunk, samples_by_object, teach, tmp_path):
    other = Teacher(shutil.copytree(teacher.folder, tmp_path / "other"), trunk)
    shutil.copy(teach(other, samples_by_object[0][1:2]), teacher.folder)
    with pytest.raises(SmtlError, match="was not made from the frames"):
        teacher.show("things", "new")


def test_the_reserved_label_can_only_be_forgotten(teacher, table, labels):
    edit(table, f",{labels[1]},", ",unknown,")
    for change in (teacher.show, teacher.forget):
        with pytest.raises(SmtlError, match=r"labels\.csv: the label 'unknown' is reserved"):
            change("things", labels[0])
    teacher.forget("things", "unknown")
    assert teacher.labels("things") == {labels[0]: 6}


def test_titles_and_columns_without_a_header_are_kept(teacher, table, samples_by_object, teach):
    header, *rows = table.read_text().splitlines()
    lines = [f"left,{row},note {n},right" for n, row in enumerate([rows[0], *rows])]
    table.write_text("\n".join(["My things", f",{header},My Note,", *lines]))
    teach(teacher, samples_by_object[2][:1])
    title, names, *old, _ = csv.reader(table.read_text().splitlines())
    assert (title, names) == (["My things"], ["", *header.split(","), "My Note", ""])
    assert old == [line.split(",") for line in lines]


def test_no_second_task_is_made_by_another_case_or_a_folder_that_is_away(teacher):
    with pytest.raises(SmtlError, match="differ only in case"):
        teacher.show("Things", "new")
    teacher.folder.rename(teacher.folder.with_name("away"))
    with pytest.raises(SmtlError, match="has gone"):
        teacher.show("things", "new")
    assert not teacher.folder.exists()
