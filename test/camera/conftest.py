"""Camera messages, and a rendered scene whose every point is known."""

from types import SimpleNamespace

import numpy as np
import pytest

BALL_M, BALL_RADIUS_M, WALL_M = np.array([0.3, -0.15, 0.7]), 0.08, 1.0


class Rig:
    """A ball before a wall, in the colour camera's optical frame, and the messages that show it."""

    ball_m = BALL_M

    @staticmethod
    def header(frame_id="colour_optical", sec=7):
        return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=500_000_000), frame_id=frame_id)

    def image(self, pixels, encoding, frame_id="colour_optical"):
        return SimpleNamespace(
            header=self.header(frame_id),
            encoding=encoding,
            is_bigendian=0,
            data=pixels.tobytes(),
            width=pixels.shape[1],
            height=len(pixels),
            step=pixels[0].nbytes,
        )

    def colour(self, size, frame_id="colour_optical"):
        return self.image(np.full((*size[::-1], 3), 120, np.uint8), "rgb8", frame_id)

    def info(self, k, size, frame_id="colour_optical", sec=7, roi=(0, 0, 0, 0), binning=(0, 0), **fields):
        defaults = {"distortion_model": "plumb_bob", "d": [0.0] * 5, "r": np.eye(3), "p": np.c_[k, [0, 0, 0]]}
        return SimpleNamespace(
            header=self.header(frame_id, sec),
            width=size[0],
            height=size[1],
            k=np.ravel(k),
            binning_x=binning[0],
            binning_y=binning[1],
            roi=SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))),
            **defaults | fields,
        )

    @staticmethod
    def pinhole_rays(k, size):
        x, y = np.meshgrid(*map(np.arange, size))
        return np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(k).T

    @staticmethod
    def render(rays, eye=(0, 0, 0)):
        """Return how many times its ray away each pixel's surface is."""
        to_ball = BALL_M - eye
        a, b = (rays * rays).sum(axis=-1), rays @ to_ball
        reach = b * b - a * (to_ball @ to_ball - BALL_RADIUS_M**2)
        wall = (WALL_M - eye[2]) / rays[..., 2]
        return np.where(reach > 0, (b - np.sqrt(np.abs(reach))) / a, wall).astype(np.float32)

    @staticmethod
    def ball_error_m(frame):
        """Fit a sphere of the ball's radius to a frame's near points, and return how far off it is."""
        points = (frame.depth_m * frame.intrinsics.ray_grid(*map(range, frame.size))).reshape(3, -1).T
        points = points[(points[:, 2] > 0) & (points[:, 2] < 0.85)].astype(float)
        centre = points.mean(axis=0) * 1.05
        for _ in range(100):
            outward = points - centre
            outward *= BALL_RADIUS_M / np.linalg.norm(outward, axis=1, keepdims=True)
            centre = (points - outward).mean(axis=0)
        return np.linalg.norm(centre - BALL_M)


@pytest.fixture
def rig():
    return Rig()
