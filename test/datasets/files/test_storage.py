import struct
import tracemalloc

import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.files.storage import ImageFiles
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sources import read_source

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
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("share", [0, 0.6, 0.98])
def test_a_cut_off_image_is_named(load, suffix, share):
    content = encoded(suffix, NOISE)
    with pytest.raises(SmtlError, match=r"写真\.JPG: the image is damaged"):
        load(content[: int(share * len(content))])


def test_heic_is_named_whatever_its_suffix(load):
    with pytest.raises(SmtlError, match="HEIC"):
        load(b"\0\0\0\x18ftypheic" + bytes(20))


def tiff(tags, order="<"):
    entries = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    return (
        (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags)) + entries + bytes(4)
    )


def resized(suffix, marker, offset, size):
    content = encoded(suffix, NOISE)
    at = content.index(marker) + offset
    return content[:at] + size + content[at + len(size) :]


HUGE = {
    "png": resized(".png", b"IHDR", 4, struct.pack(">II", 9000, 8000)),
    "jpeg": resized(".jpg", b"\xff\xc0", 5, struct.pack(">HH", 8000, 9000)),
    "bmp": resized(".bmp", b"BM", 18, struct.pack("<ii", 9000, -8000)),
    "webp": resized(".webp", b"VP8L", 9, struct.pack("<I", 8999 | 7999 << 14)),
    "ppm": b"P6\n# A comment\n9000 8000\n255\n",
    "tiff": tiff({256: 9000, 257: 8000}),
    "big-endian tiff": tiff({256: 9000, 257: 8000}, ">"),
    "tiles": tiff({256: 16, 257: 16, 322: 9000, 323: 8000}),
    "bigtiff": b"II" + struct.pack("<HHHQQHHQQHHQQQ", 43, 8, 0, 16, 2, 256, 4, 1, 9000, 257, 4, 1, 8000, 0),
}


@pytest.mark.parametrize("name", HUGE)
def test_a_huge_image_is_refused_by_its_header(load, name):
    # None of these holds its pixels, so a decoder could only call it damaged.
    with pytest.raises(SmtlError, match="9000x8000; the limit is 64 megapixels"):
        load(HUGE[name])


def test_a_tiff_of_huge_pixels_is_refused_by_its_header(load):
    with pytest.raises(SmtlError, match="a pixel has 256 bits"):
        load(tiff({256: 8000, 257: 8000, 258: 64, 277: 4}))


@pytest.mark.parametrize("suffix", [".bmp", ".ppm", ".tif", ".webp"])
def test_every_format_gives_its_pixels(load, suffix):
    assert np.array_equal(load(encoded(suffix, NOISE)), NOISE[..., ::-1])


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(".png", NOISE[:4, :6]))
    return tmp_path / "a.png"


@pytest.mark.parametrize(
    ("dtype", "per_m"), [("u2", 1000), (">u2", 1000), ("i8", 1000), ("f2", 1), (">f8", 1)]
)
@pytest.mark.parametrize("shape", [(4, 6), (4, 6, 1), (1, 4, 6)])
def test_npy_depth_beside_an_image_is_read(photo, dtype, per_m, shape):
    depth_m = np.arange(24).reshape(4, 6) / 8
    np.save(photo.with_name("a_depth.npy"), np.asfortranarray((depth_m * per_m).astype(dtype).reshape(shape)))
    for source in photo, photo.parent:
        assert np.allclose(next(read_source(source)).frame.depth_m, depth_m)


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.full((4, 6), 800.0), "read as metres, but its median is 800"),
        (np.full((4, 6), 80, np.uint8), "uint8"),
        (np.ones((4, 6, 3)), "Give HxW numbers"),
        (np.ones((4, 6), bool), "Give HxW numbers"),
        (np.full((4, 6), None), "cannot read an array"),
    ],
)
def test_npy_that_is_not_clearly_depth_is_refused(photo, depth, cause):
    np.save(photo.with_name("a_depth.npy"), depth)
    with pytest.raises(SmtlError, match=f"a_depth.npy: .*{cause}"):
        next(read_source(photo))


def test_a_huge_npy_is_refused_before_it_is_read(photo):
    np.lib.format.open_memmap(photo.with_name("a_depth.npy"), "w+", np.uint16, (8000, 9000))
    tracemalloc.start()
    try:
        with pytest.raises(SmtlError, match="9000x8000; the limit"):
            next(read_source(photo))
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", [".exr", ".npz", ".npy"])
def test_unreadable_depth_is_named_unless_a_converted_copy_is_beside_it(photo, suffix):
    photo.with_name(f"a_depth{suffix}").touch()
    for source in photo, photo.parent:
        with pytest.raises(SmtlError, match=f"a_depth{suffix}: .*cannot"):
            next(read_source(source))
    photo.with_name("a_depth.png").write_bytes(encoded(".png", np.full((4, 6), 500, np.uint16)))
    assert next(read_source(photo.parent)).frame.depth_m[0, 0] == pytest.approx(0.5)


@pytest.mark.parametrize(("value", "unit_mm"), [(0.5, None), (500, 1.0), (5000, 0.1)])
def test_float_depth_is_in_the_layouts_unit_or_else_in_metres(tmp_path, value, unit_mm):
    (tmp_path / "depth.tif").write_bytes(encoded(".tif", np.full((4, 6), value, np.float64)))
    assert ImageFiles(unit_mm).depth(tmp_path / "depth.tif")[0, 0] == pytest.approx(0.5)


@pytest.mark.parametrize("maxval", [63, 255, 1023, 4095, 65535])
@pytest.mark.parametrize("magic", ["P3", "P6"])
def test_a_ppm_is_scaled_by_its_maxval(load, magic, maxval):
    values = np.array([maxval // 3, maxval // 6, 0], ">u2" if maxval > 255 else "u1")
    pixels = values.tobytes() if magic == "P6" else " ".join(map(str, values)).encode() + b"\n"
    rgb = load(f"{magic}\n# A comment\n1 1\n{maxval}\n".encode() + pixels)
    assert rgb[0, 0].tolist() == pytest.approx([85, 42, 0], abs=2)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_colour_that_uses_few_of_its_16_bits_keeps_its_brightness(load, suffix, bits):
    assert np.array_equal(load(encoded(suffix, NOISE.astype(np.uint16) << bits - 8)), NOISE[..., ::-1])


def test_a_dark_or_grey_image_is_read_by_the_given_bits(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(".png", np.full((4, 6), 800, np.uint16)))
    assert ImageFiles(colour_bits=12).colour(tmp_path / "a.png")[0, 0].tolist() == [50] * 3
    with pytest.raises(SmtlError, match="--colour-bits"):
        ImageFiles().colour(tmp_path / "a.png")


def grey_tiff(bits, pixels, **more):
    tags = {256: 2, 257: 1, 258: bits, 259: 1, 262: 1, 273: 0, 277: 1, 278: 1, 279: len(pixels)}
    tags |= {281: more["largest"]} if more else {}
    return tiff(tags | {273: len(tiff(tags))}) + pixels


def test_a_tiffs_stated_bits_are_read(tmp_path):
    (tmp_path / "packed.tif").write_bytes(grey_tiff(12, bytes.fromhex("320320")))
    (tmp_path / "stated.tif").write_bytes(grey_tiff(16, struct.pack("<HH", 800, 800), largest=4095))
    for file in tmp_path.iterdir():
        assert ImageFiles().depth(file).tolist() == [[800, 800]]
        assert ImageFiles(colour_bits=16).colour(file)[0, 0].tolist() == [50] * 3
