from array import array

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from smtl_perception import SmtlError
from smtl_perception.datasets.bags.files import ros2_types
from smtl_perception.ros.input.serialised import SerialisedMessage

names = st.text("aé/1", max_size=9)


@given(names, names, st.binary(min_size=1, max_size=20), st.booleans(), st.integers(1, 99))
def test_an_image_is_read_whole_in_either_byte_order_or_refused(frame_id, encoding, pixels, little, lost):
    image = Image(height=3, width=5, encoding=encoding, is_bigendian=1, step=7, data=array("B", pixels))
    image.header.frame_id, image.header.stamp.sec = frame_id, 12
    types, name = ros2_types(), "sensor_msgs/msg/Image"
    stored = types.deserialize_cdr(serialize_message(image), name)
    content = bytes(types.serialize_cdr(stored, name, little_endian=little))
    assert SerialisedMessage.of(content, Image)[2:4] == (12, frame_id)
    read = SerialisedMessage.of(content, Image).deserialise()
    assert np.shares_memory(read.data, np.frombuffer(content, np.uint8)) or not little
    found = {field: getattr(read, field) for field in Image.get_fields_and_field_types()}
    assert Image(**found | {"data": array("B", bytes(found["data"]))}) == image
    with pytest.raises(SmtlError, match="cut off"):
        SerialisedMessage.of(content[:-lost], Image).deserialise()
