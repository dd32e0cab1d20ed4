"""Answers as messages, and back."""

import math
from typing import Any

from smtl_perception.msg import Guess as GuessMessage
from smtl_perception.msg import Label, Object, Objects
from smtl_perception.tasks import Answer, Guess, LabelAnswer, ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.answers import Status

_STATUSES: dict[int, Status] = {
    Label.NO_DATA: "no_data",
    Label.KNOWN: "known",
    Label.UNKNOWN: "unknown",
    Label.ABSTAIN: "abstain",
}
_CODES = {status: code for code, status in _STATUSES.items()}


def to_message(answer: Answer, header: Any) -> Label | Objects:
    """Return a task's answer as the message that it publishes."""
    if isinstance(answer, ObjectsAnswer):
        objects = [_object_message(found) for found in answer.objects]
        status = _CODES[answer.status]
        return Objects(header=header, kind=answer.kind, status=status, objects=objects, boxes=answer.boxes)
    return Label(
        header=header,
        kind=answer.kind,
        **_guess_fields(answer),
        labels=list(answer.probabilities),
        probabilities=[float(probability) for probability in answer.probabilities.values()],
        has_single=answer.single is not None,
        single=GuessMessage(**_guess_fields(answer.single or Guess("no_data"))),
    )


def from_message(message: Label | Objects) -> Answer:
    """Return the answer that a message was made from."""
    if isinstance(message, Objects):
        objects = [*map(_object_answer, message.objects)]
        return ObjectsAnswer(message.kind, _STATUSES[message.status], objects, message.boxes)
    return LabelAnswer(
        message.kind,
        *_guess(message),
        probabilities=dict(zip(message.labels, message.probabilities, strict=True)),
        single=Guess(*_guess(message.single)) if message.has_single else None,
    )


def _guess_fields(guess: Guess | LabelAnswer | ObjectAnswer) -> dict[str, Any]:
    return {"status": _CODES[guess.status], "label": guess.label, "confidence": float(guess.confidence)}


def _guess(message: Any) -> tuple[Status, str, float]:
    return _STATUSES[message.status], message.label, message.confidence


def _object_message(found: ObjectAnswer) -> Object:
    return Object(
        box=[int(edge) for edge in found.box],
        id=-1 if found.id is None else found.id,
        **_guess_fields(found),
        has_position=found.position_m is not None,
        position_m=[*map(float, found.position_m or [math.nan] * 3)],
        has_size=found.size_m is not None,
        size_m=[*map(float, found.size_m or [math.nan] * 3)],
        has_rotation=found.quaternion_xyzw is not None,
        quaternion_xyzw=[*map(float, found.quaternion_xyzw or [math.nan] * 4)],
        rotation_confidence=math.nan
        if found.rotation_confidence is None
        else float(found.rotation_confidence),
    )


def _object_answer(message: Object) -> ObjectAnswer:
    return ObjectAnswer(
        tuple(message.box.tolist()),
        *_guess(message),
        position_m=tuple(message.position_m.tolist()) if message.has_position else None,
        quaternion_xyzw=tuple(message.quaternion_xyzw.tolist()) if message.has_rotation else None,
        rotation_confidence=message.rotation_confidence if message.has_rotation else None,
        id=None if message.id < 0 else message.id,
        size_m=tuple(message.size_m.tolist()) if message.has_size else None,
    )
