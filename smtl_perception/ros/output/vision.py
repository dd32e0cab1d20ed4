"""Answers as vision_msgs, which has no status: an abstention has no hypothesis, and no_data no message."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vision_msgs.msg import (
    Classification,
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    LabelInfo,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
    VisionClass,
)

from smtl_perception.ros.output.geometry import pose_of, vector
from smtl_perception.runtime import CameraTask
from smtl_perception.tasks import LabelAnswer, ObjectAnswer, ObjectsAnswer

# LabelInfo's ids are uint16, and the last means "unlabelled".
_MOST_CLASSES = 2**16 - 1


class VisionTopic(NamedTuple):
    """A topic under a task's own, and how an answer and a header become its message."""

    suffix: str
    message_type: Any
    build: Callable[[Any, Any], Any]


def topics(*, per_box: bool) -> list[VisionTopic]:
    """List the ways in which a task's answers are published."""
    if not per_box:
        return [VisionTopic("classification", Classification, _classification)]
    return [
        VisionTopic("detections_2d", Detection2DArray, _detections_2d),
        VisionTopic("detections_3d", Detection3DArray, _detections_3d),
    ]


def label_info(task: CameraTask) -> LabelInfo:
    """List a task's labels."""
    labels = task.rule.labels[:_MOST_CLASSES]
    classes = [VisionClass(class_id=index, class_name=label) for index, label in enumerate(labels)]
    return LabelInfo(class_map=classes, threshold=float(task.rule.abstain_below))


def _classification(answer: LabelAnswer, header: Any) -> Classification:
    ranked = sorted(answer.probabilities.items(), key=lambda item: -item[1])
    results = [ObjectHypothesis(class_id=label, score=float(probability)) for label, probability in ranked]
    return Classification(header=header, results=[] if answer.status == "abstain" else results)


def _detections_2d(answer: ObjectsAnswer, header: Any) -> Detection2DArray:
    detections = []
    for found in answer.objects:
        detection, (x0, y0, x1, y1) = _detection(Detection2D, found, header), found.box
        box = detection.bbox
        box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        box.size_x, box.size_y = float(x1 - x0), float(y1 - y0)
        detections.append(detection)
    return Detection2DArray(header=header, detections=detections)


def _detections_3d(answer: ObjectsAnswer, header: Any) -> Detection3DArray:
    detections = []
    for found in answer.objects:
        if found.position_m:
            detection = _detection(Detection3D, found, header)
            # The size is along the camera's axes, so only the hypothesis has the rotation.
            detection.bbox.center = pose_of(found, rotated=False)
            detection.bbox.size = vector(found.size_m or (0, 0, 0))
            detections.append(detection)
    return Detection3DArray(header=header, detections=detections)


def _detection(message_type: Any, found: ObjectAnswer, header: Any) -> Any:
    detection = message_type(header=header, id="" if found.id is None else str(found.id))
    if found.status == "known":
        result = ObjectHypothesisWithPose()
        result.hypothesis = ObjectHypothesis(class_id=found.label, score=float(found.confidence))
        result.pose.pose = pose_of(found)
        detection.results = [result]
    return detection
