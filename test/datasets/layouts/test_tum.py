import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sources import read_source


@pytest.fixture
def sequence(tmp_path):
    for kind, stamps in ("rgb", ["10.10", "10.00", "10.50"]), ("depth", ["9.99", "10.085", "10.11", "10.40"]):
        (tmp_path / kind).mkdir()
        for index, stamp in enumerate(stamps, 1):
            pixels = (
                np.full((6, 8), 5000 * index, np.uint16) if kind == "depth" else np.zeros((6, 8, 3), np.uint8)
            )
            cv2.imwrite(str(tmp_path / kind / f"{stamp}.png"), pixels)
        (tmp_path / f"{kind}.txt").write_text(
            "# timestamp filename\n" + "".join(f"{x} {kind}/{x}.png\n" for x in stamps)
        )
    return tmp_path


def test_frames_have_their_stamps_and_the_nearest_depth_in_metres(sequence, caplog):
    first, second, third = (source_frame.frame for source_frame in read_source(sequence))
    assert (first.stamp, second.stamp, third.stamp) == (10, 10.1, 10.5)
    assert (first.depth_m[0, 0], second.depth_m[0, 0]) == pytest.approx((1, 3))
    assert third.depth_m is None
    assert "no depth within 0.02 s: 1" in caplog.text


def test_rgb_and_depth_are_not_labels(sequence):
    with pytest.raises(SmtlError, match="TUM sequence has no labels"):
        read_dataset(sequence)


@pytest.mark.parametrize(
    ("line", "cause"), [("rgb/10.00.png", "cannot use"), ("11 rgb/11.png", "is missing")]
)
def test_a_faulty_line_is_named(sequence, line, cause):
    (sequence / "rgb.txt").write_text(line)
    with pytest.raises(SmtlError, match=f"rgb.txt, line 1: .*{cause}"):
        read_source(sequence)


def test_the_real_desk_is_about_a_metre_away(real_data):
    frame = next(read_source(real_data / "tum_fr1_rpy")).frame
    assert frame.stamp == 1305031229.528748
    assert 0.7 < np.median(frame.depth_m[frame.depth_m > 0]) < 1.5
