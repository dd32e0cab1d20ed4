import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from threadpoolctl import OpenBLASController, threadpool_limits

from smtl_perception import Perception, SmtlError
from smtl_perception.camera.regions import overlap
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.runtime.engines.onnx.engine import OnnxEngine, OnnxStage

NAMES = ("objects", "place", "rotation", "scene")


@pytest.fixture(scope="module")
def loaded(packs):
    return Perception.load([packs], threads=2)


@pytest.fixture
def perception(loaded):
    loaded.reset()
    return loaded


def answers(perception, frame, **changes):
    arguments = {"rgb": frame.rgb, "depth": frame.depth_m, "intrinsics": frame.intrinsics} | changes
    return perception.process(**arguments).to_dict()["tasks"]


def test_a_frame_gets_the_documented_answers(perception, table_view):
    frame, rows = table_view
    result = perception.process(frame.rgb, frame.depth_m, stamp=12.5, intrinsics=frame.intrinsics).to_dict()
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert (result["stamp"], tuple(result["tasks"])) == (12.5, NAMES)
    assert result["tasks"]["place"].keys() == {
        "kind",
        "status",
        "label",
        "confidence",
        "probabilities",
        "single",
    }
    for row in rows:
        for name in ("objects", "rotation"):
            found = max(result["tasks"][name]["objects"], key=lambda x: overlap(x["box"], row.box))
            assert (found["status"], found["label"]) == ("known", row.label)
            assert 0.3 < found["position_m"][2] < 2
        assert abs(np.dot(found["quaternion_xyzw"], row.quaternion_xyzw)) > np.cos(np.radians(15))
        assert 0 < found["rotation_confidence"] <= found["confidence"]


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_a_task_is_bit_identical_alone_and_beside_any_others(packs, flat, tmp_path, precision):
    for name in NAMES:
        shutil.copy(packs / f"{name}.safetensors", tmp_path / f"a_second_{name}.safetensors")
    frames = [sample.load() for sample in read_dataset(flat / "evening")[::6]]

    def run(paths, threads):
        perception = Perception.load(paths, threads=threads, precision=precision)
        return [perception.process_frame(frame).tasks for frame in frames]

    together, crowded = run([packs], 2), run([tmp_path, packs], 3)
    assert any(tasks["rotation"].objects for tasks in together)
    for name in NAMES:
        alone = [tasks[name] for tasks in run([packs / f"{name}.safetensors"], 1)]
        assert alone == [tasks[name] for tasks in together] == [tasks[name] for tasks in crowded]


def test_answers_do_not_depend_on_the_threads_that_blas_has(packs, table_view):
    def run(threads):
        with threadpool_limits(threads):
            return Perception.load(packs).process_frame(table_view[0])

    assert run(1) == run(2)


def test_the_library_changes_no_thread_count_of_the_process(packs, table_view, monkeypatch):
    """OpenCV crashes if its count changes while the program's other threads use it."""
    changes = []
    monkeypatch.setattr(cv2, "setNumThreads", changes.append)
    monkeypatch.setattr(OpenBLASController, "set_num_threads", lambda _, count: changes.append(count))
    perception = Perception.load(packs)
    perception.put("again", perception.prepare(packs / "objects.safetensors"))
    assert perception.process_frame(table_view[0]).tasks["again"].objects
    assert changes == []


def test_a_frame_task_leaves_the_ids_of_a_task_that_is_swapped_out_and_in_alone(packs, table_view):
    def ids(*others):
        perception = Perception.load([packs / f"{name}.safetensors" for name in ("objects", *others)])
        perception.process_frame(replace(table_view[0], stamp=0.0))
        perception.remove("objects")
        if others:
            perception.process_frame(replace(table_view[0], stamp=1.5))
        perception.put("objects", perception.prepare(packs / "objects.safetensors"))
        return [
            x.id for x in perception.process_frame(replace(table_view[0], stamp=2.0)).tasks["objects"].objects
        ]

    assert ids() == ids("scene") != []


