import cv2
import numpy as np
import pytest

from smtl_perception.camera.bit_depth import BitDepth
from smtl_perception.camera.decoding import decode_colour

SCENE = np.random.default_rng(0).uniform(0, 1, (24, 32, 3))


def sensor(bits, exposure=1.0):
    return (SCENE * exposure * (2**bits - 1)).astype(np.uint16)


def error(pixels, exposure=1.0):
    return np.abs(pixels - SCENE * exposure * 255).max()


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_stream_keeps_its_scale_when_it_turns_dark(rig, bits):
    bit_depth = BitDepth()
    for exposure in (0.9, 0.2, 0.01, 1.0):
        assert error(decode_colour(rig.image(sensor(bits, exposure), "rgb16"), bit_depth), exposure) < 1.1


@pytest.mark.parametrize(
    "pixels", [sensor(12, 0.03) << 4, sensor(12, 0.2) << 4, sensor(10, 0.1) << 6, sensor(8, 0.2) * 257]
)
def test_a_dark_image_that_fills_16_bits_stays_dark(pixels):
    assert np.array_equal(BitDepth().to_uint8(pixels), pixels >> 8)


def test_8_bits_stretched_to_12_are_read_as_12():
    bit_depth = BitDepth()
    for exposure in (0.9, 0.3):
        assert error(bit_depth.to_uint8(sensor(8, exposure) << 4), exposure) < 1.1


def test_given_bits_are_not_second_guessed():
    assert error(BitDepth(16).to_uint8(sensor(16, 0.01)), 0.01) < 1.1
    assert BitDepth(10).to_uint8(np.uint16([[512, 5000]])).tolist() == [[128, 255]]


def test_alpha_and_png_do_not_hide_the_bits(rig):
    with_alpha = np.dstack([sensor(10), np.full((24, 32), 65535, np.uint16)])
    assert error(decode_colour(rig.image(with_alpha, "rgba16"))) < 1.1
    message = rig.image(cv2.imencode(".png", sensor(10)[..., ::-1])[1][:, None], "")
    message.format = "bgr16; png compressed bgr16"
    assert error(decode_colour(message)) < 1.1
