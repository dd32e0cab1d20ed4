import pytest

from smtl_perception.scoring.drive import DriveScore, TrueObject, Truth
from smtl_perception.scoring.measures import calibration_error, contest_points
from smtl_perception.tasks.answers import LabelAnswer, ObjectAnswer, ObjectsAnswer, Result


@pytest.mark.parametrize(
    ("status", "label", "truth", "points"),
    [
        ("known", "Lab", "Lab", 1),
        ("known", "Lab", "Hall", -0.5),
        ("known", "Lab", "Unknown", -0.5),
        ("unknown", "Unknown", "Unknown", 1),
        ("unknown", "Unknown", "Lab", -0.5),
        ("abstain", "Lab", "Lab", 0),
        ("no_data", "", "Lab", 0),
    ],
)
def test_the_contest_rules(status, label, truth, points):
    assert contest_points(status, label, truth) == points


def test_calibration_error_weighs_each_bin_by_its_share():
    assert calibration_error([0.75] * 4 + [1.0], [True, True, True, False, False]) == pytest.approx(0.2)


def test_a_drive_counts_missed_and_turned_objects_as_wrong_and_skips_far_ones():
    upright, turned = (0, 0, 0, 1), (0, 0, 0.2, 0.96**0.5)
    boxes = [(x, 0, x + 10, 10) for x in (0, 20, 40, 60)]
    objects = [
        TrueObject("mug", box, upright, (0, 0, z), 1.0) for box, z in zip(boxes, (1, 1, 1, 3), strict=True)
    ]
    found = [
        ObjectAnswer(box, "known", "mug", 1, None, q, 1)
        for box, q in zip(boxes, (upright, turned), strict=False)
    ]
    tasks = {
        "parts": ObjectsAnswer("rotation", "known", found),
        "rooms": LabelAnswer("place", "abstain", "Lab", 0.3, {}),
    }
    tally = DriveScore()
    tally.add(Result(0, tasks), Truth("Lab", "office", objects))
    assert tally.right == {"parts": [True, False, False], "rooms": [False]}