def test_shared_stages_run_once_and_boxes_in_batches(perception, table_view, monkeypatch):
    calls, run = [], OnnxStage.__call__
    monkeypatch.setattr(OnnxStage, "__call__", lambda self, x: calls.append(x.shape) or run(self, x))
    answers(perception, table_view[0], boxes=[row.box for row in table_view[1]] * 3)
    batches = [shape[0] for shape in calls if shape[3] == 3]
    # Colour and depth, of the frame and of its nine boxes, serve all four tasks.
    assert sum(batches) == 2 * (1 + 9)
    assert max(batches) >= 3


def test_only_the_largest_objects_are_cut_out(packs, perception, table_view):
    every = [x.box for x in perception.process_frame(table_view[0]).tasks["objects"].objects]
    (kept,) = Perception.load(packs, max_objects=1).process_frame(table_view[0]).tasks["objects"].objects
    assert len(every) > 1
    assert kept.box in every


@pytest.mark.parametrize("threads", [1, 2])
def test_no_more_threads_compute_than_the_budget(packs, table_view, monkeypatch, threads):
    workers, run = set(), OnnxStage.__call__
    monkeypatch.setattr(
        OnnxStage, "__call__", lambda self, x: workers.add(threading.get_ident()) or run(self, x)
    )
    answers(Perception.load(packs, threads=threads), table_view[0], boxes=[(0, 0, 50, 50)] * 30)
    assert len(workers) == threads


def test_a_second_camera_shares_the_tasks_and_nothing_else(packs, flat):
    drive = [sample.load() for sample in read_dataset(flat / "evening")[::4]]
    first, alone = Perception.load(packs), Perception.load(packs)
    second = first.for_another_camera(threads=1)
    second.tasks["objects"].rule.abstain_below = 1.0
    assert all(second.tasks[name].task is first.tasks[name].task for name in NAMES)
    for frame, other in zip(drive, reversed(drive), strict=True):
        seen = second.process_frame(replace(other, stamp=frame.stamp)).tasks["objects"].objects
        assert {found.status for found in seen} <= {"abstain"}
        assert first.process_frame(frame) == alone.process_frame(frame)


def test_another_engine_can_compute_the_stages(packs, table_view):
    class Counting(OnnxEngine):
        compiled = 0

        def compile(self, stage, folded, ranges):
            self.compiled += 1
            return super().compile(stage, folded, ranges)

    engine = Counting("fp32")
    perception = Perception.load(packs / "place.safetensors", engine=engine)
    assert (perception.precision, engine.compiled) == ("fp32", 2 * 4)
    assert perception.process_frame(table_view[0]).tasks["place"].status == "known"


