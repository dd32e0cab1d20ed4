import math
from importlib.util import find_spec

import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header

from smtl_perception import msg
from smtl_perception.ros.output.conversion import from_message, to_message
from smtl_perception.tasks.answers import Guess, LabelAnswer, ObjectAnswer, ObjectsAnswer

CUP = ObjectAnswer((1, 2, 3, 4), "abstain", "cup", 0.4, None)
DUCK = ObjectAnswer(
    (0, 0, 9, 9), "known", "duck", 0.98, (0.1, 0.0, 0.8), (0, 0, 0, 1), 0.7, 0, (0.1, 0.2, 0.3)
)


@pytest.mark.parametrize(
    "answer",
    [
        LabelAnswer("scene", "known", "Küche", 0.93, {"Küche": 0.93, "hall": 0.07}),
        LabelAnswer("place", "unknown", "Unknown", 0.6, {"hall": 0.4}, Guess("abstain", "hall", 0.3)),
        LabelAnswer("place", "no_data", "", 0.0, {}, Guess("no_data")),
        ObjectsAnswer("objects", "no_data", []),
        ObjectsAnswer("rotation", "known", [CUP, DUCK], "depth"),
    ],
)
def test_answers_survive_the_wire(answer):
    message = to_message(answer, Header(frame_id="eye"))
    assert from_message(deserialize_message(serialize_message(message), type(message))) == answer


def test_what_is_absent_cannot_be_taken_for_zero():
    (cup,) = to_message(ObjectsAnswer("objects", "known", [CUP]), Header()).objects
    assert not cup.has_position
    assert not cup.has_rotation
    assert (cup.has_size, cup.id) == (False, -1)
    assert all(map(math.isnan, [*cup.position_m, *cup.size_m, *cup.quaternion_xyzw, cup.rotation_confidence]))


@pytest.mark.parametrize("message_type", [msg.Guess, msg.Label, msg.Object, msg.Objects])
def test_statuses_have_the_same_numbers_everywhere(message_type):
    assert [getattr(message_type, name) for name in ("NO_DATA", "KNOWN", "UNKNOWN", "ABSTAIN")] == [
        0,
        1,
        2,
        3,
    ]
