"""Running the segmentation network, which `tools/clutter` trains on rendered scenes."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2

from smtl_perception.arrays import Array
from smtl_perception.camera.orientation import turned_box, turned_image
from smtl_perception.detection.channels import network_input
from smtl_perception.detection.instances import SURFACE_LOGIT, Instance, find_instances

NETWORK_FILE = Path(__file__).with_name("segmentation.onnx")


@cache
def network_session() -> Any:
    """Open the network once, on the processor, for all cameras and threads."""
    # Whoever only reads or scores data imports this package too, and should not wait for ONNX Runtime.
    from smtl_perception.onnx_sessions import open_session

    return open_session(NETWORK_FILE.read_bytes(), keeps_memory=True)


def segment_grid(
    rgb: Array, depth_m: Array, cell_radians: float, quarter_turns: int
) -> tuple[list[Instance], Array]:
    """Return a grid's objects, and a uint8 mask of its supporting surfaces.

    The network sees the grid after the quarter turns, and its answers are turned back.
    """
    rgb, depth_m = turned_image(rgb, quarter_turns), turned_image(depth_m, quarter_turns)
    output = network_session().run(None, {"input": network_input(rgb, depth_m, cell_radians)[None]})[0][0]
    rows, columns = depth_m.shape
    back = -quarter_turns % 4
    instances = [
        Instance(turned_box(box, back, (columns, rows)), turned_image(cells, back), score)
        for box, cells, score in find_instances(output, (rows, columns))
    ]
    is_surface = (output[SURFACE_LOGIT] > 0).view("u1")
    surface = cv2.resize(is_surface, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)[:rows, :columns]
    return instances, turned_image(surface, back)
