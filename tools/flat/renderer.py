"""Draw a flat, and measure the objects in each picture."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from .camera import Camera, Pose
from .layout import Placement, Room, guest_door, room_at
from .lighting import Light, develop
from .objects import object_model, surface_samples
from .shapes import Array, Model
from .stage import Stage, open_stage


@dataclass(frozen=True)
class ObjectTruth:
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
    objects: list[ObjectTruth]


class Renderer:
    """One flat, loaded into PyBullet. Make it with `open_renderer`."""

    def __init__(self, flat: dict[Room, list[Model]], stage: Stage) -> None:
        self._stage = stage
        self._object_bodies: dict[tuple[Room, str], int] = {}
        self._placed: dict[int, Placement] = {}
        for models in flat.values():
            for model in models:
                self._stage.add(model)
        (self._door,) = self._stage.add(guest_door())

    def open_guest_room(self) -> None:
        """Take away GuestRoom's door."""
        self._stage.hide(self._door)

    def place(self, placements: Sequence[Placement]) -> None:
        """Clear every table, then set out these objects."""
        for body in self._placed:
            self._stage.hide(body)
        self._placed = {}
        for placement in placements:
            key = placement.room, placement.label
            if key not in self._object_bodies:
                (self._object_bodies[key],) = self._stage.add(object_model(placement.label))
            self._stage.move(self._object_bodies[key], placement.position_m, placement.yaw_deg)
            self._placed[self._object_bodies[key]] = placement

    def render(self, pose: Pose, light: Light) -> Frame:
        """Take a picture."""
        rgb, depth_m, bodies = self._stage.render(pose, light)
        depth_mm = np.where(bodies < 0, 0, np.rint(depth_m * 1000)).astype(np.uint16)
        masks = ((placement, bodies == body) for body, placement in self._placed.items())
        objects = [
            self._object_truth(placement, pose, mask, depth_m) for placement, mask in masks if mask.any()
        ]
        return Frame(develop(rgb, depth_m, light), depth_mm, room_at(pose.x_m), objects)

    def _object_truth(self, placement: Placement, pose: Pose, mask: Array, depth_m: Array) -> ObjectTruth:
        view = pose.world_to_camera()
        rotation = Rotation.from_matrix(view[:3, :3]) * Rotation.from_euler(
            "z", placement.yaw_deg, degrees=True
        )
        position_m = view[:3, :3] @ placement.position_m + view[:3, 3]
        centres_m, normals = (
            vectors @ rotation.as_matrix().T for vectors in surface_samples(placement.label)
        )
        centres_m += position_m
        pixels = np.rint(self._stage.camera.project(centres_m)).astype(int)
        column, row = np.clip(pixels, 0, np.array(mask.shape[::-1]) - 1).T
        in_frame = (column == pixels[:, 0]) & (row == pixels[:, 1])
        # A face on the outline may round to a pixel of the table, which is no occlusion.
        unhidden = mask[row, column] | (depth_m[row, column] > centres_m[:, 2] - 0.05)
        facing_area = np.maximum(-(normals * centres_m).sum(axis=1), 0)
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return ObjectTruth(
            placement.label,
            [x, y, x + width, y + height],
            rotation.as_quat().round(6).tolist(),
            position_m.round(4).tolist(),
            max(round(float(np.average(in_frame & unhidden, weights=facing_area)), 2), 0.01),
        )


@contextmanager
def open_renderer(flat: dict[Room, list[Model]], camera: Camera) -> Iterator[Renderer]:
    """Load a flat into a PyBullet client of its own, with GuestRoom shut and the tables bare."""
    with open_stage(camera) as stage:
        yield Renderer(flat, stage)
