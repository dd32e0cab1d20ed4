"""Put models in front of PyBullet's CPU renderer, and take raw pictures of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pybullet
from scipy.spatial.transform import Rotation

from .camera import Camera, Pose
from .lighting import Light
from .shapes import Array, Model, Vector

_OUT_OF_SIGHT_M = (0.0, 0.0, 100.0)


class Stage:
    """A PyBullet client and its camera. Make it with `open_stage`."""

    def __init__(self, camera: Camera, client: int, scratch: Path) -> None:
        self.camera, self._client = camera, client
        self._texture_paths = (scratch / f"{number}.bmp" for number in count())

    def render(self, pose: Pose, light: Light) -> tuple[Array, Array, Array]:
        """Return each pixel's raw colour, its depth in metres and its body, which is negative for none."""
        shape = self.camera.height_px, self.camera.width_px
        _, _, rgba, z_buffer, bodies = pybullet.getCameraImage(
            *shape[::-1],
            viewMatrix=pose.gl_view(),
            projectionMatrix=self.camera.gl_projection(),
            lightDirection=light.direction(),
            lightAmbientCoeff=0.6,
            lightDiffuseCoeff=0.4,
            lightSpecularCoeff=0.0,
            renderer=pybullet.ER_TINY_RENDERER,
            physicsClientId=self._client,
        )
        # A PyBullet built without NumPy returns flat tuples.
        rgb = cv2.cvtColor(np.asarray(rgba, np.uint8).reshape(*shape, 4), cv2.COLOR_RGBA2RGB)
        bodies = np.reshape(bodies, shape)
        depth_m = self.camera.linear_depth_m(np.asarray(z_buffer, np.float32).reshape(shape))
        return rgb, np.where(bodies < 0, self.camera.far_m, depth_m), bodies

    def hide(self, body: int) -> None:
        """Take a body out of every picture until it is moved again."""
        self.move(body, _OUT_OF_SIGHT_M)

    def move(self, body: int, position_m: Vector, yaw_deg: float = 0.0) -> None:
        """Put a body's origin at a point, and turn it about z."""
        quaternion = Rotation.from_euler("z", yaw_deg, degrees=True).as_quat()
        pybullet.resetBasePositionAndOrientation(body, position_m, quaternion, physicsClientId=self._client)

    def add(self, model: Model) -> list[int]:
        """Make a body for each textured part, and one for all the plain parts, coloured from a palette."""
        plain = [part for part in model if part.uv is None]
        uvs = [np.tile(((i + 0.5) / len(plain), 0.5), (len(p.vertices_m), 1)) for i, p in enumerate(plain)]
        palette = np.array([[part.paint for part in plain]])
        bodies = [self._add_body(plain, np.concatenate(uvs), palette)]
        return bodies + [self._add_body([part], part.uv, part.paint) for part in model if part.uv is not None]

    def _add_body(self, parts: Model, uv: Array, picture: Array) -> int:
        starts = np.cumsum([0] + [len(part.vertices_m) for part in parts[:-1]])
        faces = np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)])
        shape = pybullet.createVisualShape(
            pybullet.GEOM_MESH,
            vertices=np.concatenate([part.vertices_m for part in parts]).tolist(),
            indices=faces.ravel().tolist(),
            normals=np.concatenate([part.vertex_normals() for part in parts]).tolist(),
            uvs=uv.tolist(),
            physicsClientId=self._client,
        )
        body = pybullet.createMultiBody(baseVisualShapeIndex=shape, physicsClientId=self._client)
        # PyBullet takes textures only from files, which it caches by name.
        path = str(next(self._texture_paths))
        cv2.imwrite(path, (picture[..., ::-1].clip(0, 1) * 255).astype(np.uint8))
        texture = pybullet.loadTexture(path, physicsClientId=self._client)
        pybullet.changeVisualShape(
            body, -1, textureUniqueId=texture, rgbaColor=(1, 1, 1, 1), physicsClientId=self._client
        )
        return int(body)


@contextmanager
def open_stage(camera: Camera) -> Iterator[Stage]:
    """Open an empty stage in a PyBullet client of its own."""
    client = pybullet.connect(pybullet.DIRECT)
    try:
        with TemporaryDirectory() as scratch:
            yield Stage(camera, client, Path(scratch))
    finally:
        pybullet.disconnect(client)
