"""RVL, the run-length code that compressedDepth offers beside PNG."""

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.errors import SmtlError

_DAMAGED = "The RVL depth is damaged or cut off. Check its publisher."
# A 32-bit number takes 11 nibbles of three bits; a pixel takes six, and at worst one for each count.
_MAX_NIBBLES = 11
_MAX_BYTES_PER_PIXEL = 4


def decode_rvl(stream: bytes, pixels: int) -> Array:
    """Return the uint16 values of a stream that repeats: zeros, non-zeros, and that many deltas."""
    numbers = _numbers(stream[: pixels * _MAX_BYTES_PER_PIXEL + 8])
    # Only the hop from run to run is sequential. A memoryview gives plain ints, quickly.
    counts, starts, at, filled = numbers.data, [], 0, 0
    while filled < pixels and at + 1 < len(counts):
        starts.append(at)
        filled += counts[at] + counts[at + 1]
        at += 2 + counts[at + 1]
    if filled != pixels or at > len(numbers):
        raise SmtlError(_DAMAGED)
    count_at = (np.array(starts)[:, None] + [0, 1]).ravel()
    zigzag = np.delete(numbers[:at], count_at)
    deltas = (zigzag >> 1).astype(np.uint16) ^ -(zigzag.astype(np.uint16) & 1)
    depth = np.zeros(pixels, np.uint16)
    is_reading = np.repeat(np.tile([False, True], len(starts)), numbers[count_at])
    depth[is_reading] = np.cumsum(deltas, dtype=np.uint16)
    return depth


def _numbers(stream: bytes) -> Array:
    """Join nibbles, read from the top of each little-endian word, into numbers."""
    octets = np.frombuffer(stream, "<u4", len(stream) // 4).byteswap().view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    is_last = nibbles < 8
    numbers = nibbles[is_last].astype(np.uint32)
    # Few numbers have a second nibble, so only those are indexed.
    others = np.flatnonzero(~is_last)
    owners = others - np.arange(len(others))
    others, owners = others[owners < len(numbers)], owners[owners < len(numbers)]
    # The last nibble is the most significant, so the others shift in behind it.
    for _ in range(_MAX_NIBBLES):
        if not len(others):
            return numbers
        is_next = np.append(owners[1:] != owners[:-1], True)
        longer = owners[is_next]
        numbers[longer] = numbers[longer] << 3 | nibbles[others[is_next]] & 7
        others, owners = others[~is_next], owners[~is_next]
    raise SmtlError(_DAMAGED)
