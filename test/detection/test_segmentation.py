from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.orientation import turned_box, turned_frame
from smtl_perception.camera.regions import checked_boxes, overlap
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.detection import MAX_OBJECTS, ObjectFinder
from tools import finding
from tools.real_scenes import matches, read_frames, whole_mask

CAMERA = Intrinsics.nominal(640, 480)
GREY = np.full((480, 640, 3), 150, np.uint8)
BLOCK = (-0.05, -0.05, 0, 0.05, 0.05, 0.12)


def segment_objects(frame):
    """Return the detections, or None if they could not be looked for."""
    findings = ObjectFinder("depth").find(frame)
    return None if findings.problem else findings.detections


def assert_finds(frame, boxes, least=0.75):
    found = [thing.box for thing in segment_objects(frame)]
    assert len(found) == len(boxes)
    assert all(max(overlap(box, other) for other in found) > least for box in boxes)


def test_objects_on_rendered_tables_are_found(flat):
    found = []
    for rows in by_frame(read_dataset(flat / "objects")):
        things = segment_objects(rows[0].load())
        found += [any(overlap(thing.box, row.box) > 0.5 for thing in things) for row in rows]
    assert np.mean(found) > 0.9


@pytest.mark.parametrize(
    "name",
    [
        *finding.BOXED_SETS[:2],
        pytest.param(finding.BOXED_SETS[2], marks=pytest.mark.xfail(reason="Recall is 77%.")),
    ],
)
def test_recall_and_precision_hold_on_real_clutter(real_data, name):
    assert min(finding.recall_and_precision(read_frames(real_data / name))) >= 0.8


@pytest.mark.parametrize(
    "solids",
    [
        pytest.param([], id="a bare table"),
        pytest.param(
            [(-0.12, -0.1, 0, 0.12, 0.1, 0.06), (-0.04, -0.04, 0.06, 0.04, 0.04, 0.16)], id="stacked"
        ),
        pytest.param([(-0.04, 0, 0.04), (0.04, 0, 0.04)], id="two fruits that touch"),
        pytest.param([BLOCK, (0, 0.15, 0, 0.15, 0.2, 0.2)], id="one behind another"),
        pytest.param(
            [(-0.03, -0.1, 0, 0.03, -0.05, 0.3), (-0.15, 0.05, 0, 0.15, 0.1, 0.12)],
            id="cut in two",
            marks=pytest.mark.xfail(reason="Each half of an object behind another gets a box.", strict=True),
        ),
    ],
)
def test_each_object_gets_one_box_though_all_have_one_colour(table_with, solids):
    assert_finds(*table_with(*solids))


def test_an_object_of_several_parts_gets_one_box(table_with):
    drill = (
        (-0.05, -0.03, 0, 0.05, 0.03, 0.03),
        (-0.02, -0.02, 0, 0.02, 0.02, 0.15),
        (-0.04, -0.03, 0.15, 0.1, 0.03, 0.2),
    )
    frame, parts = table_with(*drill)
    assert_finds(frame, [(*np.min(parts, axis=0)[:2], *np.max(parts, axis=0)[2:])])


@pytest.mark.parametrize(
    "limb",
    [
        pytest.param([(0.11, -0.01, 0.07, 0.125, 0, 0.15)], id="a spout whose stalk does not show"),
        pytest.param(
            [
                (0.07, -0.01, 0.01, 0.15, 0, 0.02),
                (0.14, -0.01, 0.01, 0.15, 0, 0.14),
                (0.07, -0.01, 0.13, 0.15, 0, 0.14),
            ],
            id="a handle that reaches down to the table",
        ),
    ],
)
def test_a_limb_is_in_the_box_of_its_object(table_with, limb):
    frame, parts = table_with((-0.07, -0.07, 0, 0.07, 0.07, 0.16), *limb)
    assert_finds(frame, [(*np.min(parts, axis=0)[:2], *np.max(parts, axis=0)[2:])], 0.85)


