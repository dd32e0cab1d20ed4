import struct

import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.sample import Sample

NOISE = np.random.default_rng(0).integers(255, size=(64, 64, 3), dtype=np.uint8)


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        (tmp_path / "写真.JPG").write_bytes(content)
        return Sample(tmp_path / "写真.JPG", "cup").load().rgb

    return write_and_load


@pytest.mark.parametrize(
    ("pixels", "rgb"),
    [
        (np.full((4, 4), 90, np.uint8), [90, 90, 90]),
        (np.full((4, 4, 4), (10, 20, 30, 255), np.uint8), [30, 20, 10]),
        (np.full((4, 4, 3), (10, 20, 30), np.uint16) * 257, [30, 20, 10]),
        (np.full((4, 4, 4), (10, 20, 30, 255), np.uint16) * 257, [30, 20, 10]),
    ],
)
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_grey_alpha_and_16_bits_become_rgb(load, suffix, pixels, rgb):
    assert load(encoded(suffix, pixels))[0, 0].tolist() == rgb


def test_a_phone_photo_is_turned_upright(load):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :16] = 255
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, 6, 0, 0)
    jpeg = encoded(".jpg", pixels)
    upright = load(jpeg[:2] + struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif + jpeg[2:])
    assert np.array_equal(upright > 127, np.rot90(pixels, -1) > 127)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".ppm", ".tif", ".webp"])
@pytest.mark.parametrize("share", [0, 0.6, 0.98])
def test_a_cut_off_image_is_named(load, suffix, share):
    content = encoded(suffix, NOISE)
    with pytest.raises(SmtlError, match=r"写真\.JPG: the image is damaged"):
        load(content[: int(share * len(content))])


def test_heic_is_named_whatever_its_suffix(load):
    with pytest.raises(SmtlError, match="HEIC"):
        load(b"\0\0\0\x18ftypheic" + bytes(20))


def test_a_huge_image_is_refused_by_its_header(load):
    png = encoded(".png", NOISE)
    with pytest.raises(SmtlError, match="20000x30000; the limit is 64 megapixels"):
        load(png[:16] + struct.pack(">II", 20000, 30000) + png[24:])
