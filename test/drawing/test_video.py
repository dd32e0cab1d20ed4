import resource

import numpy as np
import pytest

from smtl_perception.datasets.video import read_video
from smtl_perception.drawing.video import new_video
from smtl_perception.errors import SmtlError

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def test_written_pictures_keep_their_gaps_except_between_stills(tmp_path):
    with new_video(tmp_path / "v.mp4", fps=2) as add:
        for stamp_s in 50, 50.1, 53, 500, None:
            add(NOISE, stamp_s)
    assert [round(frame.stamp * 1000) for frame in read_video(tmp_path / "v.mp4")] == [
        0,
        100,
        3000,
        3500,
        4000,
    ]


@pytest.mark.parametrize("pictures", [2, 300])
def test_a_full_disk_is_named_and_keeps_the_old_video(pictures, tmp_path):
    def write():
        with new_video(tmp_path / "v.mp4", replace=True) as add:
            for index in range(pictures):
                add(np.roll(NOISE, index * 1001), None)

    (tmp_path / "v.mp4").write_bytes(b"old")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        with pytest.raises(SmtlError, match=r"v\.mp4 was not written .* Make room"):
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
