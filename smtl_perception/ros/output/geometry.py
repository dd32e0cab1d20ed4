"""An object's place as geometry_msgs, in the colour camera's optical frame."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Pose, TransformStamped, Vector3

from smtl_perception.tasks import ObjectAnswer, ObjectsAnswer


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
