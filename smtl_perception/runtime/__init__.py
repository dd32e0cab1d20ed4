"""Running tasks on frames.

`perception` is the entry point, and holds one camera's state. A `task` is a compiled pack, whose `network`s
share the frozen stages of the `trunk`. `features` schedules a frame's work on the `thread_pool`, and
`engines` compute it. `backbone` and `pack_files` find the files, and `builtin/` holds the tasks that are
shipped.
"""
