"""Finding, measuring and tracking objects. No task has a say in it, so all tasks agree on boxes and ids.

`finder` chooses where the boxes come from: the caller, an `external` detector, or the `segmentation` of
depth, whose steps are the other modules. `extents` measures an object, and `tracking` gives it an id.
"""

from smtl_perception.detection.finder import ObjectFinder
from smtl_perception.detection.segmentation import MAX_OBJECTS, Detection
from smtl_perception.detection.tracking import Track, Tracker

__all__ = ["MAX_OBJECTS", "Detection", "ObjectFinder", "Track", "Tracker"]
