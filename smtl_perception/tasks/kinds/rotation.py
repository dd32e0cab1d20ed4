"""What is this object, and how is it turned?"""

from __future__ import annotations

import math
from collections.abc import Callable

import msgspec
import numpy as np

from smtl_perception.arrays import Array, matmul
from smtl_perception.camera.geometry import turn_to_ray
from smtl_perception.tasks.answers import ObjectsAnswer
from smtl_perception.tasks.kinds.base import Sighting
from smtl_perception.tasks.kinds.objects import Objects
from smtl_perception.tasks.pack import Pack
from smtl_perception.tasks.rotations import nearest_rotations, rotated_axes, to_quaternion

# From boxes' features and labels to rotations, and the numbers that their confidence is calibrated on.
_Turn = Callable[[Array, list[str]], tuple[Array, Array]]


class Rotation(Objects):
    """A label and a rotation for each box."""

    name = "rotation"

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._turn = (
            _shared_quaternion(pack) if "quaternion.weight" in pack.tensors else _matrix_by_label(pack)
        )
        self._hit_bias, self._hit_slope = (pack.header.calibration[key] for key in ("hit_bias", "hit_slope"))
        self._along_ray = pack.header.input.rotations == "ray"

    def decide(self, features: Array, sighting: Sighting) -> ObjectsAnswer:
        """Name each box and give its rotation, object to camera. Abstain if either is in doubt."""
        named = super().decide(features, sighting).objects
        turns = zip(*self._turn(features, [found.label for found in named]), strict=True)
        camera = sighting.frame.intrinsics if self._along_ray else None
        objects = []
        for found, (rotation, evidence) in zip(named, turns, strict=True):
            chance = found.confidence * _logistic(self._hit_bias + self._hit_slope * evidence)
            objects.append(
                msgspec.structs.replace(
                    found,
                    status=found.status if chance > self.abstain_below else "abstain",
                    quaternion_xyzw=to_quaternion(turn_to_ray(found.box, camera) @ rotation),
                    rotation_confidence=chance,
                )
            )
        return ObjectsAnswer(self.name, "known", objects)


def _matrix_by_label(pack: Pack) -> _Turn:
    """Regress the label's own 3x3 matrix. When torn, it returns a mean that is far from any rotation."""
    labels = pack.header.labels
    weight = pack.tensor("rotation.weight", len(labels), pack.header.input.length, 9)
    regressors = dict(
        zip(labels, zip(weight, pack.tensor("rotation.bias", len(labels), 9), strict=True), strict=True)
    )

    def turn(features: Array, named: list[str]) -> tuple[Array, Array]:
        raw = [row @ regressors[x][0] + regressors[x][1] for row, x in zip(features, named, strict=True)]
        return nearest_rotations(np.reshape(raw, (-1, 3, 3)))

    return turn


def _shared_quaternion(pack: Pack) -> _Turn:
    """Regress one quaternion whatever the label, as the paper does. When torn, it returns a short one."""
    weight, bias = (
        pack.tensor("quaternion.weight", pack.header.input.length, 4),
        pack.tensor("quaternion.bias", 4),
    )

    def turn(features: Array, named: list[str]) -> tuple[Array, Array]:
        quaternions = (matmul(features, weight) + bias).astype(np.float64)
        lengths = np.maximum(np.linalg.norm(quaternions, axis=1), 1e-12)
        return np.array([rotated_axes(unit).T for unit in quaternions / lengths[:, None]]), lengths

    return turn


def _logistic(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
