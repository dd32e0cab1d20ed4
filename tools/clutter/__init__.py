"""Rendered clutter, and the segmentation network that is trained on it.

`objects` and `scenes` make random tables, shelves and bins out of `solids`, which `tracer` renders with
`materials`. `sensor` adds a real camera's faults, `training` fits the `network`, and `regressions` fits what
turns its output into objects.
"""
