"""Scoring four tasks at once on a drive whose every frame has a known truth."""

from collections import defaultdict
from pathlib import Path

import msgspec

from smtl_perception.camera import Box
from smtl_perception.camera.regions import overlap
from smtl_perception.scoring.measures import LEAST_OVERLAP, rotation_error_deg
from smtl_perception.tasks import KINDS, LabelAnswer, ObjectsAnswer, Result
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG, rotated_axes

REACH_M = 1.5
_LEAST_VISIBLE = 0.9


class TrueObject(msgspec.Struct):
    """An object in view. Those that are whole and within reach are scored."""

    label: str
    box: Box
    quaternion_xyzw: tuple[float, float, float, float]
    position_m: tuple[float, float, float]
    visible: float


class Truth(msgspec.Struct):
    """What one frame shows; `place` is Unknown in a room that was not taught."""

    place: str
    scene: str
    objects: list[TrueObject]


def read_truths(path: Path) -> list[Truth]:
    """Read one JSON line for each frame."""
    return msgspec.json.Decoder(Truth).decode_lines(path.read_bytes())


class DriveScore:
    """Whether each answer so far was right, by task. A missed object and an abstention are not."""

    def __init__(self) -> None:
        self.right: dict[str, list[bool]] = defaultdict(list)

    def add(self, result: Result, truth: Truth) -> None:
        """Score one frame."""
        near = [x for x in truth.objects if x.visible >= _LEAST_VISIBLE and x.position_m[2] <= REACH_M]
        for name, answer in result.tasks.items():
            if isinstance(answer, LabelAnswer):
                wanted = truth.place if KINDS[answer.kind].is_open_set else truth.scene
                self.right[name].append(answer.status != "abstain" and answer.label == wanted)
            else:
                self.right[name] += [_is_reported(true_object, answer) for true_object in near]


def _is_reported(true_object: TrueObject, answer: ObjectsAnswer) -> bool:
    return any(
        overlap(found.box, true_object.box) >= LEAST_OVERLAP
        and (found.status, found.label) == ("known", true_object.label)
        and (
            found.quaternion_xyzw is None
            or rotation_error_deg(
                rotated_axes(found.quaternion_xyzw), rotated_axes(true_object.quaternion_xyzw)
            )
            < HIT_DEG
        )
        for found in answer.objects
    )
