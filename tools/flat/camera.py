"""A pinhole camera with integer pixel centres, in the optical frame (x right, y down, z forward)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from .shapes import Array

FIELD_OF_VIEW_DEG = 62.0
NEAR_M, FAR_M = 0.1, 15.0


@dataclass(frozen=True)
class Pose:
    """Where the camera is; yaw runs from +x towards +y, pitch is downwards and roll clockwise."""

    x_m: float
    y_m: float
    yaw_deg: float
    height_m: float = 1.15
    pitch_deg: float = 20.0
    roll_deg: float = 0.0

    def world_to_camera(self) -> Array:
        """Return the 4x4 transform into the optical frame."""
        body = Rotation.from_euler(
            "ZYX", [self.yaw_deg, self.pitch_deg, self.roll_deg], degrees=True
        ).as_matrix()
        forward, left, up = body.T
        transform = np.eye(4)
        transform[:3, :3] = -left, -up, forward
        transform[:3, 3] = -transform[:3, :3] @ (self.x_m, self.y_m, self.height_m)
        return transform

    def gl_view(self) -> list[float]:
        """Return the view matrix in OpenGL's axes and column order."""
        return list((np.diag([1, -1, -1, 1]) @ self.world_to_camera()).T.ravel())


class Camera:
    """The intrinsics of a 4:3 picture."""

    def __init__(self, width_px: int, far_m: float = FAR_M) -> None:
        self.far_m = far_m
        self.width_px, self.height_px = width_px, width_px * 3 // 4
        self.focal_px = round(float(width_px / 2 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2))), 2)
        self.cx_px, self.cy_px = (self.width_px - 1) / 2, (self.height_px - 1) / 2

    def project(self, points_m: Array) -> Array:
        """Return the (column, row) of points in the optical frame."""
        return np.asarray(points_m[:, :2] / points_m[:, 2:] * self.focal_px + (self.cx_px, self.cy_px))

    def gl_projection(self) -> list[float]:
        """Return the projection matrix that makes TinyRenderer agree with `project`."""
        matrix = np.zeros((4, 4))
        matrix[0, 0], matrix[1, 1] = 2 * self.focal_px / self.width_px, 2 * self.focal_px / self.height_px
        # TinyRenderer samples each pixel at its lower left corner, not at its centre.
        matrix[0, 2], matrix[1, 2] = 1 / self.width_px, 1 / self.height_px
        matrix[2, 2:] = np.array([self.far_m + NEAR_M, 2 * self.far_m * NEAR_M]) / (NEAR_M - self.far_m)
        matrix[3, 2] = -1
        return list(matrix.T.ravel())

    def linear_depth_m(self, z_buffer: Array) -> Array:
        """Convert OpenGL's depth buffer to metres along z."""
        return self.far_m * NEAR_M / (self.far_m - (self.far_m - NEAR_M) * z_buffer)
