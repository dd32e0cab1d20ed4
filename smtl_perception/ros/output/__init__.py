"""From answers to topics.

`publishers` owns the topics. `conversion` builds our own messages, `vision` vision_msgs, `geometry` poses
and transforms, and `markers` RViz markers. `visualiser` draws on a thread of its own.
"""

from smtl_perception.ros.output.conversion import from_message
from smtl_perception.ros.output.publishers import Outputs

__all__ = ["Outputs", "from_message"]
