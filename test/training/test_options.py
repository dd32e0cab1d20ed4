import pytest

from smtl_perception import SmtlError
from smtl_perception.training.options import Options, select_samples


@pytest.fixture
def select(tmp_path):
    def write_and_select(kind, *rows):
        (tmp_path / "a.png").touch()
        (tmp_path / "labels.csv").write_text("image,label,split\n" + "".join(f"a.png,{x}\n" for x in rows))
        return select_samples(kind, tmp_path, Options())[0]

    return write_and_select


def test_one_room_is_a_place_task(select):
    assert [sample.label for sample in select("place", "Hall,train", "Lab,test")] == ["Hall"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["cup,train", "mug,test"], "only the label 'cup'"),
        (["cup,test"], "nothing to train on"),
        (["cup,train", "mug,train", "Cup,test"], "'cup' and 'Cup' differ only in case"),
    ],
)
def test_labels_that_make_no_task_are_refused(select, rows, cause):
    with pytest.raises(SmtlError, match=cause):
        select("objects", *rows)
