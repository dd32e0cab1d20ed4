import contextlib
import struct
import tracemalloc
from array import array
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from smtl_perception.camera.bit_depth import BitDepth
from smtl_perception.camera.decoding import COLOUR_ENCODINGS, DEPTH_ENCODINGS, decode_colour, decode_depth
from smtl_perception.datasets.bags.files import open_bag
from smtl_perception.errors import SmtlError

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
depth_maps = arrays(np.uint16, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 65535))
ORANGE = np.full((8, 12, 3), (200, 120, 40), np.uint8)


def raw(pixels, encoding, *, padding=0, big_endian=False, **changes):
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(stored.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=99)
    size = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1]}
    fields = {"encoding": encoding, "is_bigendian": big_endian, "data": array("B", rows.tobytes())}
    return SimpleNamespace(**size | fields | changes)


def compressed(content, image_format):
    return SimpleNamespace(format=image_format, data=np.frombuffer(content, np.uint8))


def packed(pixels, suffix=".png"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def rvl(depth):
    """The format's definition, one pixel at a time."""
    numbers, values, previous = [], depth.astype(np.int16).ravel().tolist(), 0
    while values:
        zeros = next((at for at, value in enumerate(values) if value), len(values))
        values = values[zeros:]
        readings = [*values, 0].index(0)
        numbers += [zeros, readings]
        for value in values[:readings]:
            delta, previous = value - previous, value
            numbers.append(2 * delta if delta >= 0 else -2 * delta - 1)
        values = values[readings:]
    digits = ""
    for number in numbers:
        groups = [int(digit) for digit in reversed(f"{number:o}")]
        digits += "".join(f"{group + 8:x}" for group in groups[:-1]) + str(groups[-1])
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", *depth.shape[::-1], *words)


def mosaic(rgb, pattern):
    channel = np.array(["rgb".index(letter) for letter in pattern]).reshape(2, 2)
    channels = np.tile(channel, (rgb.shape[0] // 2, rgb.shape[1] // 2))
    return np.take_along_axis(rgb, channels[..., None], 2)[..., 0]


@quick
@given(
    rgb=arrays(np.uint8, st.tuples(st.integers(1, 5), st.integers(1, 5), st.just(3))),
    order=st.sampled_from(["rgb", "bgr", "rgba", "bgra"]),
    bits=st.sampled_from([8, 16]),
    padding=st.integers(0, 5),
    big_endian=st.booleans(),
)
def test_colour_is_the_same_however_it_is_stored(rgb, order, bits, padding, big_endian):
    pixels = np.dstack([rgb, rgb[..., 0]])[..., ["rgba".index(letter) for letter in order]]
    if bits == 16:
        pixels = pixels.astype(np.uint16) * 256 + 77
    decoded = decode_colour(
        raw(pixels, f"{order}{bits}", padding=padding, big_endian=big_endian), BitDepth(16)
    )
    assert decoded.dtype == np.uint8
    assert np.array_equal(decoded, rgb)


@quick
@given(
    depth=depth_maps,
    encoding=st.sampled_from([*DEPTH_ENCODINGS]),
    padding=st.integers(0, 5),
    big=st.booleans(),
)
def test_raw_depth_keeps_its_values_and_type(depth, encoding, padding, big):
    depth = depth.astype(np.float32) / 1000 if encoding == "32FC1" else depth
    decoded = decode_depth(raw(depth, encoding, padding=padding, big_endian=big))
    assert decoded.dtype == depth.dtype
    assert np.array_equal(decoded, depth)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_are_read_as_ros_names_them(pattern):
    pixels = mosaic(ORANGE, pattern)
    assert np.array_equal(decode_colour(raw(pixels, f"bayer_{pattern}8")), ORANGE)
    assert np.array_equal(decode_colour(raw(pixels * np.uint16(257), f"bayer_{pattern}16")), ORANGE)
    assert np.array_equal(
        decode_colour(compressed(packed(pixels), f"bayer_{pattern}8; png compressed ")), ORANGE
    )


@pytest.mark.parametrize(
    ("encoding", "order"),
    [
        ("yuv422", "uyvy"),
        ("uyvy", "uyvy"),
        ("yuv422_yuy2", "yuyv"),
        ("yuyv", "yuyv"),
        ("nv12", "uv"),
        ("nv21", "vu"),
    ],
)
def test_yuv(encoding, order):
    orange = {"y": 132, "u": 81, "v": 169}
    unit = np.array([orange[letter] for letter in order], np.uint8)
    if len(order) == 4:
        pixels = np.tile(unit, (8, 6)).reshape(8, 12, 2)
    else:
        pixels = np.vstack([np.full((8, 12), orange["y"], np.uint8), np.tile(unit, (4, 6))])
    assert np.abs(decode_colour(raw(pixels, encoding, padding=4, height=8)) - ORANGE.astype(int)).max() <= 2


@pytest.mark.parametrize(
    ("image_format", "stored"),
    [
        ("rgb8; png compressed bgr8", ORANGE[..., ::-1]),
        ("bgr8; png compressed rgb8", ORANGE),
        ("bgr8; png compressed ", ORANGE[..., ::-1]),
        ("png", ORANGE[..., ::-1]),
        ("", ORANGE[..., ::-1]),
    ],
)
def test_the_stored_order_decides(image_format, stored):
    assert np.array_equal(decode_colour(compressed(packed(stored), image_format)), ORANGE)


def test_grey_becomes_three_channels():
    grey = ORANGE[..., 0]
    for message in raw(grey, "mono8"), compressed(packed(grey, ".jpg"), "mono8; jpeg compressed "):
        assert np.array_equal(decode_colour(message), np.dstack([grey] * 3))


@quick
@given(depth=depth_maps, holes=st.integers(1, 4), codec=st.sampled_from(["", " png", " rvl"]))
def test_compressed_depth_is_lossless(depth, holes, codec):
    depth = np.where(depth % holes, 0, depth)
    payload = rvl(depth) if "rvl" in codec else packed(depth)
    assert np.array_equal(
        decode_depth(compressed(b"\xff" * 12 + payload, f"16UC1; compressedDepth{codec}")), depth
    )


@pytest.mark.parametrize(("codec", "encode"), [("png", packed), ("rvl", rvl)])
def test_compressed_float_depth_is_inverse(codec, encode):
    content = struct.pack("<iff", 0, 10100, -1009) + encode(np.array([[0, 9091, 4041]], np.uint16))
    decoded = decode_depth(compressed(content, f"32FC1; compressedDepth {codec}"))
    assert decoded.dtype == np.float32
    assert np.allclose(decoded, [[0, 1, 2]])


@pytest.mark.parametrize(
    ("decode", "message", "reason"),
    [
        (decode_colour, raw(ORANGE, "hsv8"), "not a colour encoding"),
        (decode_depth, raw(ORANGE, "rgb8"), "not a depth encoding"),
        (decode_colour, raw(ORANGE, "rgb8", height=9), "needs 9 rows"),
        (decode_colour, raw(ORANGE, "rgb8", step=35), "step 35"),
        (decode_colour, raw(ORANGE, "rgb8", width=0), "0x8"),
        (decode_colour, raw(ORANGE[:, :3, :2], "yuyv"), "even size"),
        (decode_colour, compressed(b"", "jpeg"), "not a whole"),
        (decode_colour, compressed(packed(ORANGE, ".jpg")[:-5], "jpeg"), "not a whole"),
        (decode_colour, compressed(packed(ORANGE)[:50], "png"), "not a whole"),
        (decode_colour, compressed(packed(ORANGE).replace(b"IDAT", b"IDAX"), "png"), "damaged"),
        (decode_colour, compressed(b"", "16UC1; compressedDepth"), "depth, not colour"),
        (
            decode_depth,
            compressed(packed(ORANGE, ".jpg"), "16UC1; jpeg compressed "),
            "JPEG.*compressedDepth",
        ),
        (decode_depth, compressed(packed(ORANGE), "png"), "16-bit"),
        (decode_depth, compressed(b"", "16UC1; compressedDepth"), "cut off"),
        (
            decode_depth,
            compressed(bytes(12) + rvl(ORANGE[..., 0])[:-4], "16UC1; compressedDepth rvl"),
            "cut off",
        ),
    ],
)
def test_bad_images_are_refused_with_a_reason(decode, message, reason):
    with pytest.raises(SmtlError, match=reason):
        decode(message)


@pytest.mark.parametrize("suffix", [".tif", ".webp", ".bmp"])
def test_a_format_whose_size_is_not_checked_is_never_decoded(suffix):
    for decode in decode_colour, decode_depth:
        with pytest.raises(SmtlError, match="not a whole JPEG or PNG"):
            decode(compressed(packed(ORANGE, suffix), "png"))


def test_a_huge_declared_size_is_refused_before_memory_is_taken():
    png, jpeg = bytearray(packed(ORANGE)), bytearray(packed(ORANGE, ".jpg"))
    struct.pack_into(">II", png, 16, 9000, 9000)
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 9000, 9000)
    cases = [
        (decode_colour, raw(ORANGE, "rgb8", width=9000, height=9000)),
        (decode_colour, compressed(png, "png")),
        (decode_colour, compressed(jpeg, "jpeg")),
        (decode_depth, compressed(bytes(12) + png, "16UC1; compressedDepth")),
        (decode_depth, compressed(struct.pack("<12xIII", 9000, 9000, 0), "16UC1; compressedDepth rvl")),
    ]
    tracemalloc.start()
    try:
        for decode, message in cases:
            with pytest.raises(SmtlError, match="64 megapixels"):
                decode(message)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@quick
@given(
    encoding=st.sampled_from([*COLOUR_ENCODINGS, *DEPTH_ENCODINGS]),
    width=st.integers(0, 6),
    height=st.integers(0, 6),
    step=st.integers(0, 50),
)
def test_any_raw_header_gives_an_image_or_a_reason(encoding, width, height, step):
    message = raw(ORANGE, encoding, width=width, height=height, step=step)
    with contextlib.suppress(SmtlError):
        assert decode_colour(message).shape == (height, width, 3)
    with contextlib.suppress(SmtlError):
        assert decode_depth(message).shape == (height, width)


@pytest.mark.parametrize(
    ("decode", "content", "image_format"),
    [
        (decode_colour, packed(ORANGE, ".jpg"), "jpeg"),
        (decode_colour, packed(ORANGE), "png"),
        (decode_depth, bytes(12) + rvl(np.arange(96).reshape(8, 12) % 7 * 900), "32FC1; compressedDepth rvl"),
    ],
    ids=["jpeg", "png", "rvl"],
)
@quick
@given(damage=st.data())
def test_any_damage_gives_an_image_or_a_reason(decode, content, image_format, damage):
    at, patch = damage.draw(st.integers(0, len(content))), damage.draw(st.binary(max_size=6))
    with contextlib.suppress(SmtlError):
        assert decode(compressed(content[:at] + patch + content[at + 3 :], image_format)).size


def test_a_real_robots_compressed_images_match_its_raw_ones(real_data):
    def first(name, topic):
        with open_bag(real_data / f"rosbags/spot/{name}.bag") as bag:
            return bag.first(topic if name == "raw" else f"{topic}/{name}")

    for camera in "hand_color", "hand_mono", "frontleft":
        exact, lossy = (
            decode_colour(first(name, f"/spot/camera/{camera}/image")) for name in ("raw", "compressed")
        )
        assert np.abs(exact.astype(int) - lossy).mean() < 7
    exact, *others = (
        decode_depth(first(name, "/spot/depth/frontleft/image"))
        for name in ("raw", "compressed", "compressedDepth")
    )
    assert exact.any()
    assert all(np.array_equal(exact, other) for other in others)


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "8UC3"])
def test_what_cv_bridge_publishes_is_read(encoding):
    bridge = pytest.importorskip("cv_bridge", exc_type=ImportError).CvBridge()
    pixels = ORANGE if encoding == "rgb8" else np.ascontiguousarray(ORANGE[..., ::-1])
    assert np.array_equal(decode_colour(bridge.cv2_to_imgmsg(pixels, encoding)), ORANGE)
    depth = np.arange(12, dtype=np.uint16).reshape(3, 4) * 1000
    assert np.array_equal(decode_depth(bridge.cv2_to_imgmsg(depth)), depth)
