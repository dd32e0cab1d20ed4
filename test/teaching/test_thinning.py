import numpy as np
import pytest

from smtl_perception.camera.frame import Frame
from smtl_perception.teaching.showing import Thinner

WALL = np.repeat((128 + 100 * np.sin(np.arange(2000) / 40)).astype(np.uint8)[None, :, None], 3, axis=2)


def kept(step_px, stamps):
    thinner, rng = Thinner(), np.random.default_rng(0)
    views = (
        WALL[:, index * step_px :][:, :96] + rng.integers(5, size=(48, 96, 3)) for index in range(len(stamps))
    )
    frames = (Frame(view.astype(np.uint8), stamp=stamp) for view, stamp in zip(views, stamps, strict=True))
    return sum(thinner.keeps(frame, (0, 0, 96, 48)) for frame in frames)


def test_a_30_hz_camera_gives_five_frames_a_second_when_it_moves_and_a_few_when_still():
    assert kept(2, np.arange(300) / 30) == 50
    assert kept(0, np.arange(300) / 30) == 12


@pytest.mark.parametrize("stamps", [[None] * 10, [0.0] * 10, -np.arange(10.0), np.arange(10) / 30])
def test_other_views_are_kept_and_copies_are_not_whatever_the_stamps(stamps):
    assert kept(80, stamps) == 10
    assert kept(0, stamps) == 1
