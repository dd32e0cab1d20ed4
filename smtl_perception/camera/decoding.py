"""Image messages to arrays. They are read by attribute, so rclpy's and rosbags' both work."""

import struct
from typing import Any, NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.bit_depth import BitDepth
from smtl_perception.camera.frame import MAX_PIXELS
from smtl_perception.camera.rvl import decode_rvl
from smtl_perception.errors import SmtlError


class _PixelFormat(NamedTuple):
    """How an encoding stores pixels, and the OpenCV conversion that makes them RGB."""

    dtype: str
    channels: int
    to_rgb: int | None = None
    # Columns and rows that share their colour information, and so must come whole.
    block: tuple[int, int] = (1, 1)
    rows_per_line: float = 1.0


# OpenCV names a Bayer pattern from its second row and column.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_ANY_BITS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
COLOUR_ENCODINGS = {
    **{
        f"{name}{bits}": _PixelFormat(f"u{bits // 8}", channels, code)
        for name, (channels, code) in _ANY_BITS.items()
        for bits in (8, 16)
    },
    "8UC1": _PixelFormat("u1", 1, cv2.COLOR_GRAY2RGB),
    "8UC3": _PixelFormat("u1", 3, cv2.COLOR_BGR2RGB),
    "8UC4": _PixelFormat("u1", 4, cv2.COLOR_BGRA2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), _PixelFormat("u1", 2, cv2.COLOR_YUV2RGB_UYVY, (2, 1))),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _PixelFormat("u1", 2, cv2.COLOR_YUV2RGB_YUY2, (2, 1))),
    "nv12": _PixelFormat("u1", 1, cv2.COLOR_YUV2RGB_NV12, (2, 2), 1.5),
    "nv21": _PixelFormat("u1", 1, cv2.COLOR_YUV2RGB_NV21, (2, 2), 1.5),
}
DEPTH_ENCODINGS = {
    "16UC1": _PixelFormat("u2", 1),
    "mono16": _PixelFormat("u2", 1),
    "32FC1": _PixelFormat("f4", 1),
}

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
JPEG_SIGNATURE = b"\xff\xd8"
_JPEG_END = b"\xff\xd9"
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# compressedDepth starts with a zero, then A and B of metres = A / (value - B).
DEPTH_PREFIX = struct.Struct("<iff")


def decode_colour(message: Any, bit_depth: BitDepth | None = None) -> Array:
    """Return an Image or CompressedImage as HxWx3 uint8 RGB. A stream's images share one `bit_depth`."""
    if hasattr(message, "format"):
        pixels, to_rgb = _compressed_colour(message.format, bytes(message.data))
    else:
        pixels, layout = _raw(message, COLOUR_ENCODINGS, "colour")
        to_rgb = layout.to_rgb
    if pixels.dtype != np.uint8:
        # OpenCV's conversions that drop alpha also take pixels that have none.
        pixels = (bit_depth or BitDepth()).to_uint8(np.atleast_3d(pixels)[..., :3])
    return np.ascontiguousarray(pixels) if to_rgb is None else cv2.cvtColor(pixels, to_rgb)


def decode_depth(message: Any) -> Array:
    """Return an Image or CompressedImage as HxW uint16 millimetres or float32 metres."""
    if not hasattr(message, "format"):
        return _raw(message, DEPTH_ENCODINGS, "depth")[0][..., 0]
    if "compressedDepth" in message.format:
        return _compressed_depth(message.format, bytes(message.data))
    return _depth_png(bytes(message.data))


def is_depth(message: Any) -> bool:
    """Whether an image's encoding is one that depth is sent in."""
    if hasattr(message, "format"):
        return "compressedDepth" in message.format or _source_encoding(message.format) in DEPTH_ENCODINGS
    return message.encoding in DEPTH_ENCODINGS


def _raw(message: Any, table: dict[str, _PixelFormat], stream: str) -> tuple[Array, _PixelFormat]:
    encoding, width, height, step = message.encoding, message.width, message.height, message.step
    if (layout := table.get(encoding)) is None:
        raise SmtlError(f"{encoding!r} is not a {stream} encoding. Send one of: {', '.join(table)}.")
    _check_size(width, height)
    if width % layout.block[0] or height % layout.block[1]:
        raise SmtlError(f"A {encoding} image cannot be {width}x{height}. Send an even size.")
    dtype = np.dtype((">" if message.is_bigendian else "<") + layout.dtype)
    rows, row_bytes = int(height * layout.rows_per_line), width * layout.channels * dtype.itemsize
    if step < row_bytes or len(message.data) < rows * step:
        raise SmtlError(
            f"A {width}x{height} {encoding} image needs {rows} rows of at least {row_bytes} bytes, but this "
            f"one has step {step} and {len(message.data)} bytes. Check its publisher."
        )
    padded = np.frombuffer(message.data, np.uint8, rows * step).reshape(rows, step)
    pixels = np.require(padded[:, :row_bytes].view(dtype), dtype.newbyteorder("="), ["C", "A"])
    return pixels.reshape(rows, width, layout.channels), layout


