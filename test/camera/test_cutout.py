import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from smtl_perception.camera.cutout import MAX_OBJECTS, cut_out
from smtl_perception.camera.frame import Intrinsics
from smtl_perception.camera.regions import checked_boxes, overlap
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import by_frame

CAMERA = Intrinsics.nominal(640, 480)


def test_objects_on_rendered_tables_are_found(flat):
    found = []
    for rows in by_frame(read_dataset(flat / "objects")):
        frame = rows[0].load()
        boxes = cut_out(frame.depth_m, frame.intrinsics)
        found += [any(overlap(box, row.box) > 0.5 for box in boxes) for row in rows]
    assert np.mean(found) > 0.8


def test_most_boxes_on_real_tables_are_objects(real_data):
    right = []
    for file in sorted((real_data / "tabletop" / "hots").glob("*.json")):
        truth = json.loads(file.read_text())
        frame = Sample(file.with_suffix(".jpg"), "", file.with_name(f"{file.stem}_depth.png")).load()
        boxes = cut_out(frame.depth_m, Intrinsics.of(truth["K"]))
        right += [any(overlap(box, thing["box"]) > 0.5 for thing in truth["objects"]) for box in boxes]
    assert sum(right) >= 30
    assert np.mean(right) > 0.75


def test_seen_from_above_a_block_is_boxed_and_a_bare_table_is_empty():
    depth = np.full((480, 640), 0.8, np.float32)
    assert cut_out(depth, CAMERA) == []
    depth[200:280, 300:400] = 0.7
    (box,) = cut_out(depth, CAMERA)
    assert overlap(box, (300, 200, 400, 280)) > 0.9


def test_no_readings_are_not_an_empty_table():
    assert cut_out(np.zeros((480, 640), np.float32), CAMERA) is None


@settings(max_examples=40)
@given(st.integers(1, 200), st.integers(1, 200), st.floats(0, 0.3), st.floats(0, 1))
def test_noise_and_holes_give_valid_boxes(width, height, noise_m, holes):
    rng = np.random.default_rng(0)
    depth = (1 + noise_m * rng.random((height, width))) * (rng.random((height, width)) > holes)
    boxes = cut_out(depth.astype(np.float32), Intrinsics.nominal(width, height)) or []
    assert checked_boxes(boxes, (width, height)) == boxes
    assert len(boxes) <= MAX_OBJECTS
