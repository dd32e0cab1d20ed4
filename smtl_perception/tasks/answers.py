"""What the tasks say about a frame."""

from typing import Any, Literal

import msgspec

from smtl_perception.detection import Findings

Status = Literal["known", "unknown", "abstain", "no_data"]
UNKNOWN = "Unknown"


class Guess(msgspec.Struct, frozen=True):
    """A label and its calibrated probability. The label is empty only when the status is `no_data`."""

    status: Status
    label: str = ""
    confidence: float = 0.0


class LabelAnswer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A task's answer for a whole frame. A place's is smoothed, with the frame's own under `single`."""

    kind: str
    status: Status
    label: str
    confidence: float
    probabilities: dict[str, float]
    single: Guess | None = None


class ObjectAnswer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A task's answer for one box. Only the rotation kind fills in the rotation's two fields."""

    box: tuple[int, int, int, int]
    status: Status
    label: str
    confidence: float
    position_m: tuple[float, float, float] | None
    quaternion_xyzw: tuple[float, float, float, float] | None = None
    rotation_confidence: float | None = None
    # The same in every task for as long as the object stays in view.
    id: int | None = None
    # The extent along the optical frame's x, y and z.
    size_m: tuple[float, float, float] | None = None


class ObjectsAnswer(msgspec.Struct, frozen=True):
    """A task's answers for every box. `known` with no objects means that nothing is there."""

    kind: str
    status: Status
    objects: list[ObjectAnswer]
    # Where the boxes came from: "given", "depth" or "image".
    boxes: str = ""


Answer = LabelAnswer | ObjectsAnswer


class Result(msgspec.Struct, frozen=True):
    """Every task's answer for one frame."""

    stamp: float | None
    tasks: dict[str, Answer]
    # Why a task says `no_data`, and what else is wrong with the frame. It is not part of the JSON form.
    problems: tuple[str, ...] = ()
    # The objects' masks and the surfaces, which are not part of the JSON form either.
    findings: Findings = Findings()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the plain values of its JSON form."""
        plain: dict[str, Any] = msgspec.json.decode(
            msgspec.json.encode({"stamp": self.stamp, "tasks": self.tasks})
        )
        return plain
