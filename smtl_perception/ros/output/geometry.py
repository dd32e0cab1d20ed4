"""An object's place as geometry_msgs, in the frame that the colour image's header names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, TransformStamped, Vector3
from msgspec.structs import replace

from smtl_perception.camera.transforms import OPTICAL_TO_BODY
from smtl_perception.tasks import Answer, ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.rotation.arithmetic import rotated_axes, to_quaternion


def in_body_axes(answer: Answer) -> Answer:
    """Restate positions, sizes and rotations for a frame at the same place with x forward and z up."""
    if not isinstance(answer, ObjectsAnswer):
        return answer
    return replace(answer, objects=[_object_in_body_axes(found) for found in answer.objects])


def _object_in_body_axes(found: ObjectAnswer) -> ObjectAnswer:
    position_m, size_m, quaternion = found.position_m, found.size_m, found.quaternion_xyzw
    return replace(
        found,
        position_m=position_m and tuple((OPTICAL_TO_BODY @ position_m).tolist()),
        size_m=size_m and tuple(np.abs(OPTICAL_TO_BODY @ size_m).tolist()),
        quaternion_xyzw=quaternion and to_quaternion(OPTICAL_TO_BODY @ rotated_axes(quaternion).T),
    )


def pose_of(found: ObjectAnswer, *, rotated: bool = True) -> Pose:
    """Return an object's pose. What is not known stays zero, or unrotated."""
    pose = Pose()
    if found.position_m:
        pose.position.x, pose.position.y, pose.position.z = map(float, found.position_m)
    if rotated and found.quaternion_xyzw and found.status == "known":
        turn = pose.orientation
        turn.x, turn.y, turn.z, turn.w = map(float, found.quaternion_xyzw)
    return pose


def vector(values: Sequence[float]) -> Vector3:
    """Return x, y and z as a message."""
    return Vector3(x=float(values[0]), y=float(values[1]), z=float(values[2]))


def transforms(answer: ObjectsAnswer, header: Any, prefix: str) -> list[TransformStamped]:
    """Return the frame <prefix>/<id> of each known object that has a position."""
    frames = []
    for index, found in enumerate(answer.objects):
        if found.status == "known" and found.position_m:
            child = f"{prefix}/{index if found.id is None else found.id}"
            frame = TransformStamped(header=header, child_frame_id=child)
            frame.transform.translation = vector(found.position_m)
            frame.transform.rotation = pose_of(found).orientation
            frames.append(frame)
    return frames
