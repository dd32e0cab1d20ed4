"""The real tf2, fed through DDS."""

import numpy as np
import pytest

pytest.importorskip("tf2_ros")

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from smtl_perception.ros.input import tf_listener


def links(stamp_s, *rows):
    message = TFMessage()
    for parent, child, x_m in rows:
        link = TransformStamped(child_frame_id=child)
        link.header.frame_id, link.header.stamp.sec, link.transform.translation.x = parent, stamp_s, x_m
        message.transforms.append(link)
    return message


@pytest.fixture
def listener(peer):
    static = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    peer.node.create_publisher(TFMessage, "/tf_static", static).publish(links(0, ("/hand", "lens", 0.5)))
    listener = tf_listener.TfListener(peer.node)
    listener.update(has_camera=True)
    yield listener
    listener.close()


def test_moving_links_are_interpolated_and_start_again_with_the_clock(peer, listener):
    moving = peer.node.create_publisher(TFMessage, "/tf", 10)
    peer.until(moving.get_subscription_count)

    def x_m(stamp_s):
        matrix = listener.lookup("floor", "/lens", stamp_s)
        return None if matrix is None else round(matrix[0, 3], 6)

    def send(stamp_s, arm_m):
        moving.publish(links(stamp_s, ("floor", "arm", arm_m), ("arm", "hand", 1.0), ("lens", "cup", 9.0)))

    moving.publish(b"\0\1\0\0\xff\xff\xff\x7flens\0\0\0\0")
    peer.until(lambda: x_m(100), lambda: send(100, 0.0))
    peer.until(lambda: x_m(101), lambda: send(101, 2.0))
    assert [x_m(100.5), x_m(101.2), x_m(102), x_m(0)] == [2.5, 3.5, None, None]
    assert listener.lookup("floor", "nowhere", 101) is None
    assert listener.lookup("floor", "", 101) is None
    assert peer.until(lambda: x_m(5), lambda: send(5, 4.0)) == 5.5


def test_tf_is_heard_only_while_a_camera_needs_it(peer, listener, monkeypatch):
    monkeypatch.setattr(tf_listener, "_STATIC_FOR_S", 0.1)

    def is_heard(has_camera=True):
        listener.update(has_camera=has_camera)
        return "/tf" in {subscription.topic_name for subscription in peer.node.subscriptions}

    assert [is_heard(has_camera=False), is_heard()] == [False, True]
    peer.until(lambda: not is_heard(), lambda: listener.lookup("hand", "lens", 7))
    np.testing.assert_allclose(listener.lookup("lens", "hand", 7)[:3, 3], [-0.5, 0, 0])
    assert listener.lookup("floor", "lens", 7) is None
    assert is_heard()
