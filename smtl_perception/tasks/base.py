"""What every kind is made of: a head, which is learned, and a rule, which remembers one camera's past."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, TypeVar

from smtl_perception.arrays import Array, matmul, softmax
from smtl_perception.camera import Frame
from smtl_perception.camera.blank import is_blank
from smtl_perception.detection import Findings, Track
from smtl_perception.errors import SmtlError
from smtl_perception.model import Pack
from smtl_perception.tasks.answers import Answer, Guess, LabelAnswer
from smtl_perception.tasks.recipes import FastRecipe, PaperRecipe


@dataclass(frozen=True)
class Observation:
    """A frame and the objects in it, as known without any task. Each detection has a track or None."""

    frame: Frame
    findings: Findings = field(default_factory=Findings)
    tracks: Sequence[Track | None] = ()


class Head:
    """What a pack has learned on top of the network's features. It never changes, so cameras share it."""

    def __init__(self, pack: Pack) -> None:
        self.header, self.labels = pack.header, pack.header.labels

    @classmethod
    def load(cls, pack: Pack) -> Head:
        """Return a pack's head. A class with several variants picks the one that the pack holds."""
        return cls(pack)


class LinearHead(Head):
    """A linear classifier whose logits are calibrated."""

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        self._weight = pack.tensor("head.weight", pack.header.input.length, len(self.labels))
        self._bias = pack.tensor("head.bias", len(self.labels))

    def probabilities(self, features: Array) -> Array:
        """Return each row's probability of each label."""
        return softmax(matmul(features, self._weight) + self._bias)


HeadT = TypeVar("HeadT", bound=Head)


class Rule(ABC, Generic[HeadT]):
    """Decides one task's answers for one camera. It owns the threshold, and what is smoothed over time."""

    def __init__(self, head: HeadT) -> None:
        self.head, self.labels, self._kind = head, head.labels, head.header.kind
        self.abstain_below = head.header.calibration["abstain_below"]
        self.reset()

    @abstractmethod
    def decide(self, features: Array, observation: Observation) -> Answer:
        """Answer from one row of features for each detection, or from one row for the frame."""

    def no_data(self) -> Answer:
        """Answer for a frame that lacks the task's input."""
        return LabelAnswer(self._kind, "no_data", "", 0.0, {})

    def reset(self) -> None:
        """Forget earlier frames."""

    def guess(self, probabilities: Array) -> Guess:
        """Pick the likeliest label. A column beyond the labels, for "none of them", is never picked."""
        best = int(probabilities[: len(self.labels)].argmax())
        confidence = float(probabilities[best])
        return Guess("known" if confidence > self.abstain_below else "abstain", self.labels[best], confidence)

    def _is_blank(self, frame: Frame) -> bool:
        """Whether the task looks at colour, and the frame's colour shows nothing."""
        return self.head.header.input.name != "depth" and is_blank(frame.rgb)

    def _frame_answer(self, guess: Guess, probabilities: Array, single: Guess | None = None) -> LabelAnswer:
        by_label = dict(zip(self.labels, probabilities.tolist(), strict=True))
        return LabelAnswer(self._kind, guess.status, guess.label, guess.confidence, by_label, single)


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of task. Other packages go by these fields, and never by its name."""

    name: str
    # Under the fast recipe, the class of the head also selects its learner and the adapter's loss.
    head: type[Head]
    rule: type[Rule[Any]]
    _: KW_ONLY
    fast: FastRecipe
    paper: PaperRecipe
    # Whether it answers for each object, as `ObjectsRule` and its subclasses do, or once for the frame.
    per_box: bool = False
    # Whether samples and answers have a rotation beside the label, which is then scored too.
    has_rotation: bool = False
    # Whether it is a place: it answers Unknown for a room that was not taught, and scores contest points.
    is_open_set: bool = False
    # Whether the picture of a camera that is mounted on its side or upside down is turned upright for it.
    sees_upright: bool = True
    # What a user must do to teach it by showing. It is empty for a kind that can only be trained, as any
    # with rotations is: a showing has no true rotations.
    how_to_show: str = ""

    def recipe(self, name: str) -> FastRecipe | PaperRecipe:
        """Look up the settings of a recipe."""
        recipes: dict[str, FastRecipe | PaperRecipe] = {"fast": self.fast, "paper": self.paper}
        if name not in recipes:
            raise SmtlError(f"There is no recipe {name!r}. Choose from: {', '.join(recipes)}.")
        return recipes[name]
