"""Following one camera when several publish on the same topics."""

import math
from difflib import SequenceMatcher

# A camera that has been silent for this long may be replaced by another.
_SILENCE_S = 1.0
# One that was heard before must also send this many images in a row, or two slow cameras would alternate.
_IMAGES_IN_A_ROW = 3
_REMEMBERED_CAMERAS = 16
_IGNORED_FOR_S = 3.0


class CameraSelector:
    """Tells cameras apart by `frame_id`. The caller passes the time in, so the node and bags behave alike."""

    def __init__(self) -> None:
        self.frame_id: str | None = None
        self._heard_s: dict[str, float] = {}
        self._followed_s = self._selected_s = -math.inf
        self._others_in_a_row = 0

    def accepts_colour(self, frame_id: str, now_s: float) -> bool:
        """Note a colour image, and say whether it comes from the camera that is followed from now on."""
        is_new = self._heard_s.pop(frame_id, None) is None
        self._heard_s[frame_id] = now_s
        if len(self._heard_s) > _REMEMBERED_CAMERAS:
            del self._heard_s[next(iter(self._heard_s))]
        if frame_id != self.frame_id:
            self._others_in_a_row += 1
            has_stopped = now_s - self._followed_s >= _SILENCE_S
            if not has_stopped or not (is_new or self._others_in_a_row >= _IMAGES_IN_A_ROW):
                return False
            self.frame_id, self._selected_s = frame_id, now_s
        self._followed_s, self._others_in_a_row = now_s, 0
        return True

    def accepts_other(self, frame_id: str, now_s: float) -> bool:
        """Say whether depth, a calibration or detections belong to the followed camera and no other.

        Their frame may have another name than colour's, such as `front_depth` beside `front_rgb`.
        """
        ignored = self.ignored(now_s)
        if not ignored or frame_id == self.frame_id:
            return True
        own, *others = (SequenceMatcher(None, frame_id, x).ratio() for x in (self.frame_id or "", *ignored))
        return own > max(others)

    def ignored(self, now_s: float) -> list[str]:
        """Name the other cameras that are publishing."""
        since_s = max(self._selected_s, now_s - _IGNORED_FOR_S)
        return sorted(
            name for name, at_s in self._heard_s.items() if at_s >= since_s and name != self.frame_id
        )
