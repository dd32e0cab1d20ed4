"""Reading videos. PyAV is imported on use, since it is slow to load and the node needs none."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from smtl_perception.camera import Frame
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg"})
_log = logging.getLogger(__name__)


def enable_ffmpeg_log() -> None:
    """Let `read_video` notice the damage that FFmpeg steps over with no more than a line in its log.

    The log level is the whole process's, so it is for a program to call this, and not for a library.
    """
    import av

    av.logging.set_level(av.logging.ERROR)


def read_video(path: Path, fps: float = DEFAULT_FPS) -> Iterator[Frame]:
    """Yield upright frames, with seconds since the start. After damage, it goes on at the next keyframe."""
    import av

    count, stamp_s, is_damaged, is_decodable = 0, 0.0, False, True
    with ExitStack() as stack:
        logged_errors = stack.enter_context(av.logging.Capture())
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
                is_decodable = not packet.is_corrupt and (
                    packet.is_keyframe or (is_decodable and not logged_errors)
                )
                is_damaged = is_damaged or bool(logged_errors) or packet.is_corrupt
                logged_errors.clear()
                try:  # The last packet is empty, and asks for the pictures that the decoder still holds.
                    pictures = stream.decode(packet) if is_decodable or not packet.size else []
                except av.FFmpegError:
                    pictures, is_decodable, is_damaged = [], False, True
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
