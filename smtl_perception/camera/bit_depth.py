"""Colour of 10, 12 or 14 bits in a 16-bit encoding, which does not say how many it uses."""

import numpy as np

from smtl_perception.arrays import Array

_SENSOR_BITS = (10, 12, 14, 16)
_SAMPLES = 4096


class BitDepth:
    """Scales one stream to 8 bits, by the given number of bits or by the fewest that hold all it has sent.

    That number only grows, so brightness does not flicker, and a stream that turns dark stays dark.
    """

    def __init__(self, bits: int = 0) -> None:
        self.bits, self._is_given = bits or _SENSOR_BITS[0], bool(bits)

    def to_uint8(self, pixels: Array) -> Array:
        """Scale uint16 colour, without alpha."""
        if not self._is_given and self.bits < 16:
            self.bits = max(self.bits, _bits_used(pixels))
        scaled: Array = np.minimum(pixels >> (self.bits - 8), 255).astype(np.uint8)
        return scaled


def _bits_used(pixels: Array) -> int:
    brightest = int(pixels.max())
    levels = np.unique(pixels.ravel()[:: pixels.size // _SAMPLES | 1])
    # A sensor's bits that were shifted or stretched to fill 16 leave even gaps between the levels, however
    # dark the scene. Gaps of 4 may also be 8 bits that were stretched to 10, so they tell nothing.
    spare_bits = int(np.diff(levels).min()).bit_length() - 1 if len(levels) >= 8 else 0
    is_clipped = brightest + (1 << spare_bits) >= 1 << brightest.bit_length()
    if spare_bits >= 4 and not is_clipped and brightest >> spare_bits < 128:
        return 16
    return next(bits for bits in _SENSOR_BITS if brightest < 1 << bits)
