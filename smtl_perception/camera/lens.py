"""A lens's distortion and a stereo camera's rectifying rotation, computed by OpenCV."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array

# The most coefficients that each of ROS's models has. OpenCV's thin prism terms may follow the rational ones.
MOST_COEFFICIENTS = {"plumb_bob": 12, "rational_polynomial": 12, "equidistant": 4}
# Depth along the axis means little farther than 85 degrees from it.
_STEEPEST_SLOPE = 11.43
_UNIT_CAMERA = np.eye(3)
# OpenCV's default of five iterations is pixels off in the corners of a wide lens.
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-7)
# OpenCV 5 merged the two functions.
_undistort_points = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


def quarter_turn(quarter_turns: int) -> Array:
    """Return the rotation from an image's optical frame to that of `np.rot90(image, quarter_turns)`."""
    return np.linalg.matrix_power(np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]), quarter_turns % 4)


class Lens(NamedTuple):
    """What sets a camera apart from a pinhole: `D` for a raw image, or `R` for a rectified one.

    It works on normalised image coordinates, which are ((x - cx) / fx, (y - cy) / fy).
    """

    model: str = "plumb_bob"
    coefficients: tuple[float, ...] = ()
    rectification: tuple[float, ...] = ()

    def rays(self, normalised: Array) -> Array:
        """Return the Nx3 rays through Nx2 normalised coordinates."""
        slopes = normalised[:, None]
        if self.model == "equidistant":
            slopes = cv2.fisheye.undistortPoints(slopes, _UNIT_CAMERA, self._padded())
        elif self.coefficients:
            slopes = _undistort_points(
                slopes, _UNIT_CAMERA, self._padded(), R=None, P=None, criteria=_CRITERIA
            )
        # Where the model cannot be inverted, the ray stays finite and on its own side of the axis.
        steepness = np.minimum(np.abs(np.nan_to_num(slopes[:, 0])), _STEEPEST_SLOPE)
        rays = np.column_stack([np.copysign(steepness, slopes[:, 0]), np.ones(len(normalised))])
        is_lost = ~((rays[:, :2] * normalised).sum(axis=1) >= 0) | (steepness == _STEEPEST_SLOPE).any(axis=1)
        outward = normalised[is_lost]
        rays[is_lost, :2] = outward * _STEEPEST_SLOPE / np.linalg.norm(outward, axis=1, keepdims=True)
        return rays @ np.reshape(self.rectification, (3, 3)) if self.rectification else rays

    def project(self, points: Array) -> Array:
        """Return the Nx2 normalised coordinates of Nx3 points."""
        if self.rectification:
            points = points @ np.reshape(self.rectification, (3, 3)).T
        if self.model == "equidistant":
            slopes = (points[:, :2] / points[:, 2:])[:, None]
            return cv2.fisheye.distortPoints(slopes, _UNIT_CAMERA, self._padded())[:, 0]
        still = np.zeros(3)
        return cv2.projectPoints(points[:, None], still, still, _UNIT_CAMERA, self._padded())[0][:, 0]

    def turned(self, quarter_turns: int) -> Lens:
        """Return the lens of the image after `np.rot90`."""
        turn, coefficients = quarter_turn(quarter_turns), self._padded()
        if self.model != "equidistant":
            # (p2, p1), (s1, s3) and (s2, s4) are vectors in the image.
            vectors = np.array([[3, 8, 9], [2, 10, 11]])
            coefficients[vectors] = turn[:2, :2] @ coefficients[vectors]
        rectification = turn @ np.reshape(self.rectification, (3, 3)) @ turn.T if self.rectification else []
        return Lens(
            self.model,
            tuple(np.trim_zeros(coefficients, "b").tolist()),
            tuple(np.ravel(rectification).tolist()),
        )

    def _padded(self) -> Array:
        padded = np.zeros(MOST_COEFFICIENTS[self.model])
        padded[: len(self.coefficients)] = self.coefficients
        return padded
