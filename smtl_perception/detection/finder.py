"""Choosing where a frame's boxes come from."""

from smtl_perception.camera import Box, Frame
from smtl_perception.camera.regions import MAX_BOXES
from smtl_perception.detection.extents import extents_in
from smtl_perception.detection.segmentation import MAX_OBJECTS, Detection, segment_objects
from smtl_perception.errors import SmtlError

BOX_SOURCES = ("auto", "depth", "image")
# An uncalibrated image below this size is taken for a crop of one object, not a camera's frame.
_SMALLEST_FRAME = (320, 240)


class ObjectFinder:
    """Finds a frame's boxes, and what depth says of each."""

    def __init__(self, source: str = "auto", max_objects: int = MAX_OBJECTS) -> None:
        if source not in BOX_SOURCES:
            raise SmtlError(f"boxes is {source!r}; choose from: {', '.join(BOX_SOURCES)}.")
        if not 1 <= max_objects <= MAX_BOXES:
            raise SmtlError(f"max_objects is {max_objects}; give 1 to {MAX_BOXES}.")
        self._source, self._max_objects = source, max_objects
        self._stream_has_depth = False

    def find(self, frame: Frame, given: list[Box] | None = None) -> tuple[str, list[Detection] | None]:
        """Measure the given boxes, or segment the depth, or take the whole image for one.

        Return the source of the boxes, and the detections, which are None if that source had no data.
        """
        source = "given" if given is not None else self._choose(frame)
        if source == "depth":
            return source, segment_objects(frame, self._max_objects)
        boxes = [(0, 0, *frame.size)] if given is None else given
        return source, list(map(Detection, boxes, extents_in(frame, boxes)))

    def reset(self) -> None:
        """Forget whether the stream has had depth."""
        self._stream_has_depth = False

    def _choose(self, frame: Frame) -> str:
        if self._source != "auto":
            return self._source
        width, height = frame.size
        is_frame = frame.intrinsics is not None or (
            width >= _SMALLEST_FRAME[0] and height >= _SMALLEST_FRAME[1]
        )
        from_depth = is_frame and frame.depth_m is not None
        # When a stream loses its depth, the room must not turn into one large object.
        if frame.stamp is not None:
            self._stream_has_depth |= from_depth
            from_depth = is_frame and self._stream_has_depth
        return "depth" if from_depth else "image"
