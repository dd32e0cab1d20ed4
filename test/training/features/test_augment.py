import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.camera.frame import Frame
from smtl_perception.tasks.augmentation import Augmentation


def centre_of(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


@given(st.integers(0, 999))
def test_colour_depth_and_the_reported_turn_move_together(seed):
    rgb, depth = np.zeros((200, 200, 3), np.uint8), np.ones((200, 200), np.float32)
    rgb[96:104, 66:74, 0] = rgb[96:104, 126:134, 1] = 255
    depth[96:104, 126:134] = 2
    bounds = Augmentation(zoom=(0.8, 1.2), shift=0.05, roll_deg=40, mirror=False, light=0.2)
    copy, turn = bounds(Frame(rgb, depth), (40, 40, 160, 160), np.random.default_rng(seed))
    tail, tip = centre_of(copy.rgb[..., 0] > 100), centre_of(copy.rgb[..., 1] > 100)
    assert np.allclose(tip - tail, (turn @ [60, 0, 0])[:2], atol=1)
    assert np.allclose(centre_of(copy.depth_m == 2), tip, atol=1)
    assert set(np.unique(copy.depth_m)) == {1, 2}
