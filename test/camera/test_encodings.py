from dataclasses import replace

import cv2
import numpy as np
import pytest

from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.encodings import encode, unsheared

CAMERA = Intrinsics(400, 400, 400, 300)
FRAME = Frame(
    cv2.resize(np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8), (640, 480)),
    None,
    None,
    CAMERA,
)
CORNER = (20, 20, 140, 100)


def picture(frame, region, crop="stretch"):
    return encode(frame, region, CAMERA, crop, "colour", (64, 64)).astype(int)


def test_copies_cut_for_training_lose_the_shear_that_serving_undoes():
    served = picture(FRAME, CORNER)
    copy, raw = (
        picture(replace(x, intrinsics=None), CORNER) for x in (unsheared(FRAME, CORNER, "stretch"), FRAME)
    )
    assert np.abs(served - copy).mean() < 3 < 15 < np.abs(served - raw).mean()


@pytest.mark.parametrize(
    ("region", "crop"),
    [((0, 0, 640, 480), "stretch"), ((360, 260, 440, 340), "stretch"), (CORNER, "thumbnail")],
)
def test_whole_frames_centred_boxes_and_the_papers_thumbnails_are_left_alone(region, crop):
    assert np.array_equal(
        picture(FRAME, region, crop), picture(replace(FRAME, intrinsics=None), region, crop)
    )
    assert unsheared(FRAME, region, crop) is FRAME
