import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.needs import require
from smtl_perception.datasets.sample import Sample


def test_depth_must_have_a_reading_somewhere_though_it_may_be_constant(tmp_path):
    cv2.imwrite(str(tmp_path / "rgb.png"), np.zeros((4, 4, 3), np.uint8))
    for depth_mm in (0, 900):
        cv2.imwrite(str(tmp_path / f"{depth_mm}.png"), np.full((4, 4), depth_mm, np.uint16))
    empty, flat = (Sample(tmp_path / "rgb.png", "cup", tmp_path / f"{x}.png") for x in (0, 900))
    require([empty, flat], "scene", "rgbd")
    require([empty], "scene", "rgb")
    with pytest.raises(SmtlError, match=r"0\.png has no reading.*--input rgb"):
        require([empty], "scene", "rgbd")
