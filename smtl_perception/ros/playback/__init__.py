"""Feeding recorded frames to the node.

`driver` runs the node in a `process` of its own, on `loopback` if asked. `bag_feed` feeds it in real time,
and `lockstep` one frame at a time. `player` publishes a bag, and `pacing` says when each frame is due.
"""
