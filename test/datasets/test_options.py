from dataclasses import replace

import cv2
import numpy as np
import pytest

from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.calibration import Lens
from smtl_perception.camera.options import CameraOptions
from smtl_perception.datasets.bags.writer import new_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.options import SourceOptions
from smtl_perception.datasets.sources import read_source
from smtl_perception.drawing.video import new_video
from smtl_perception.errors import SmtlError

CALIBRATION = """\
image_width: 64
image_height: 48
camera_name: head
camera_matrix:
  rows: 3
  cols: 3
  data: [60, 0, 31.5, 0, 61, 23.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 5e-2, 0, 0, 0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1, 0, 0, 0, 1, 0, 0, 0, 1]
projection_matrix:
  rows: 3
  cols: 4
  data: [50, 0, 30, 0, 0, 51, 22, 0, 0, 0, 1, 0]
"""
RAW = Intrinsics(60, 61, 31.5, 23.5, Lens("plumb_bob", (-0.2, 0.05)))
GREY = np.full((48, 64, 3), 90, np.uint8)


@pytest.fixture
def first_frame(tmp_path):
    (tmp_path / "data/hall").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "data/hall/a.png"), GREY)
    cv2.imwrite(str(tmp_path / "data/hall/a_depth.png"), np.full((48, 64), 5000, np.uint16))

    def read(source="data", text=CALIBRATION, **camera):
        (tmp_path / "head.yaml").write_text(text)
        options = SourceOptions(CameraOptions(**camera), calibration=tmp_path / "head.yaml")
        return next(read_source(tmp_path / source, options=options)).frame

    return read


@pytest.mark.parametrize("source", ["data", "data/hall/a.png", "a.mp4", "bag"])
def test_a_calibration_file_and_a_roll_describe_any_source(tmp_path, first_frame, source):
    with new_video(tmp_path / "a.mp4", replace=False, fps=5) as add:
        add(GREY, 0.0)
    with new_bag(tmp_path / "bag") as bag:
        bag.frame(0, Frame.of(GREY, intrinsics=(99, 99, 32, 24)))
    assert first_frame(source).intrinsics == RAW
    frame = first_frame(source, rectified="yes", camera_roll_deg=90)
    assert (frame.intrinsics, frame.up) == (Intrinsics(50, 51, 30, 22), pytest.approx([-1, 0, 0]))


def test_a_calibration_files_roi_is_read(first_frame):
    text = CALIBRATION.replace("width: 64", "width: 80") + "roi: {x_offset: 10, width: 64, height: 48}\n"
    assert first_frame(text=text).intrinsics == replace(RAW, cx=21.5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("height: 48", "height: 36", "64x36"),
        ("camera_matrix", "K", "no camera_matrix"),
        ("coefficients", "coefficents", "no distortion_coefficients"),
        ("60, 0,", "60,", "camera_matrix must hold 9"),
        ("camera_name: head", "binning_x: -1", "binning_x"),
    ],
)
def test_a_wrong_calibration_file_is_named(first_frame, old, new, cause):
    with pytest.raises(SmtlError, match=f"head.yaml.*{cause}"):
        first_frame(text=CALIBRATION.replace(old, new))


@pytest.mark.usefixtures("first_frame")
@pytest.mark.parametrize(("suffix", "dtype"), [(".png", np.uint16), (".tif", np.float32)])
def test_the_depth_unit_applies_to_training_files(tmp_path, suffix, dtype):
    (tmp_path / "data/hall/a_depth.png").unlink()
    cv2.imwrite(str(tmp_path / f"data/hall/a_depth{suffix}"), np.full((48, 64), 5000, dtype))
    (sample,) = read_dataset(tmp_path / "data", options=SourceOptions(CameraOptions(depth_unit_m=0.00025)))
    assert sample.load().depth_m == pytest.approx(1.25)


def test_a_table_may_give_a_lens(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), GREY)
    table = 'image,label,fx,fy,cx,cy,lens\na.png,cup,60,61,31.5,23.5,"[""{}"", [-0.2, 0.05]]"\n'
    (tmp_path / "labels.csv").write_text(table.format("plumb_bob"))
    assert read_dataset(tmp_path)[0].intrinsics == RAW
    (tmp_path / "labels.csv").write_text(table.format("wide"))
    with pytest.raises(SmtlError, match="line 2: lens needs"):
        read_dataset(tmp_path)
