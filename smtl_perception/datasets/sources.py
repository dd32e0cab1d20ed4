"""Anything that frames can come from, labelled or not."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from smtl_perception.camera import Box, Frame
from smtl_perception.datasets.bags import open_bag
from smtl_perception.datasets.bags.files import is_bag
from smtl_perception.datasets.bags.frames import read_bag_frames
from smtl_perception.datasets.bags.writer import FRAME_ID
from smtl_perception.datasets.layouts import find_dataset
from smtl_perception.datasets.layouts.folders import depth_beside, images_in
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.datasets.sample import IMAGE_SUFFIXES, Sample
from smtl_perception.datasets.sequences import by_frame, is_crop, with_stamps
from smtl_perception.datasets.video import VIDEO_SUFFIXES, read_video
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.tasks import Result


class SourceFrame(NamedTuple):
    """A frame, with its boxes and its file where the source has them."""

    frame: Frame
    boxes: list[Box] | None = None
    image: Path | None = None
    is_crop: bool = False
    frame_id: str = FRAME_ID


def read_source(
    path: Path,
    fps: float = DEFAULT_FPS,
    options: SourceOptions = AS_RECORDED,
    split: str | None = None,
) -> Iterator[SourceFrame]:
    """Yield the frames of an image, a folder of images, a data set, a video or a bag."""
    if path.exists() and is_bag(path):
        return _bag(path, options)
    samples = find_dataset(path, split, options)
    if samples is None and path.is_dir():
        samples = [Sample(image, "", depth).read_with(options) for image, depth in images_in(path)]
    if samples:
        return frames_of(with_stamps(samples, fps))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return frames_of([Sample(path, "", depth_beside(path)).read_with(options)])
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return (SourceFrame(options.described(frame)) for frame in read_video(path, fps))
    raise SmtlError(
        f"{path}: found no frames. Give an image, a folder of images, a data set, a video or a bag."
    )


def frames_of(samples: Sequence[Sample]) -> Iterator[SourceFrame]:
    """Load samples, frame by frame."""
    for rows in by_frame(samples):
        frame, image = rows[0].load(), rows[0].image
        yield SourceFrame(
            frame, [row.box_in(frame) for row in rows if row.box] or None, image, is_crop(image.name)
        )


def resolve_boxes(frames: Iterator[SourceFrame], boxes: str) -> tuple[Iterator[SourceFrame], str]:
    """Read the first frame now, so that a bad source fails early. For crops, `auto` becomes `image`."""
    first = list(islice(frames, 1))
    return chain(first, frames), "image" if boxes == "auto" and first and first[0].is_crop else boxes


def answer_line(index: int, source: SourceFrame, result: Result) -> str:
    """Format a frame's answers as one line of JSON."""
    return json.dumps(
        {"frame": index} | ({"image": str(source.image)} if source.image else {}) | result.to_dict()
    )


def _bag(path: Path, options: SourceOptions) -> Iterator[SourceFrame]:
    with open_bag(path) as bag:
        for frame, pair, truth in read_bag_frames(bag, options):
            cropped = truth is not None and is_crop(truth.image)
            yield SourceFrame(frame, is_crop=cropped, frame_id=pair.colour.header.frame_id)
