import numpy as np
import pytest

from smtl_perception.camera.blank import is_blank


def sensed(light, noise):
    return np.clip(light + np.random.default_rng(0).normal(0, noise, light.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("size", [(480, 640), (180, 320)])
@pytest.mark.parametrize(("level", "noise"), [(0, 0), (255, 0), (128, 0), (12, 10), (250, 4)])
def test_black_white_and_noise_are_blank(size, level, noise):
    assert is_blank(sensed(np.full((*size, 3), level), noise))


def test_light_through_a_finger_is_blank():
    y, x = np.mgrid[:480, :640]
    glow = np.exp(-((x - 450) ** 2 + (y - 150) ** 2) / (2 * 220**2))
    assert is_blank(sensed(glow[..., None] * [170, 40, 25], 5))


@pytest.mark.parametrize("gain", [1, 0.2])
def test_a_room_is_not_blank_even_in_dim_light(table_view, gain):
    assert not is_blank(sensed(table_view[0].rgb * gain, 3))
