"""Reading and writing videos. PyAV is imported on use, since it is slow to load and the node needs none."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import resize
from smtl_perception.datasets.stills import pause_s
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged

_PICTURES_FOR_SIZE = 10
_TICK_S = Fraction(1, 30_000)
_log = logging.getLogger(__name__)


def read_video(path: Path, fps: float = DEFAULT_FPS) -> Iterator[Frame]:
    """Yield upright frames, with seconds since the start. Damage costs those up to the next key frame."""
    import av

    count, stamp_s, is_damaged, is_sound = 0, 0.0, False, True
    with ExitStack() as stack:
        # FFmpeg steps over a damaged container with no more than a line in its log.
        stack.callback(av.logging.set_level, av.logging.get_level())
        av.logging.set_level(av.logging.ERROR)
        faults = stack.enter_context(av.logging.Capture())
        try:
            # An absolute path cannot be taken for one of FFmpeg's network protocols.
            video = stack.enter_context(av.open(str(path.resolve())))
            stream = video.streams.best("video")
            if not isinstance(stream, av.VideoStream) or not (decoder := stream.codec_context):
                raise SmtlError(f"{path} has no pictures in a known codec. Convert it to H.264 MP4.")
            decoder.thread_count, decoder.options = 1, {"err_detect": "explode"}
            start_s = float((stream.start_time or 0) * (stream.time_base or 0))
            # AVI has no times for pictures that are stored out of order.
            is_timed = not (video.format.name == "avi" and decoder.has_b_frames)
            for packet in video.demux(stream):
                is_sound = not packet.is_corrupt and (packet.is_keyframe or (is_sound and not faults))
                is_damaged = is_damaged or bool(faults) or packet.is_corrupt
                faults.clear()
                try:  # The last packet is empty, and asks for the pictures that the decoder still holds.
                    pictures = stream.decode(packet) if is_sound or not packet.size else []
                except av.FFmpegError:
                    pictures, is_sound, is_damaged = [], False, True
                for picture in pictures:
                    next_s = stamp_s + bool(count) / float(stream.guessed_rate or fps)
                    stamp_s = picture.time - start_s if is_timed and picture.time is not None else next_s
                    rgb = np.rot90(picture.to_ndarray(format="rgb24"), round(picture.rotation / 90))
                    count += 1
                    yield Frame.of(np.ascontiguousarray(rgb), stamp=max(0.0, stamp_s))
        except av.FFmpegError as error:
            if not count:
                raise SmtlError(f"{path} cannot be read ({error.strerror}). Copy it again.") from error
            is_damaged = True
    if not count:
        raise SmtlError(f"{path}: the video is damaged or cut off before its first frame. Copy it again.")
    if is_damaged:
        _log.warning("%s is damaged or cut off. Its %d whole frames were read.", path, count)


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
            picture = av.VideoFrame.from_ndarray(_fitted(rgb, (encoder.width, encoder.height)), "rgb24")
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


def _fitted(rgb: Array, size: tuple[int, int]) -> Array:
    scale = min(size[0] / rgb.shape[1], size[1] / rgb.shape[0])
    width, height = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    return cv2.copyMakeBorder(
        resize(rgb, (width, height)), 0, size[1] - height, 0, size[0] - width, cv2.BORDER_CONSTANT
    )