def test_a_failure_on_any_thread_reaches_the_caller(perception, table_view, monkeypatch):
    monkeypatch.setattr(OnnxStage, "__call__", lambda self, x: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        perception.process_frame(table_view[0])


def test_millimetres_and_metres_agree(perception, table_view):
    frame = table_view[0]
    assert answers(perception, frame, depth=np.rint(frame.depth_m * 1000).astype(np.uint16)) == answers(
        perception, frame
    )


@pytest.mark.parametrize("depth", [None, np.full((240, 320), np.nan)])
def test_without_depth_only_the_tasks_that_need_it_have_no_data(perception, table_view, depth):
    found = answers(perception, table_view[0], depth=depth)
    assert (found["objects"]["status"], found["objects"]["objects"]) == ("no_data", [])
    assert (found["scene"]["status"], found["scene"]["label"]) == ("no_data", "")


def test_no_boxes_means_nothing_there(perception, table_view):
    assert answers(perception, table_view[0], boxes=[])["rotation"] == {
        "kind": "rotation",
        "status": "known",
        "objects": [],
        "boxes": "given",
    }


def test_a_small_uncalibrated_image_is_one_object(perception, table_view):
    frame, (row, *_) = table_view
    x0, y0, x1, y1 = row.box_in(frame)
    (found,) = (
        perception.process(frame.rgb[y0:y1, x0:x1], frame.depth_m[y0:y1, x0:x1]).tasks["objects"].objects
    )
    assert (found.box, found.label, found.position_m) == ((0, 0, x1 - x0, y1 - y0), row.label, None)


def test_only_stamped_frames_are_smoothed_and_reset_forgets(perception, flat):
    drive = read_dataset(flat / "places")
    first, last = drive[0].load(), drive[-1].load()
    fresh = answers(perception, last)["place"]
    assert fresh["confidence"] == fresh["single"]["confidence"]
    answers(perception, first, stamp=0.0)
    assert answers(perception, last)["place"] == fresh
    smoothed = answers(perception, last, stamp=0.03)["place"]
    assert (smoothed["label"], smoothed["single"]) == (drive[0].label, fresh["single"])
    perception.reset()
    assert answers(perception, last, stamp=0.06)["place"] == fresh


def test_a_place_is_unknown_in_the_untaught_room(perception, flat):
    guest_room = [sample for sample in read_dataset(flat / "evening") if sample.label == "GuestRoom"]
    place = answers(perception, guest_room[len(guest_room) // 2].load())["place"]
    assert (place["status"], place["label"]) == ("unknown", "Unknown")


@pytest.mark.parametrize(
    ("probabilities", "status", "label", "confidence"),
    [
        ([0.1, 0.34, 0.2, 0.2, 0.16], "known", "Kitchen", 0.34),
        ([0.1, 0.3, 0.2, 0.2, 0.2], "abstain", "Kitchen", 0.3),
        ([0.1, 0.25, 0.2, 0.15, 0.3], "abstain", "Kitchen", 0.25),
        ([0.1, 0.25, 0.1, 0.15, 0.4], "unknown", "Unknown", 0.4),
    ],
)
def test_a_place_answers_when_that_pays_by_the_contest_rules(
    loaded, probabilities, status, label, confidence
):
    guess = loaded.tasks["place"].rule.guess(np.array(probabilities))
    assert (guess.status, guess.label, guess.confidence) == (status, label, confidence)


@pytest.mark.parametrize(
    "option", [{"threads": 0}, {"precision": "fp16"}, {"boxes": "magic"}, {"max_objects": 0}]
)
def test_a_bad_option_is_named(packs, option):
    with pytest.raises(SmtlError, match=next(iter(option))):
        Perception.load(packs / "place.safetensors", **option)


def test_serving_imports_no_torch_and_turns_telemetry_off(packs, flat, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    script = (
        "import os, sys; from smtl_perception.cli.app import app; app(sys.argv[1:], standalone_mode=False);"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    image = read_dataset(flat / "evening")[0].image
    output = subprocess.check_output(
        [sys.executable, "-c", script, "predict", image, "--tasks", packs], text=True
    )
    assert output.splitlines()[-1] == "False 1"


def test_a_swap_from_another_thread_leaves_the_other_answers_alone(packs, table_view):
    perception = Perception.load(packs / "scene.safetensors")
    frame = table_view[0]
    alone = perception.process_frame(frame).tasks["scene"]

    def swap():
        for _ in range(3):
            perception.put("extra", perception.prepare(packs / "objects.safetensors"))
            perception.remove("extra")
        perception.put("extra", perception.prepare(packs / "objects.safetensors"))

    with ThreadPoolExecutor(1) as pool:
        swapping = pool.submit(swap)
        while not swapping.done():
            assert perception.process_frame(frame).tasks["scene"] == alone
        swapping.result()
    assert [*perception.process_frame(frame).tasks] == ["scene", "extra"]
    assert perception.process_frame(frame, only=["scene"]).tasks == {"scene": alone}
