"""What is known of a frame without any task. All of it is in the camera's own pixels and optical frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Intrinsics
from smtl_perception.detection.plane import Plane


class Extent(NamedTuple):
    """The centre and the sides of the box, along the optical frame's axes, round an object's seen surface."""

    position_m: tuple[float, float, float]
    size_m: tuple[float, float, float]


class Detection(NamedTuple):
    """An object. It has an extent if it has depth of its own and the camera is calibrated."""

    box: Box
    extent: Extent | None = None
    # Which parts of the box show the object, in cells of a few pixels. None stands for all of it.
    cells: Array | None = None

    def mask(self) -> Array:
        """Return, for each pixel of the box, whether it shows the object."""
        x0, y0, x1, y1 = self.box
        if self.cells is None:
            return np.ones((y1 - y0, x1 - x0), bool)
        return cv2.resize(self.cells * np.uint8(255), (x1 - x0, y1 - y0)) > 127


class Surface(NamedTuple):
    """A level surface that objects can rest on, with the Nx2 corners of the part of it that is seen."""

    plane: Plane
    outline_px: Array

    def outline_m(self, camera: Intrinsics) -> Array:
        """Return the outline's Nx3 corners on the plane."""
        rays = camera.rays(self.outline_px)
        corners: Array = rays * (-self.plane.offset_m / (rays @ self.plane.up))[:, None]
        return corners


@dataclass(frozen=True)
class Findings:
    """A frame's objects and surfaces. Results are compared by their answers, and not by this."""

    # "given", "depth" or "image"; empty if no task needs objects.
    source: str = field(default="", compare=False)
    detections: Sequence[Detection] = field(default=(), compare=False)
    surfaces: Sequence[Surface] = field(default=(), compare=False)
    # The anticlockwise quarter turns that make the picture upright.
    quarter_turns: int = field(default=0, compare=False)
    # Why objects could not be looked for. If it is empty and there are no detections, nothing is there.
    problem: str = field(default="", compare=False)
