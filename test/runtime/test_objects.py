from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from smtl_perception import Perception
from smtl_perception.camera.lens import quarter_turn
from smtl_perception.camera.orientation import turned_box, turned_frame, up_for
from smtl_perception.camera.regions import overlap, resize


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


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("knows_up", [True, False])
def test_a_turned_camera_gives_the_same_objects_in_its_own_frame(perception, table_view, turns, knows_up):
    frame = replace(table_view[0], up=up_for(0) if knows_up else None)
    upright = perception.process_frame(frame).tasks["rotation"].objects
    turned = perception.process_frame(turned_frame(frame, turns)).tasks["rotation"].objects
    to_turned = Rotation.from_matrix(quarter_turn(turns))
    for before in (x for x in upright if x.status == "known"):
        after = max(turned, key=lambda x: overlap(x.box, turned_box(before.box, turns, frame.size)))
        assert after.label == before.label
        assert after.position_m == pytest.approx(to_turned.apply(before.position_m), abs=0.01)
        change = (
            Rotation.from_quat(after.quaternion_xyzw).inv()
            * to_turned
            * Rotation.from_quat(before.quaternion_xyzw)
        )
        assert np.degrees(change.magnitude()) < 10
    assert any(x.status == "known" for x in upright)


def test_a_scene_is_seen_upright_and_a_place_as_the_camera_is_mounted(packs, table_view):
    perception = Perception.load([packs / "scene.safetensors", packs / "place.safetensors"])
    frame = replace(table_view[0], up=up_for(0))
    upright, turned = (perception.process_frame(turned_frame(frame, turns)).tasks for turns in (0, 2))
    unaware = perception.process_frame(replace(turned_frame(frame, 2), up=None)).tasks
    assert (turned["scene"], turned["place"]) == (upright["scene"], unaware["place"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda z: z * 1000, "Depth is not used"),
        (lambda z: z * 8, "depth_unit_m"),
        (np.zeros_like, "few readings"),
    ],
)
def test_what_could_not_be_searched_is_no_data_with_the_reason(table_view, change, reason):
    frame = table_view[0]
    result = Perception.load("builtin/objects").process(
        frame.rgb, change(frame.depth_m), None, frame.intrinsics
    )
    assert result.tasks["objects"].status == "no_data"
    assert reason in " ".join(result.problems)
