"""Writing pictures as a video."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.regions import resize
from smtl_perception.datasets.sequences import DEFAULT_FPS
from smtl_perception.datasets.stills import pause_s
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged

_PICTURES_FOR_RATE = 10


class _Video:
    """Holds the first pictures back until their stamps have shown the frame rate."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        self._held: list[tuple[Array, float | None]] = []
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)

    def add(self, rgb: Array, stamp: float | None) -> None:
        self._held.append((rgb, stamp))
        if self._writer or len(self._held) == _PICTURES_FOR_RATE:
            self._flush()

    def finish(self) -> None:
        if self._held:
            self._flush()
        if self._writer is None:
            raise SmtlError(f"{self._path.name}: there were no frames to put in the video.")
        self._writer.release()

    def _flush(self) -> None:
        self._writer = self._writer or self._open()
        for rgb, _ in self._held:
            self._writer.write(cv2.cvtColor(_fitted(rgb, self._size), cv2.COLOR_RGB2BGR))
        self._held.clear()

    def _open(self) -> cv2.VideoWriter:
        stamps = [stamp for _, stamp in self._held if stamp is not None]
        gaps_s = [pause_s(earlier, later, self._fps) for earlier, later in pairwise(stamps)]
        fps = np.clip(1 / np.median(gaps_s) if gaps_s else self._fps, 1, 120)
        height, width = np.max([rgb.shape[:2] for rgb, _ in self._held], axis=0).tolist()
        self._size = width + width % 2, height + height % 2
        writer = cv2.VideoWriter(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), round(fps, 2), self._size)
        if not writer.isOpened():
            raise SmtlError(
                f"{self._path.name}: this OpenCV cannot write MP4. Install opencv-python-headless."
            )
        return writer


@contextmanager
def new_video(
    path: Path, *, replace: bool = False, fps: float = DEFAULT_FPS
) -> Iterator[Callable[[Array, float | None], None]]:
    """Yield a function that takes an RGB picture and its stamp. The file appears when the block ends."""
    if path.suffix.lower() != ".mp4":
        raise SmtlError(f"{path}: videos are written as MP4. Name it {path.stem}.mp4.")
    with staged(path, replace=replace) as draft:
        video = _Video(draft.resolve(), fps)
        yield video.add
        video.finish()


def _fitted(rgb: Array, size: tuple[int, int]) -> Array:
    scale = min(size[0] / rgb.shape[1], size[1] / rgb.shape[0])
    width, height = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    return cv2.copyMakeBorder(
        resize(rgb, (width, height)), 0, size[1] - height, 0, size[0] - width, cv2.BORDER_CONSTANT
    )