def _compressed_colour(image_format: str, payload: bytes) -> tuple[Array, int | None]:
    if "compressedDepth" in image_format:
        raise SmtlError("This is depth, not colour. Check which topic is which.")
    source = _source_encoding(image_format)
    stored = image_format.partition("compressed")[2].strip()
    if source.startswith("bayer_") and source in COLOUR_ENCODINGS and not stored.startswith(("bgr", "rgb")):
        return _unpack(payload, cv2.IMREAD_ANYDEPTH), _BAYER[source[6:10]]
    pixels = _unpack(payload, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return pixels, None if stored.startswith("rgb") else cv2.COLOR_BGR2RGB


def _compressed_depth(image_format: str, content: bytes) -> Array:
    source, payload = _source_encoding(image_format), content[DEPTH_PREFIX.size :]
    if source not in DEPTH_ENCODINGS:
        raise SmtlError(f"{source!r} is not a depth encoding. Send one of: {', '.join(DEPTH_ENCODINGS)}.")
    if len(payload) < 8:
        raise SmtlError("The compressed depth is empty or cut off. Check its publisher.")
    if image_format.rstrip().endswith("rvl"):
        width, height = struct.unpack_from("<II", payload)
        _check_size(width, height)
        values = decode_rvl(payload[8:], width * height).reshape(height, width)
    else:
        values = _depth_png(payload)
    if source != "32FC1":
        return values
    _, scale, offset = DEPTH_PREFIX.unpack_from(content)
    with np.errstate(all="ignore"):
        return np.where(values > 0, np.float32(scale) / (values - np.float32(offset)), np.float32(0))


def _depth_png(payload: bytes) -> Array:
    if payload.startswith(JPEG_SIGNATURE):
        raise SmtlError("Depth is sent as JPEG, which destroys distances. Use the compressedDepth transport.")
    values = _unpack(payload, cv2.IMREAD_UNCHANGED)
    if values.dtype != np.uint16 or values.ndim != 2:
        raise SmtlError("Depth is not a 16-bit, one-channel PNG. Use the compressedDepth transport.")
    return values


def _unpack(payload: bytes, flags: int) -> Array:
    _check_size(*declared_size(payload))
    try:
        pixels = cv2.imdecode(np.frombuffer(payload, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise SmtlError("The compressed image is damaged. Check its publisher.")
    return pixels


def declared_size(payload: bytes) -> tuple[int, int]:
    """Read width and height from a header, since OpenCV would take the memory first."""
    if payload.startswith(PNG_SIGNATURE) and payload[8:16] == b"\0\0\0\x0dIHDR" and _has_every_chunk(payload):
        width, height = struct.unpack_from(">II", payload, 16)
        return width, height
    at = len(JPEG_SIGNATURE)
    while payload.startswith(JPEG_SIGNATURE) and 0 <= (at := payload.find(0xFF, at)) <= len(payload) - 9:
        marker, length, _, height, width = struct.unpack_from(">BHBHH", payload, at + 1)
        if marker in _JPEG_FRAME_MARKERS:
            # OpenCV would fill in the rest of a cut-off JPEG with grey.
            if payload.rfind(_JPEG_END) < at:
                break
            return width, height
        has_no_length = marker in (0x00, 0x01, 0xFF) or 0xD0 <= marker <= 0xD9
        at += 1 if has_no_length else 2 + length
    raise SmtlError("The compressed image is not a whole JPEG or PNG. Check its publisher.")


def _has_every_chunk(png: bytes) -> bool:
    """Whether the chunks' lengths lead to the end. OpenCV 4.11 allocates whatever a chunk declares."""
    at = len(PNG_SIGNATURE)
    while at + 12 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, at)
        if kind == b"IEND":
            return bool(length == 0)
        at += 12 + length
    return False


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise SmtlError(f"The image is {width}x{height}. Send at least a pixel and at most 64 megapixels.")


def _source_encoding(image_format: str) -> str:
    return image_format.partition(";")[0].strip()
