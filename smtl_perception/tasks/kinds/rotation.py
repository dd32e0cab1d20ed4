"""What is this object, and how is it turned?"""

from __future__ import annotations

import math

import msgspec
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.geometry import turn_to_ray
from smtl_perception.tasks.answers import ObjectsAnswer
from smtl_perception.tasks.kinds.base import Sighting
from smtl_perception.tasks.kinds.objects import Objects
from smtl_perception.tasks.pack import Pack
from smtl_perception.tasks.rotations import nearest_rotations, to_quaternion


class Rotation(Objects):
    """A label for each box, and a rotation from that label's own regressor of the 3x3 matrix.

    A regressor that is torn between rotations returns their mean, which is far from any rotation.
    That distance is what `rotation_confidence` is calibrated on.
    """

    name = "rotation"

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        weight = pack.tensor("rotation.weight", len(self.labels), pack.header.input.length, 9)
        bias = pack.tensor("rotation.bias", len(self.labels), 9)
        self._regressors = dict(zip(self.labels, zip(weight, bias, strict=True), strict=True))
        self._hit_bias, self._hit_slope = (pack.header.calibration[key] for key in ("hit_bias", "hit_slope"))
        self._along_ray = pack.header.input.rotations == "ray"

    def decide(self, features: Array, sighting: Sighting) -> ObjectsAnswer:
        """Name each box and give its rotation, object to camera."""
        named = super().decide(features, sighting).objects
        regressors = [self._regressors[found.label] for found in named]
        raw = [row @ weight + bias for row, (weight, bias) in zip(features, regressors, strict=True)]
        rotations, distances = nearest_rotations(np.reshape(raw, (-1, 3, 3)))
        camera = sighting.frame.intrinsics if self._along_ray else None
        objects = [
            msgspec.structs.replace(
                found,
                quaternion_xyzw=to_quaternion(turn_to_ray(found.box, camera) @ rotation),
                rotation_confidence=found.confidence * _logistic(self._hit_bias + self._hit_slope * distance),
            )
            for found, rotation, distance in zip(named, rotations, distances, strict=True)
        ]
        return ObjectsAnswer(self.name, "known", objects)


def _logistic(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
