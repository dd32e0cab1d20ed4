"""From a queued frame's serialised messages to a `Frame`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from smtl_perception.camera import Frame
from smtl_perception.camera.messages import FrameBuilder
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import Pair
from smtl_perception.camera.transforms import Transforms, up_in
from smtl_perception.errors import SmtlError
from smtl_perception.ros.input.frame_queue import QueuedFrame
from smtl_perception.ros.input.serialised import SerialisedMessage
from smtl_perception.ros.settings import Settings


class FrameDecoder:
    """Decodes one camera's frames, on one thread. The settings may change from frame to frame."""

    def __init__(self, transforms: Transforms | None, rgb_topic: str, depth_topic: str) -> None:
        self._transforms, self._topics = transforms, (rgb_topic, depth_topic)
        self._is_16_bit = False
        self._options = CameraOptions()
        self._builder = FrameBuilder(self._options, transforms, *self._topics)

    def affects_later_frames(self, colour: SerialisedMessage, settings: Settings) -> bool:
        """Whether something is remembered of this frame: the bits in use, or how the camera was turned."""
        if self._is_16_bit or self._transforms is None:
            return self._is_16_bit
        return up_in(self._transforms, colour.frame_id, colour.stamp_s, settings.fixed_frame) is not None

    def decode(self, queued: QueuedFrame, settings: Settings) -> tuple[Frame, Any]:
        """Return the frame and its header. Bad colour is an error; bad depth or calibration is left out."""
        if (options := settings.camera_options()) != self._options:
            self._options, self._builder = options, FrameBuilder(options, self._transforms, *self._topics)
        colour = queued.pair.colour.deserialise()
        self._is_16_bit = "16" in getattr(colour, "encoding", getattr(colour, "format", ""))
        problems: list[str] = []
        depth = next(iter(_readable([queued.pair.depth], "Depth", problems)), None)
        infos = _readable(queued.infos, "camera_info", problems)
        depth_infos = _readable(queued.depth_infos, "The depth's camera_info", problems)
        frame = self._builder.build(Pair(colour, depth), infos, depth_infos)
        if length := np.linalg.norm(settings.camera_up):
            frame = replace(frame, up=np.divide(settings.camera_up, length), up_source="tf")
        return replace(frame, problems=(*problems, *frame.problems)), colour.header


def _readable(messages: Iterable[SerialisedMessage | None], name: str, problems: list[str]) -> list[Any]:
    """Deserialise the messages, and add a sentence to `problems` for each that is damaged."""
    readable = []
    for message in filter(None, messages):
        try:
            readable.append(message.deserialise())
        except SmtlError as error:
            problems.append(f"{name} is not used: {error}")
    return readable
