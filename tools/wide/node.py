"""The rows that go through the node. Each cell is one frame, sent when the one before is answered."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from smtl_perception.camera.frame import Frame
from smtl_perception.datasets.bags.writer import CameraWriter
from smtl_perception.ros.playback.driver import isolated_node
from tools.stress import LoadFeed, SerialisedFrame, processor_s
from tools.wide.frames import SIZES, VGA, copies, scene
from tools.wide.measure import Cost, Inputs, Row, peak_mb

_FRAMES, _PATIENCE_S = 20, 10.0


def rows(inputs: Inputs) -> Iterator[Row]:
    """Yield the rows."""
    yield Row("The node, segmentation", SIZES, partial(_cost, inputs, "auto", len(inputs.packs)))
    yield Row("The node, 1 box, tasks", (len(inputs.packs), 20, 40), partial(_cost, inputs, "image"))


def _cost(inputs: Inputs, boxes: str, tasks: int, size: str = VGA) -> Cost:
    contents: list[bytes] = []
    rgb, depth_mm, camera = scene(inputs.data, size)
    CameraWriter(lambda *record: contents.append(record[-1])).frame(0, Frame.of(rgb, depth_mm, 0, camera))
    with isolated_node([copies(inputs, tasks)], {"boxes": boxes}) as driver:
        feed = LoadFeed(driver)
        before_s = processor_s(driver.process)
        for _ in range(_FRAMES):
            number = feed.send(SerialisedFrame(*contents), time.time())
            while not feed.ages_ms(number):
                if time.monotonic() - feed.sent_s[number] > _PATIENCE_S:
                    raise TimeoutError(f"A {size} frame was not answered.\n{driver.process.log}")
                time.sleep(0.01)
        status = Path(f"/proc/{driver.process.process.pid}/status").read_text()
        return Cost((processor_s(driver.process) - before_s) / _FRAMES, peak_mb(status))
