"""Finding, measuring and tracking objects. No task has a say in it, so all tasks agree on boxes and ids.

`finder` chooses where the boxes come from: the caller, an `external` detector, or the `segmentation` of
depth, whose steps are the other modules. `extents` measures an object, and `tracking` gives it an id.
"""
