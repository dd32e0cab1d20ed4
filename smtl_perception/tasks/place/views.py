"""The views in which a place is learned: as it is, as it might look after dark, and from elsewhere."""

from dataclasses import dataclass

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame, resize
from smtl_perception.tasks.augmentation import Augmentation, Change, unchanged

# Light and grain are drawn at one size, so that they do not depend on the camera's.
_SIZE = (224, 160)


@dataclass(frozen=True)
class Night:
    """Changes the light of a `share` of views, after the change `first`.

    The share `grey` of those come from a camera without colour, and `rough` ones are blurred and grainy.
    """

    grey: float
    rough: bool
    share: float = 1.0
    first: Change = unchanged

    def __call__(self, frame: Frame, region: Box, rng: np.random.Generator) -> tuple[Frame, Array]:
        """Cut a changed copy of a region. Depth does not see the light."""
        copy, turn = self.first(frame, region, rng)
        if rng.random() >= self.share:
            return copy, turn
        rgb = _relit(resize(copy.rgb, _SIZE), rng, grey=rng.random() < self.grey, rough=self.rough)
        # Scaled up without blur, as a night view must not be known by its softness.
        return Frame(cv2.resize(rgb, copy.size, interpolation=cv2.INTER_CUBIC), copy.depth_m), turn


def _relit(rgb: Array, rng: np.random.Generator, *, grey: bool, rough: bool) -> Array:
    colour = rgb.astype(np.float32) / 255
    luma = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    light = _lamps(luma, rng)
    # Windows and the sky go dark.
    if rng.random() < 0.7:
        daylight = np.clip((cv2.blur(colour[..., 2], (3, 3)) - rng.uniform(0.6, 0.9)) * 10, 0, 1)
        light *= 1 - 0.85 * daylight
    tinted = luma if grey else cv2.transform(colour, np.diag(np.exp(rng.uniform(-0.25, 0.25, 3))))
    lit = cv2.pow(tinted * (light if grey else light[..., None]), rng.uniform(0.7, 1.3))
    if rough:
        lit = cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.3, 1.0))
    grain = rng.standard_normal(luma.shape if grey else (*luma.shape, 1), np.float32)
    noisy = lit + grain * np.float32(rng.uniform(0, 0.02 if rough else 0.008))
    pixels: Array = np.clip(255 * noisy, 0, 255).astype(np.uint8)
    # A night camera stretches what little contrast it has.
    return cv2.cvtColor(cv2.equalizeHist(pixels), cv2.COLOR_GRAY2RGB) if grey else pixels


def _lamps(luma: Array, rng: np.random.Generator) -> Array:
    """Return each pixel's gain: pools of light, and surfaces that trade places in order of brightness."""
    pools = cv2.resize(rng.normal(0, 0.45, (4, 5)).astype(np.float32), _SIZE, interpolation=cv2.INTER_CUBIC)
    surfaces, levels = cv2.GaussianBlur(luma, (0, 0), 2.5), np.linspace(0, 1, 5)
    shuffled = levels + rng.uniform(0, 0.7) * (rng.uniform(0.1, 1, len(levels)) - levels)
    traded = (np.interp(surfaces, levels, shuffled).astype(np.float32) + 0.1) / (surfaces + 0.1)
    gain: Array = np.exp(pools) * traded * np.float32(rng.uniform(0.3, 0.9))
    return gain


# After a frame's own view come two in other light, cell for cell, and one from another standpoint.
OWN, GREY_NIGHT, COLOUR_NIGHT, MOVED = range(4)
LIGHTS = (OWN, GREY_NIGHT, COLOUR_NIGHT)
CHANGES = (
    Night(grey=1.0, rough=False),
    Night(grey=0.0, rough=True),
    Night(grey=0.5, rough=True, share=0.5, first=Augmentation(zoom=(0.65, 0.95), roll_deg=4, light=0.3)),
)