def test_objects_at_opposite_sides_of_the_picture_do_not_touch(table_with):
    assert_finds(*table_with((-0.46, 0, 0.07), (0.46, 0, 0.07), painted=True))


def test_a_wall_is_no_object_but_what_stands_against_it_is(table_with):
    frame, (block, _) = table_with(BLOCK, (-2, 0.05, 0, 2, 0.1, 2))
    assert_finds(frame, [block])


def test_the_top_of_a_large_box_is_not_taken_for_the_table(table_with):
    frame, boxes = table_with((-0.25, -0.3, 0, 0.25, 0.1, 0.1))
    assert_finds(frame, boxes)


def test_a_hole_is_an_object_only_if_it_has_another_colour_than_the_table(table_with):
    frame, (ball,) = table_with((0, 0, 0.04), painted=True)
    hole = (frame.rgb != 150).any(axis=2)
    frame.depth_m[hole], frame.rgb[hole] = 0, 150
    assert segment_objects(frame) == []
    frame.rgb[hole] = 255
    assert segment_objects(frame) == []
    frame.rgb[hole] = 20
    assert_finds(frame, [ball])
    assert segment_objects(frame)[0].extent is None


def test_an_object_whose_side_gives_no_depth_still_reaches_the_table(table_with):
    frame, (block,) = table_with(BLOCK)
    x0, y0, x1, y1 = block
    frame.depth_m[(y0 + y1) // 2 : y1 + 2, x0:x1] = 0
    assert_finds(frame, [block])


def test_a_partly_hidden_object_has_its_own_position_and_size(table_with):
    frame, _ = table_with((-0.06, -0.1, 0, 0.06, -0.05, 0.16), (-0.1, 0.1, 0, 0.1, 0.15, 0.15))
    behind, in_front = (thing.extent for thing in segment_objects(frame))
    assert (behind.size_m[0], in_front.size_m[0]) == pytest.approx((0.2, 0.12), abs=0.015)
    assert behind.position_m[2] - in_front.position_m[2] == pytest.approx(0.15, abs=0.03)
    assert [thing.extent for thing in segment_objects(replace(frame, intrinsics=None))] == [None, None]


def test_seen_from_above_a_block_is_boxed_and_a_bare_table_is_empty():
    depth = np.full((480, 640), 0.8, np.float32)
    assert_finds(Frame(GREY, depth), [])
    depth[200:280, 300:400] = 0.7
    assert_finds(Frame(GREY, depth), [(300, 200, 400, 280)], 0.9)


@pytest.mark.parametrize("background_m", [0, 2.5])
@pytest.mark.parametrize("arm_m", [0.52, 0.8])
def test_an_object_held_up_is_boxed_without_the_arm(background_m, arm_m):
    depth = np.full((480, 640), background_m, np.float32)
    depth[300:, 300:350] = arm_m
    depth[160:300, 260:380] = 0.5
    assert_finds(Frame(GREY, depth, None, CAMERA), [(260, 160, 380, 300)])


def test_no_readings_are_not_an_empty_table():
    assert segment_objects(Frame(GREY, np.zeros((480, 640), np.float32))) is None


@settings(max_examples=40)
@given(st.integers(1, 200), st.integers(1, 200), st.floats(0, 0.3), st.floats(0, 1), st.integers(1, 20))
def test_noise_and_holes_give_valid_boxes(width, height, noise_m, holes, grain):
    rng = np.random.default_rng(0)
    bumps, gaps = np.kron(
        rng.random((2, 200, 200))[:, : 200 // grain + 1, : 200 // grain + 1], np.ones((grain, grain))
    )[:, :height, :width]
    depth = (1 - noise_m * (bumps > 0.8) * bumps) * (gaps > holes)
    things = (
        segment_objects(Frame.of(rng.integers(0, 255, (height, width, 3), np.uint8), depth, None, CAMERA))
        or []
    )
    boxes = [thing.box for thing in things]
    assert checked_boxes(boxes, (width, height)) == boxes
    assert len(boxes) <= MAX_OBJECTS
    assert all(np.isfinite(thing.extent).all() for thing in things if thing.extent)


def test_a_flat_thing_is_found_by_its_colour(table_with):
    frame, boxes = table_with((-0.15, -0.05, 0, -0.01, -0.03, 0.002), (0.05, -0.1, 0, 0.2, 0.1, 0.002))
    assert segment_objects(frame) == []
    for (x0, y0, x1, y1), colour in zip(boxes, ((20, 30, 160), (220, 190, 20)), strict=True):
        frame.rgb[y0:y1, x0:x1] = colour
    assert_finds(frame, boxes, 0.6)


def test_touching_blocks_of_different_colours_get_a_box_each(table_with):
    frame, boxes = table_with((-0.1, -0.04, 0, 0, 0.04, 0.1), (0, -0.04, 0, 0.1, 0.04, 0.1), painted=True)
    assert_finds(frame, boxes)


def test_a_mask_shows_its_object_and_not_the_table(table_with):
    frame, _ = table_with((0, 0, 0.07), painted=True)
    (found,) = segment_objects(frame)
    mask, ball = whole_mask(found, frame.size), (frame.rgb != 150).any(axis=2)
    assert (mask & ball).sum() / (mask | ball).sum() > 0.85


def test_two_levels_are_both_searched_and_outlined(table_with):
    step = (-3, 0.05, 0, 3, 2, 0.15)
    frame, (_, *boxes) = table_with(
        step, (-0.2, 0.1, 0.15, -0.12, 0.18, 0.23), (0.15, -0.15, 0.05), painted=True
    )
    findings = ObjectFinder().find(frame)
    assert_finds(frame, boxes)
    assert sorted(round(x.plane.offset_m, 2) for x in findings.surfaces) == [0.4, 0.55]
    top = min(findings.surfaces, key=lambda x: x.plane.offset_m)
    pitch = np.radians(40)
    nearest_m = (top.outline_m(CAMERA) @ (0, -np.sin(pitch), np.cos(pitch))).min()
    assert nearest_m == pytest.approx(0.7, abs=0.03)


def test_a_bin_gets_no_box_but_what_is_in_it_does(table_with):
    walls = [(x, -0.2, 0, x + 0.01, 0.3, 0.1) for x in (-0.3, 0.3)]
    walls += [(-0.3, y, 0, 0.3, y + 0.01, 0.1) for y in (-0.2, 0.3)]
    frame, boxes = table_with((-0.1, 0.1, 0.05), (0.05, 0.05, 0, 0.15, 0.15, 0.08), *walls)
    assert_finds(frame, boxes[:2], 0.7)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_up_is_worked_out_for_a_camera_on_its_side_or_upside_down(table_view, turns):
    frame = table_view[0]
    upright, turned = ObjectFinder().find(frame), ObjectFinder().find(turned_frame(frame, turns))
    assert (upright.quarter_turns, turned.quarter_turns) == (0, 4 - turns)
    expected = [turned_box(found.box, turns, frame.size) for found in upright.detections]
    assert len(matches([found.box for found in turned.detections], expected)) == len(expected) > 0


@pytest.mark.parametrize(("scale", "words"), [(10, "Nothing is within"), (4, "depth_unit_m")])
def test_a_scene_of_implausible_scale_is_not_called_empty(table_with, scale, words):
    frame, _ = table_with((-0.15, -0.05, 0, -0.05, 0.05, 0.25), (0.05, 0, 0, 0.3, 0.1, 0.1), painted=True)
    findings = ObjectFinder().find(replace(frame, depth_m=frame.depth_m * scale))
    assert (list(findings.detections), words in findings.problem) == ([], True)


def test_the_heap_in_a_real_bin_is_in_masks(real_data):
    covered, _ = finding.bin_figures(read_frames(real_data / "hard_scenes/dexnet_bin"))
    assert covered > 0.8
