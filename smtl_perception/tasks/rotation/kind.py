"""What is this object, and how is it turned?"""

import math
from abc import ABC, abstractmethod

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array, matmul
from smtl_perception.camera.geometry import turn_to_ray
from smtl_perception.camera.lens import quarter_turn
from smtl_perception.model import Pack, Tap
from smtl_perception.tasks.answers import ObjectsAnswer
from smtl_perception.tasks.augmentation import Augmentation
from smtl_perception.tasks.base import Head, Kind, LinearHead, Observation
from smtl_perception.tasks.objects import ObjectsRule
from smtl_perception.tasks.recipes import FastRecipe, PaperRecipe, cropped_input, paper_input
from smtl_perception.tasks.rotation.arithmetic import nearest_rotations, rotated_axes, to_quaternion


class RotationHead(LinearHead, ABC):
    """A classifier, and a regressor of the rotation."""

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._hit_bias, self._hit_slope = (pack.header.calibration[key] for key in ("hit_bias", "hit_slope"))

    @classmethod
    def load(cls, pack: Pack) -> Head:
        """Return the variant that the pack holds."""
        return QuaternionHead(pack) if "quaternion.weight" in pack.tensors else MatrixHead(pack)

    @abstractmethod
    def rotations(self, features: Array, labels: list[str]) -> tuple[Array, Array]:
        """Return each row's rotation matrix, and a score that is low where the regressor is undecided."""

    def hit_probability(self, score: float) -> float:
        """Return the probability that a rotation with this score is within 20 degrees."""
        return (1 + math.tanh((self._hit_bias + self._hit_slope * score) / 2)) / 2


class MatrixHead(RotationHead):
    """Regresses a 3x3 matrix for each label. When undecided, it gives a mean far from any rotation."""

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        weights = pack.tensor("rotation.weight", len(self.labels), pack.header.input.length, 9)
        self._weights = dict(zip(self.labels, weights, strict=True))
        self._biases = dict(zip(self.labels, pack.tensor("rotation.bias", len(self.labels), 9), strict=True))

    def rotations(self, features: Array, labels: list[str]) -> tuple[Array, Array]:
        """Return the nearest rotations, scored by how near they are."""
        raw = [row @ self._weights[x] + self._biases[x] for row, x in zip(features, labels, strict=True)]
        return nearest_rotations(np.reshape(raw, (-1, 3, 3)))


class QuaternionHead(RotationHead):
    """Regresses one quaternion whatever the label, as the paper does. When undecided, it is short."""

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._quaternion_weight = pack.tensor("quaternion.weight", pack.header.input.length, 4)
        self._quaternion_bias = pack.tensor("quaternion.bias", 4)

    def rotations(self, features: Array, labels: list[str]) -> tuple[Array, Array]:
        """Return the rotations, scored by their quaternions' lengths."""
        quaternions = (matmul(features, self._quaternion_weight) + self._quaternion_bias).astype(np.float64)
        lengths = np.maximum(np.linalg.norm(quaternions, axis=1), 1e-12)
        return np.array([rotated_axes(unit).T for unit in quaternions / lengths[:, None]]), lengths


class RotationRule(ObjectsRule):
    """A label and a rotation for each box."""

    head: RotationHead

    def decide(self, features: Array, observation: Observation) -> ObjectsAnswer:
        """Name each box and give its rotation, object to camera. Abstain if either is in doubt."""
        named = super().decide(features, observation).objects
        rotations, scores = self.head.rotations(features, [found.label for found in named])
        camera = observation.frame.intrinsics if self.head.header.input.rotations == "ray" else None
        to_mounted = quarter_turn(-observation.findings.quarter_turns)
        objects = []
        for found, rotation, score in zip(named, rotations, scores, strict=True):
            confidence = found.confidence * self.head.hit_probability(score)
            objects.append(
                replace(
                    found,
                    status=found.status if confidence > self.abstain_below else "abstain",
                    quaternion_xyzw=to_quaternion(turn_to_ray(found.box, camera) @ to_mounted @ rotation),
                    rotation_confidence=confidence,
                )
            )
        return ObjectsAnswer(self._kind, "known", objects)


ROTATION = Kind(
    "rotation",
    RotationHead,
    RotationRule,
    fast=FastRecipe(
        method="lora",
        streams=cropped_input([Tap("layer3", 3, 3)], [Tap("layer3", 2, 2)]),
        augmentation=(Augmentation(zoom=(0.88, 1.12), shift=0.06, roll_deg=12, light=0.2),),
        views=8,
        epochs=10,
        adam_rate=6e-3,
    ),
    paper=PaperRecipe("bat", paper_input(), epochs=30, adam_rate=5e-5, random_crop=False, mirror=False),
    per_box=True,
    has_rotation=True,
)
