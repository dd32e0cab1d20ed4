from dataclasses import replace

import numpy as np
import pytest

from smtl_perception import Perception
from smtl_perception.camera.regions import resize


@pytest.fixture(scope="module")
def loaded(packs):
    return Perception.load([packs / "objects.safetensors", packs / "rotation.safetensors"], threads=1)


@pytest.fixture
def perception(loaded):
    loaded.reset()
    return loaded


@pytest.fixture(scope="module")
def swap(table_view):
    """A box, a frame with one object in it and a frame with another, and their labels."""
    frame, (first, second, _) = table_view
    (x0, y0, x1, y1), (left, top, right, bottom) = first.box_in(frame), second.box_in(frame)
    rgb, depth_m = frame.rgb.copy(), frame.depth_m.copy()
    for image in (rgb, depth_m):
        image[y0:y1, x0:x1] = resize(image[top:bottom, left:right], (x1 - x0, y1 - y0))
    return (x0, y0, x1, y1), frame, replace(frame, rgb=rgb, depth_m=depth_m), first.label, second.label


def test_every_task_gives_an_object_the_same_id_position_and_size(perception, table_view):
    tasks = perception.process_frame(replace(table_view[0], stamp=1.0)).tasks
    named, turned = ([(x.id, x.position_m, x.size_m) for x in answer.objects] for answer in tasks.values())
    assert named == turned
    assert [number for number, _, _ in named] == [*range(1, len(named) + 1)]
    assert all(0.03 < side_m < 0.3 for _, _, size_m in named for side_m in size_m)
    assert {answer.boxes for answer in tasks.values()} == {"depth"}


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_one_odd_frame_changes_no_label_but_a_swap_does_within_a_second(perception, swap, rate_hz):
    box, before, after, old, new = swap
    frames = [before] * (rate_hz // 2) + [after] * (rate_hz * 2 // 3)
    seen = [
        perception.process_frame(replace(frame, stamp=index / rate_hz), [box]).tasks["objects"].objects[0]
        for index, frame in enumerate(frames)
    ]
    assert (seen[rate_hz // 2].label, seen[-1].label) == (old, new)
    assert 0.5 < seen[rate_hz // 2].confidence < seen[0].confidence == pytest.approx(seen[2].confidence)


def test_nothing_is_steadied_without_a_stamp_after_a_reset_or_for_a_whole_image(perception, swap):
    box, before, after, _, new = swap
    alone = perception.process_frame(after, [box]).tasks["objects"].objects[0]
    assert (alone.id, alone.label) == (None, new)
    perception.process_frame(replace(before, stamp=0.0), [box])
    assert perception.process_frame(after, [box]).tasks["objects"].objects == [alone]
    perception.reset()
    fresh = perception.process_frame(replace(after, stamp=0.01), [box]).tasks["objects"].objects[0]
    assert (fresh.id, fresh.confidence) == (1, alone.confidence)
    inside = np.s_[box[1] : box[3], box[0] : box[2]]
    perception.process(before.rgb[inside], before.depth_m[inside], stamp=1.0)
    crop = after.rgb[inside], after.depth_m[inside]
    stamped = perception.process(*crop, stamp=1.01).tasks
    assert (stamped, stamped["objects"].boxes) == (perception.process(*crop).tasks, "image")


def test_a_task_that_skips_frames_is_the_same_beside_one_that_does_not(perception, packs, swap):
    box, before, after, _, _ = swap
    alone = Perception.load(packs / "objects.safetensors", threads=1)
    for index, frame in enumerate([before, after, after, before, before]):
        arguments = replace(frame, stamp=index / 5), [box]
        due = {"objects"} if index % 4 == 0 else set()
        beside = perception.process_frame(*arguments, only=due | {"rotation"}).tasks
        assert alone.process_frame(*arguments, only=due).tasks.get("objects") == beside.get("objects")
