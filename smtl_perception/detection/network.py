"""Running the segmentation network, which `tools/clutter` trains on rendered scenes."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import msgspec

from smtl_perception.arrays import Array
from smtl_perception.camera.orientation import turned_box, turned_image
from smtl_perception.detection.channels import network_input
from smtl_perception.detection.colour_split import split_by_colour
from smtl_perception.detection.grouping import SURFACE_LOGIT
from smtl_perception.detection.instances import Instance, Regressions, find_instances

NETWORK_FILE = Path(__file__).with_name("segmentation.onnx")
REGRESSIONS_FILE = NETWORK_FILE.with_suffix(".json")


@cache
def _load() -> tuple[Any, Regressions]:
    """Open the network once, on the processor, for all cameras and threads."""
    # Whoever only reads or scores data imports this package too, and should not wait for ONNX Runtime.
    from smtl_perception.onnx_sessions import open_session

    regressions = msgspec.json.decode(REGRESSIONS_FILE.read_bytes(), type=Regressions)
    return open_session(NETWORK_FILE.read_bytes(), keeps_memory=True), regressions


def run_network(session: Any, channels: Array, shape: tuple[int, ...]) -> Array:
    """Return the output for a grid of `shape`, without its padding, on which the network was not trained."""
    output: Array = session.run(None, {"input": channels[None]})[0][0]
    return output[:, : (shape[0] + 1) // 2, : (shape[1] + 1) // 2].copy()


def segment_grid(
    rgb: Array, depth_m: Array, cell_radians: float, quarter_turns: int
) -> tuple[list[Instance], Array]:
    """Return a grid's objects, and a uint8 mask of its supporting surfaces.

    The grid is given after the quarter turns, and the answers are turned back.
    """
    session, regressions = _load()
    channels = network_input(rgb, depth_m, cell_radians)
    rows, columns = depth_m.shape
    output = run_network(session, channels, (rows, columns))
    back = -quarter_turns % 4
    instances = [
        Instance(turned_box(box, back, (columns, rows)), turned_image(cells, back), score)
        for instance in find_instances(channels, output, (rows, columns), regressions)
        for box, cells, score in split_by_colour(instance, rgb)
    ]
    is_surface = (output[SURFACE_LOGIT] > 0).view("u1")
    surface = cv2.resize(is_surface, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)[:rows, :columns]
    return instances, turned_image(surface, back)
