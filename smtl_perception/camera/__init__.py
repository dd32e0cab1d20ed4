"""Camera messages and arrays to checked frames, and regions of frames to the network's pictures.

`decoding`, `rvl`, `bit_depth`, `selection`, `pairing`, `headers` and `messages` make a `Frame` of a camera's
messages, as `options` says. `calibration` and `lens` are the camera model. `depth` decides units and
validity, `infrared` tells what is not depth, and `registration` moves depth to the colour's view.
`transforms` and `mounting` tell which way is up, and `orientation` turns a frame upright. `regions`,
`geometry`, `encodings` and `surface_plus` crop and encode it, and `blank` tells a picture that shows nothing.
"""

from smtl_perception.camera.calibration import Intrinsics
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import Box, checked_boxes, resize

__all__ = ["Box", "Frame", "Intrinsics", "checked_boxes", "resize"]
