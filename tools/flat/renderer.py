"""Draw a flat with PyBullet's CPU renderer, and measure the objects in each picture."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pybullet
from scipy.spatial.transform import Rotation

from .camera import FAR_M, Camera, Pose, linear_depth_m
from .layout import Placement, Room, guest_door, room_at
from .lighting import Light, develop
from .objects import object_model, surface_samples
from .shapes import Array, Model, Vector

_OUT_OF_SIGHT_M = (0.0, 0.0, 100.0)


@dataclass(frozen=True)
class Sighting:
    """An object in a picture: its end-exclusive box, its pose in the camera and the share of it in view."""

    label: str
    box: list[int]
    quaternion_xyzw: list[float]
    position_m: list[float]
    visible: float


@dataclass(frozen=True)
class Frame:
    """One RGB-D picture and its truth."""

    rgb: Array
    depth_mm: Array
    room: Room
    objects: list[Sighting]


class Renderer:
    """One flat, loaded into PyBullet. Make it with `open_renderer`."""

    def __init__(self, flat: dict[Room, list[Model]], camera: Camera, client: int, scratch: Path) -> None:
        self._camera, self._client = camera, client
        self._texture_paths = (scratch / f"{number}.bmp" for number in count())
        self._object_bodies: dict[tuple[Room, str], int] = {}
        self._placed: dict[int, Placement] = {}
        for models in flat.values():
            for model in models:
                self._add(model)
        (self._door,) = self._add(guest_door())

    def open_guest_room(self) -> None:
        """Take away GuestRoom's door."""
        self._move(self._door, _OUT_OF_SIGHT_M)

    def place(self, placements: Sequence[Placement]) -> None:
        """Clear every table, then set out these objects."""
        for body in self._placed:
            self._move(body, _OUT_OF_SIGHT_M)
        self._placed = {}
        for placement in placements:
            key = placement.room, placement.label
            if key not in self._object_bodies:
                (self._object_bodies[key],) = self._add(object_model(placement.label))
            self._move(self._object_bodies[key], placement.position_m, placement.yaw_deg)
            self._placed[self._object_bodies[key]] = placement

    def render(self, pose: Pose, light: Light) -> Frame:
        """Take a picture."""
        shape = self._camera.height_px, self._camera.width_px
        _, _, rgba, z_buffer, bodies = pybullet.getCameraImage(
            *shape[::-1],
            viewMatrix=pose.gl_view(),
            projectionMatrix=self._camera.gl_projection(),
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
        depth_m = np.where(bodies < 0, FAR_M, linear_depth_m(np.asarray(z_buffer, np.float32).reshape(shape)))
        depth_mm = np.where(bodies < 0, 0, np.rint(depth_m * 1000)).astype(np.uint16)
        masks = ((placement, bodies == body) for body, placement in self._placed.items())
        objects = [self._sight(placement, pose, mask, depth_m) for placement, mask in masks if mask.any()]
        return Frame(develop(rgb, depth_m, light), depth_mm, room_at(pose.x_m), objects)

    def _sight(self, placement: Placement, pose: Pose, mask: Array, depth_m: Array) -> Sighting:
        view = pose.world_to_camera()
        rotation = Rotation.from_matrix(view[:3, :3]) * Rotation.from_euler(
            "z", placement.yaw_deg, degrees=True
        )
        position_m = view[:3, :3] @ placement.position_m + view[:3, 3]
        centres_m, normals = (
            vectors @ rotation.as_matrix().T for vectors in surface_samples(placement.label)
        )
        centres_m += position_m
        pixels = np.rint(self._camera.project(centres_m)).astype(int)
        column, row = np.clip(pixels, 0, np.array(mask.shape[::-1]) - 1).T
        in_frame = (column == pixels[:, 0]) & (row == pixels[:, 1])
        # A face on the outline may round to a pixel of the table, which is no occlusion.
        unhidden = mask[row, column] | (depth_m[row, column] > centres_m[:, 2] - 0.05)
        facing_area = np.maximum(-(normals * centres_m).sum(axis=1), 0)
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return Sighting(
            placement.label,
            [x, y, x + width, y + height],
            rotation.as_quat().round(6).tolist(),
            position_m.round(4).tolist(),
            max(round(float(np.average(in_frame & unhidden, weights=facing_area)), 2), 0.01),
        )

    def _move(self, body: int, position_m: Vector, yaw_deg: float = 0.0) -> None:
        quaternion = Rotation.from_euler("z", yaw_deg, degrees=True).as_quat()
        pybullet.resetBasePositionAndOrientation(body, position_m, quaternion, physicsClientId=self._client)

    def _add(self, model: Model) -> list[int]:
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
def open_renderer(flat: dict[Room, list[Model]], camera: Camera) -> Iterator[Renderer]:
    """Load a flat into a PyBullet client of its own, with GuestRoom shut and the tables bare."""
    client = pybullet.connect(pybullet.DIRECT)
    try:
        with TemporaryDirectory() as scratch:
            yield Renderer(flat, camera, client, Path(scratch))
    finally:
        pybullet.disconnect(client)
