import numpy as np
import pytest

from smtl_perception.drawing.annotation import annotate, caption
from smtl_perception.tasks.answers import LabelAnswer, ObjectAnswer, ObjectsAnswer, Result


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


def test_a_rotation_is_captioned_with_the_confidence_that_made_it_abstain():
    assert (
        caption(ObjectAnswer((0, 0, 9, 9), "abstain", "duck", 0.99, None, (0, 0, 0, 1), 0.3)) == "duck? 30%"
    )


def drawn(*things, size=(540, 720)):
    result = Result(None, {"things": ObjectsAnswer("objects", "known", list(things))})
    return annotate(np.zeros((*size, 3), np.uint8), result)


def thing_at(box, label="mug", status="known", number=None):
    return ObjectAnswer(box, status, label, 0.9, None, id=number)


def test_tags_of_boxes_in_a_huddle_do_not_hide_each_other():
    things = [thing_at((300 + 4 * n, 200, 330 + 4 * n, 230), number=n + 1) for n in range(4)]
    # Each id has a colour of its own, of which a whole tag shows as much as when it is alone.
    for thing in things:
        alone = drawn(thing)
        colour = alone[215, thing.box[0]]
        tag = (alone[:198] == colour).all(axis=2).sum()
        assert (drawn(*things) == colour).all(axis=2).sum() >= tag > 500


def test_an_abstention_and_an_id_show():
    box = (300, 200, 400, 300)
    plain, unsure, numbered = (
        drawn(thing_at(box)),
        drawn(thing_at(box, status="abstain")),
        drawn(thing_at(box, number=1)),
    )
    assert plain[250, 300].tolist() != unsure[250, 300].tolist()
    assert numbered.any(axis=2).sum() > plain.any(axis=2).sum()


@pytest.mark.parametrize(
    ("label", "letters"), [("Küche", "Kuche"), ("Кружка", "Kruzhka"), ("厨房", "ChuFang"), ("a\n\0b", "a b")]
)
def test_any_script_is_spelled_in_letters_that_the_font_has(label, letters):
    box = (300, 200, 400, 300)
    assert (drawn(thing_at(box, label)) == drawn(thing_at(box, letters))).all()


@pytest.mark.parametrize(
    ("size", "shown"), [((1, 1), (720, 720)), ((2, 3000), (1, 1280)), ((240, 320), (540, 720))]
)
def test_any_image_is_drawn_at_a_size_that_can_be_read(size, shown):
    assert drawn(thing_at((0, 0, *size[::-1]), "long " * 1000), size=size).shape[:2] == shown
