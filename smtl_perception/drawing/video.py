"""Writing MP4 videos. PyAV is imported on use, since it is slow to load and the node needs none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import resize
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged
from smtl_perception.stamps import pause_s

_PICTURES_FOR_SIZE = 10
_TICK_S = Fraction(1, 30_000)


@contextmanager
def new_video(
    path: Path, *, replace: bool = False, fps: float = DEFAULT_FPS
) -> Iterator[Callable[[Array, float | None], None]]:
    """Yield a function that takes an RGB picture and its stamp. The file appears when the block ends."""
    import av

    if path.suffix.lower() != ".mp4":
        raise SmtlError(f"{path}: videos are written as MP4. Name it {path.stem}.mp4.")
    # A picture waits for the next, which says how long it lasts. The first few also settle the size.
    held: list[tuple[Array, float | None]] = []
    start, length = 0, round(1 / fps / _TICK_S)

    def write(keep: int) -> None:
        nonlocal start, length
        if not start:
            height, width = np.max([rgb.shape[:2] for rgb, _ in held], axis=0).tolist()
            encoder.width, encoder.height = width + width % 2, height + height % 2
        while len(held) > keep:
            rgb, stamp_s = held.pop(0)
            if held:
                length = max(1, round(pause_s(stamp_s or 0, held[0][1] or 0, fps) / _TICK_S))
            picture = av.VideoFrame.from_ndarray(_letterboxed(rgb, (encoder.width, encoder.height)), "rgb24")
            picture.pts, start = start, start + length
            for packet in stream.encode(picture):  # Without B-frames, the encoder holds nothing back.
                packet.duration = length
                try:
                    video.mux(packet)
                except OSError as error:  # Named here, or another staged output would take it for its own.
                    raise SmtlError(f"{path} was not written ({error.strerror}). Make room there.") from error

    def add(rgb: Array, stamp_s: float | None) -> None:
        held.append((rgb, stamp_s))
        if start or len(held) == _PICTURES_FOR_SIZE:
            write(keep=1)

    with staged(path, replace=replace) as draft, av.open(str(draft.resolve()), "w", "mp4") as video:
        stream = video.add_stream("mpeg4", options={"qmin": "3", "qmax": "3", "threads": "1"})
        encoder = stream.codec_context
        encoder.time_base = _TICK_S
        yield add
        if not held:
            raise SmtlError(f"{path.name}: there were no frames to put in the video.")
        write(keep=0)


def _letterboxed(rgb: Array, size: tuple[int, int]) -> Array:
    scale = min(size[0] / rgb.shape[1], size[1] / rgb.shape[0])
    width, height = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    return cv2.copyMakeBorder(
        resize(rgb, (width, height)), 0, size[1] - height, 0, size[0] - width, cv2.BORDER_CONSTANT
    )
