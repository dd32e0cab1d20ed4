"""Telling a frame that shows nothing: a covered lens, darkness or glare."""

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from smtl_perception.arrays import Array
from smtl_perception.camera.regions import resize

# So few pixels average a dark sensor's noise away.
_THUMBNAIL = (16, 12)
_SAMPLES = (4 * _THUMBNAIL[0], 4 * _THUMBNAIL[1])
_LEAST_DETAIL_LEVELS = 1.5
# No sensor's noise leaves this much in a mean of 16 pixels, so most frames need no closer look.
_PLAIN_DETAIL_LEVELS = 15.0
# Light that leaks past a cover, and a lens's own shading, are smooth enough for polynomials.
_SMOOTH = np.linalg.qr(np.kron(*(legvander(np.linspace(-1, 1, side), 4) for side in _THUMBNAIL[::-1])))[0]


def is_blank(rgb: Array) -> bool:
    """Whether nothing is left of a picture but smooth shading and noise."""
    if _detail_levels(cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_NEAREST)) > _PLAIN_DETAIL_LEVELS:
        return False
    return _detail_levels(resize(rgb, _SAMPLES)) < _LEAST_DETAIL_LEVELS


def _detail_levels(samples: Array) -> float:
    pixels = cv2.resize(samples.astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA).reshape(-1, 3)
    detail = pixels - _SMOOTH @ (_SMOOTH.T @ pixels)
    return float(np.sqrt((detail * detail).sum(axis=0).max() / len(detail)))
