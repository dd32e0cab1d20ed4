"""From the camera's topics to a frame that waits for the worker.

`subscription` receives `serialised` messages, and `frame_queue` pairs them and keeps the newest, with their
`calibrations`. `decoder` makes a frame of them, with the transforms of `tf_listener`. `rates` limits how
often each task answers, and `health` explains a silent or faulty input.
"""

from smtl_perception.ros.input.frame_queue import FrameQueue
from smtl_perception.ros.input.serialised import SerialisedMessage
from smtl_perception.ros.input.subscription import InputSubscription

__all__ = ["FrameQueue", "InputSubscription", "SerialisedMessage"]
