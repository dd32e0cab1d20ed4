import pytest

from smtl_perception import Perception
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.errors import SmtlError
from smtl_perception.runtime.task import read_pack
from smtl_perception.scoring.evaluation import run_trial
from smtl_perception.scoring.replay import Scorecard


def test_answers_are_matched_by_their_boxes_and_a_missed_object_is_wrong(flat, packs):
    file, samples = packs / "rotation.safetensors", read_dataset(flat / "objects")[:12]
    perception = Perception.load(file)
    found, missed = (Scorecard({"rotation": read_pack(file)}, samples) for _ in range(2))
    for rows in by_frame(samples):
        frame = rows[0].load()
        for card, boxes in (found, [row.box for row in reversed(rows)]), (missed, [(0, 0, *frame.size)]):
            perception.reset()
            card.add(perception.process_frame(frame, boxes), frame.size)
    assert found.reports("int8") == {"rotation": run_trial(file, samples).report()}
    assert [missed.reports("int8")["rotation"][key] for key in ("accuracy", "no_data")] == [0, 12]


def test_tasks_that_know_none_of_the_labels_are_refused(flat, packs):
    with pytest.raises(SmtlError, match=r"None of the tasks \(place\)"):
        Scorecard({"place": read_pack(packs / "place.safetensors")}, read_dataset(flat / "objects"))
