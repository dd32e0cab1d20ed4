"""The recent messages of a camera_info topic, on which more than one sensor may publish."""

from __future__ import annotations

from collections import deque
from operator import attrgetter
from typing import TYPE_CHECKING

from smtl_perception.camera.messages import RECENT_INFOS

if TYPE_CHECKING:
    from smtl_perception.ros.input.serialised import SerialisedMessage

_REMEMBERED_FRAMES = 16


class RecentCalibrations:
    """Keeps each frame_id's messages apart, so that a busy sensor cannot push out one that was sent once."""

    def __init__(self) -> None:
        self._by_frame: dict[str | None, deque[SerialisedMessage]] = {}

    def add(self, message: SerialisedMessage) -> None:
        """Keep a message."""
        recent = self._by_frame.pop(message.frame_id, None) or deque(maxlen=RECENT_INFOS)
        recent.append(message)
        self._by_frame[message.frame_id] = recent
        if len(self._by_frame) > _REMEMBERED_FRAMES:
            self.forget(next(iter(self._by_frame)))

    def forget(self, frame_id: str | None) -> None:
        """Drop one frame's messages."""
        self._by_frame.pop(frame_id, None)

    def candidates(self, stamp_s: float) -> list[SerialisedMessage]:
        """Return each frame's messages that have an image's stamp, or else its latest's, oldest first."""
        found: list[SerialisedMessage] = []
        for recent in self._by_frame.values():
            has_stamp = any(message.stamp_s == stamp_s for message in recent)
            wanted_s = stamp_s if has_stamp else recent[-1].stamp_s
            # Frozen stamps are all the same, and a calibration that is repeated need be read only once.
            found += {x.content: x for x in recent if x.stamp_s == wanted_s}.values()
        return sorted(found, key=attrgetter("arrival_s"))
