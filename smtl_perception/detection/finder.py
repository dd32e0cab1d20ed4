"""Choosing where a frame's boxes come from."""

from smtl_perception.camera import Box, Frame
from smtl_perception.camera.orientation import turns_to_upright
from smtl_perception.camera.regions import MAX_BOXES
from smtl_perception.detection.extents import measure_boxes
from smtl_perception.detection.findings import Findings
from smtl_perception.detection.segmentation import segment
from smtl_perception.errors import SmtlError

BOX_SOURCES = ("auto", "depth", "image")
MAX_OBJECTS = 32
# An uncalibrated image below this size is taken for a crop of one object, not a camera's frame.
_SMALLEST_FRAME_SIDES = (240, 320)


class ObjectFinder:
    """Finds one camera's objects. From one stamped frame to the next, it remembers which way up that is."""

    def __init__(self, source: str = "auto", max_objects: int = MAX_OBJECTS) -> None:
        if source not in BOX_SOURCES:
            raise SmtlError(f"boxes is {source!r}; choose from: {', '.join(BOX_SOURCES)}.")
        if not 1 <= max_objects <= MAX_BOXES:
            raise SmtlError(f"max_objects is {max_objects}; give 1 to {MAX_BOXES}.")
        self._source, self._max_objects = source, max_objects
        self._stream_has_depth, self._quarter_turns, self._is_settled = False, 0, False

    def find(self, frame: Frame, given: list[Box] | None = None) -> Findings:
        """Measure the given boxes, or segment the frame, or take the whole image for one object."""
        source = "given" if given is not None else self._choose(frame)
        quarter_turns = turns_to_upright(frame.up, 0 if frame.stamp is None else self._quarter_turns)
        if source == "depth":
            findings = segment(
                frame,
                self._max_objects,
                quarter_turns,
                is_settled=self._is_settled and frame.stamp is not None,
            )
        else:
            boxes = [(0, 0, *frame.size)] if given is None else given
            findings = Findings(
                source, measure_boxes(frame, boxes, quarter_turns), quarter_turns=quarter_turns
            )
        if frame.stamp is not None:
            self._quarter_turns = findings.quarter_turns
            self._is_settled |= bool(findings.detections and findings.surfaces)
        return findings

    def reset(self) -> None:
        """Forget whether the stream has had depth, and which way up it is."""
        self._stream_has_depth, self._quarter_turns, self._is_settled = False, 0, False

    def _choose(self, frame: Frame) -> str:
        if self._source != "auto":
            return self._source
        shorter, longer = sorted(frame.size)
        is_large = shorter >= _SMALLEST_FRAME_SIDES[0] and longer >= _SMALLEST_FRAME_SIDES[1]
        is_frame = frame.intrinsics is not None or is_large
        # When depth is refused or a stream loses it, the room must not turn into one large object.
        has_depth = frame.depth_m is not None or frame.is_depth_refused
        if frame.stamp is not None:
            self._stream_has_depth |= is_frame and has_depth
            has_depth = self._stream_has_depth
        return "depth" if is_frame and has_depth else "image"
