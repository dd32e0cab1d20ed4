"""Reading and writing ROS bags without ROS.

`files` opens a bag, using `salvage` and `sqlite_salvage` where it is damaged. `topics` finds a camera in it,
and `frames` pairs and decodes its images, with what `realsense` knows of the RealSense Viewer's recordings.
`samples` labels them, by a table of `spans` or the bag's `truth` topic, and keeps them in `storage`.
`writer` writes samples as a bag, and `messages` makes the messages for that.
"""

from smtl_perception.datasets.bags.files import Bag, open_bag
from smtl_perception.datasets.bags.frames import read_frames
from smtl_perception.datasets.bags.writer import write_bag

__all__ = ["Bag", "open_bag", "read_frames", "write_bag"]
