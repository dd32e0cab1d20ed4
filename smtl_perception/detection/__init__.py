"""Finding, measuring and tracking objects. No task has a say in it, so all tasks agree on boxes and ids.

`finder` chooses where the boxes come from: the caller, an `external` detector, or `segmentation`. That runs a
small `network` on the `channels` of a coarse point `cloud`, whose votes `grouping` and `instances` turn into
objects. `colour_split` parts flush ones, `limbs` attaches handles, and `held` finds one that is held up.
`surfaces` fits each supporting `plane`, `extents` measures an object, and `tracking` gives it an id.
`findings` holds what comes out.
"""

from smtl_perception.detection.finder import MAX_OBJECTS, ObjectFinder
from smtl_perception.detection.findings import Detection, Findings
from smtl_perception.detection.tracking import Track, Tracker

__all__ = ["MAX_OBJECTS", "Detection", "Findings", "ObjectFinder", "Track", "Tracker"]
