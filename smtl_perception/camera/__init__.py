"""Camera messages and arrays to checked frames, and regions of frames to the network's pictures.

`decoding`, `rvl`, `selection`, `pairing` and `messages` make a `Frame` of a camera's messages. `depth`
decides units and validity. `regions`, `geometry`, `encodings` and `surface_plus` crop and encode it, and
`blank` tells a picture that shows nothing.
"""

from smtl_perception.camera.calibration import Intrinsics
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import Box, checked_boxes, resize

__all__ = ["Box", "Frame", "Intrinsics", "checked_boxes", "resize"]
