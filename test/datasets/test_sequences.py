import cv2
import numpy as np
import pytest

from smtl_perception.datasets.bags.writer import write_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sequences import with_stamps
from smtl_perception.datasets.sources import read_source, resolve_boxes

CROPS = [f"box/box_1/box_1_1_{frame}_{kind}.png" for frame in (1, 6) for kind in ("crop", "depthcrop")]


def write(root, names, table=None):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image = np.full((240, 320), 900, np.uint16) if "depth" in name else np.zeros((240, 320, 3), np.uint8)
        cv2.imwrite(str(root / name), image)
    if table:
        (root / "labels.csv").write_text(table)
    return root


@pytest.mark.parametrize(
    ("names", "table", "stamps"),
    [
        (["1.png", "2.png"], None, [0, 0.2]),
        (["Hall/1.png", "Hall/2.png", "Lab/1.png"], None, [0, 0.2, 0.4]),
        (CROPS, None, [0, 100]),
        (["1.png", "2.png"], "image,label\n1.png,Hall\n2.png,Hall", [0, 0.2]),
        (["1.png", "2.png"], "image,label,x0,y0,x1,y1\n1.png,cup,0,0,9,9\n2.png,mug,0,0,9,9", [0, 100]),
        (
            ["1.png", "2.png"],
            "image,label,time,x0,y0,x1,y1\n1.png,cup,3,0,0,9,9\n2.png,cup,4,0,0,9,9",
            [3, 4],
        ),
    ],
)
def test_only_a_sequence_runs_at_the_frame_rate(tmp_path, names, table, stamps):
    assert [source_frame.frame.stamp for source_frame in read_source(write(tmp_path, names, table))] == stamps


def test_rods_crops_are_whole_objects_however_large_and_in_a_bag_too(tmp_path):
    rod = write(tmp_path / "rod", CROPS)
    write_bag(with_stamps(read_dataset(rod)), tmp_path / "bag")
    frames = write(tmp_path / "frames", ["1.png", "1_depth.png"])
    sources = [rod, tmp_path / "bag", frames]
    assert [resolve_boxes(read_source(source), "auto")[1] for source in sources] == ["image", "image", "auto"]
