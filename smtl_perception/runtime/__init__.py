"""Running tasks on frames.

`perception` is the entry point, and holds one camera's state. A `task` is a compiled pack, whose `network`s
share the frozen stages of the `trunk`. `features` schedules a frame's work on the `thread_pool`, and
`engines` compute it. `backbone` and `pack_files` find the files, and `builtin/` holds the tasks that are
shipped.
"""

from smtl_perception.runtime.backbone import load_backbone
from smtl_perception.runtime.engines.onnx.engine import OnnxEngine
from smtl_perception.runtime.perception import CameraTask, Perception
from smtl_perception.runtime.task import Task, read_pack
from smtl_perception.runtime.trunk import Trunk

__all__ = ["CameraTask", "OnnxEngine", "Perception", "Task", "Trunk", "load_backbone", "read_pack"]
