"""What every kind has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from smtl_perception.arrays import Array, matmul, softmax
from smtl_perception.camera.blank import is_blank
from smtl_perception.camera.boxes.extents import Extent
from smtl_perception.camera.boxes.tracking import Track
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import Box
from smtl_perception.tasks.answers import Answer, Guess, LabelAnswer, ObjectsAnswer
from smtl_perception.tasks.pack import Pack


@dataclass(frozen=True)
class Sighting:
    """A frame, with the boxes that per-box tasks answer for, and what is known of each without a task."""

    frame: Frame
    boxes: list[Box]
    extents: list[Extent | None]
    tracks: list[Track | None]


class Kind(ABC):
    """One loaded task's decision rule."""

    name: ClassVar[str]
    per_box: ClassVar[bool] = False

    def __init__(self, pack: Pack) -> None:
        self.labels = pack.header.labels
        self.abstain_below = pack.header.calibration["abstain_below"]
        self._sees_colour = pack.header.input.name != "depth"

    @abstractmethod
    def decide(self, features: Array, sighting: Sighting) -> Answer:
        """Answer from one row of features for each box, or from one for the frame."""

    def no_data(self) -> Answer:
        """Answer for a frame that lacks the task's input."""
        if self.per_box:
            return ObjectsAnswer(self.name, "no_data", [])
        return LabelAnswer(self.name, "no_data", "", 0.0, {})

    def reset(self) -> None:  # noqa: B027
        """Forget earlier frames."""

    def is_blind(self, sighting: Sighting) -> bool:
        """Whether the task looks at colour, and the frame's shows nothing."""
        return self._sees_colour and is_blank(sighting.frame.rgb)

    def guess(self, probabilities: Array) -> Guess:
        """Pick the likeliest label."""
        best = int(probabilities.argmax())
        confidence = float(probabilities[best])
        return Guess("known" if confidence > self.abstain_below else "abstain", self.labels[best], confidence)

    def frame_answer(self, probabilities: Array) -> LabelAnswer:
        """Answer for a whole frame."""
        guess = self.guess(probabilities)
        by_label = dict(zip(self.labels, probabilities.tolist(), strict=True))
        return LabelAnswer(self.name, guess.status, guess.label, guess.confidence, by_label)


class Classifier(Kind):
    """A kind with a linear head, whose logits are calibrated."""

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._weight = pack.tensor("head.weight", pack.header.input.length, len(self.labels))
        self._bias = pack.tensor("head.bias", len(self.labels))

    def probabilities(self, features: Array) -> Array:
        """Return each row's probability of each label."""
        return softmax(matmul(features, self._weight) + self._bias)
