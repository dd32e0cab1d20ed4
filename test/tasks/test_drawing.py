import numpy as np
import pytest

from smtl_perception.tasks.answers import LabelAnswer, ObjectAnswer, ObjectsAnswer, Result
from smtl_perception.tasks.drawing import annotate, caption


def test_the_x_axis_is_red_and_points_where_the_rotation_takes_it():
    quarter_turn = (0.0, 0.0, 0.5**0.5, 0.5**0.5)
    thing = ObjectAnswer((300, 200, 400, 300), "known", "Küche ☕", 0.9, None, quarter_turn, 0.9)
    rgb = np.zeros((540, 720, 3), np.uint8)
    picture = annotate(rgb, Result(None, {"parts": ObjectsAnswer("rotation", "known", [thing])}))
    assert picture[280, 350].argmax() == 0
    assert picture[250, 320].argmax() == 1
    assert not rgb.any()


@pytest.mark.parametrize(
    ("status", "words"), [("known", "Hall 40%"), ("abstain", "Hall? 40%"), ("no_data", "no data")]
)
def test_captions_tell_the_statuses_apart(status, words):
    assert caption(LabelAnswer("scene", status, "Hall", 0.4, {})) == words
