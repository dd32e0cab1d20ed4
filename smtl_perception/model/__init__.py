"""What is learned, and how it is stored.

`resnet` is the network's shape, `inputs` says what a task feeds it and reads from it, `methods` are the ways
to adapt it, `pack` is a task's file, and `names` checks the names of tasks and labels.
"""

from smtl_perception.model.inputs import InputSpec, Stream, Tap
from smtl_perception.model.pack import SUFFIX, Header, Pack

__all__ = ["SUFFIX", "Header", "InputSpec", "Pack", "Stream", "Tap"]
