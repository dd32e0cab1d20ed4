"""Colour of 10, 12 or 14 bits in a 16-bit encoding, which does not say how many it uses."""

import numpy as np

from smtl_perception.arrays import Array

_SENSOR_BITS = (10, 12, 14, 16)
_SAMPLES = 4096
_LEAST_LEVELS = 8


class BitDepth:
    """Scales one stream to 8 bits, by the given number of bits or by the fewest that hold all it has sent.

    That number only grows, so brightness does not flicker, and a stream that turns dark stays dark.
    """

    def __init__(self, bits: int = 0) -> None:
        self.bits, self._is_given = bits or _SENSOR_BITS[0], bool(bits)
        self._has_seen_levels = False

    def to_uint8(self, pixels: Array) -> Array:
        """Scale uint16 colour, without alpha."""
        if not self._is_given and self.bits < 16:
            brightest = int(pixels.max())
            self.bits = next(bits for bits in _SENSOR_BITS if bits >= self.bits and brightest < 1 << bits)
            if not self._has_seen_levels:
                levels = np.unique(pixels.ravel()[:: pixels.size // _SAMPLES | 1])
                self._has_seen_levels = len(levels) >= _LEAST_LEVELS
                if self._has_seen_levels and _fills_16_bits(levels, brightest):
                    self.bits = 16
        scaled: Array = np.minimum(pixels >> (self.bits - 8), 255).astype(np.uint8)
        return scaled


def _fills_16_bits(levels: Array, brightest: int) -> bool:
    """Whether a sensor's bits were shifted up to 16, which leaves gaps between levels in any scene."""
    gap = int(np.diff(levels).min())
    is_bright_8_bit_picture = 192 <= brightest // gap <= 256
    return gap >= 16 and not is_bright_8_bit_picture
