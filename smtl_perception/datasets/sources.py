"""Anything that frames can come from, labelled or not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2

from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import Box
from smtl_perception.datasets.bags import is_bag, read_frames
from smtl_perception.datasets.folders import depth_beside, images_in
from smtl_perception.datasets.layouts import find_dataset
from smtl_perception.datasets.sample import IMAGE_SUFFIXES, Sample
from smtl_perception.datasets.sequences import DEFAULT_FPS, by_frame, with_times
from smtl_perception.errors import SmtlError

_VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg"})


class Shot(NamedTuple):
    """A frame, with its boxes and its file where the source has them."""

    frame: Frame
    boxes: list[Box] | None = None
    image: Path | None = None


def read_source(
    path: Path, fps: float = DEFAULT_FPS, rgb_topic: str | None = None, depth_topic: str | None = None
) -> Iterator[Shot]:
    """Yield the frames of an image, a folder of images, a data set, a video or a bag."""
    if path.exists() and is_bag(path):
        return map(Shot, read_frames(path, rgb_topic, depth_topic))
    samples = find_dataset(path)
    if samples is None and path.is_dir():
        samples = [Sample(image, "", depth) for image, depth in images_in(path)]
    if samples:
        return _shots(with_times(samples, fps))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _shots([Sample(path, "", depth_beside(path))])
    if path.suffix.lower() in _VIDEO_SUFFIXES:
        return _video(path, fps)
    raise SmtlError(
        f"{path}: found no frames. Give an image, a folder of images, a data set, a video or a bag."
    )


def _shots(samples: Sequence[Sample]) -> Iterator[Shot]:
    for rows in by_frame(samples):
        frame = rows[0].load()
        yield Shot(frame, [row.box_in(frame) for row in rows if row.box] or None, rows[0].image)


def _video(path: Path, fallback_fps: float) -> Iterator[Shot]:
    # An absolute path cannot be taken for one of FFmpeg's network protocols.
    video = cv2.VideoCapture(str(path.resolve()))
    fps = video.get(cv2.CAP_PROP_FPS)
    try:
        for index in count():
            found, bgr = video.read()
            if not found and index == 0:
                raise SmtlError(
                    f"{path}: the video is damaged, or its codec is unknown. Convert it to H.264 MP4."
                )
            if not found:
                return
            stamp = index / (fps if fps > 0 else fallback_fps)
            yield Shot(Frame.of(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), stamp=stamp))
    finally:
        video.release()
