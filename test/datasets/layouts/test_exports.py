"""COCO and YOLO exports, laid out as each tool writes them. Every 40x20 photo shows one red box."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sources import read_source

BOX, ROW = (4, 2, 20, 12), "1 0.3 0.35 0.4 0.5\n"
NAMES = "names: [cup, Tür]\n"


def write(root, files):
    """Write text or JSON, or for a number a photo with that EXIF orientation."""
    for name, content in files.items():
        (file := root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            photo, exif = Image.new("RGB", (40, 20)), Image.Exif()
            photo.paste("red", BOX)
            exif[0x112] = content
            photo.save(file, exif=exif, quality=100, subsampling=0)
        else:
            file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return root


def coco(file_name="a.jpg", *annotations, size=(40, 20), **more):
    return {
        "images": [{"id": 0, "file_name": file_name, "width": size[0], "height": size[1]}],
        "annotations": [
            {"image_id": 0, "category_id": 7, "bbox": [4, 2, 16, 10], "iscrowd": 0} | annotation
            for annotation in annotations or [{}]
        ],
        "categories": [{"id": 0, "name": "things"}, {"id": 7, "name": "Tür"}],
    } | more


def yolo(row, settings=NAMES, image="a.jpg", orientation=1):
    return {"data.yaml": settings, f"images/{image}": orientation, "labels/a.txt": row}


def is_the_red_box(sample):
    frame = sample.load()
    rows, columns = np.nonzero(frame.rgb[..., 0] > 127)
    return sample.box_in(frame) == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)


EXPORTS = {
    "COCO": {
        "annotations/instances_train2017.json": coco(),
        "annotations/instances_val2017.json": coco(),
        "annotations/person_keypoints_val2017.json": coco(),
        "train2017/a.jpg": 1,
        "val2017/a.jpg": 1,
        "test2017/a.jpg": 1,
    },
    "Roboflow COCO": {
        f"{part}/{name}": content
        for part in ("train", "valid", "test")
        for name, content in (("_annotations.coco.json", coco()), ("a.jpg", 1))
    },
    "CVAT COCO": {"annotations/instances_default.json": coco(), "images/default/a.jpg": 1},
    "older CVAT COCO": {"annotations/instances_Train.json": coco("x/a.jpg"), "images/x/a.jpg": 1},
    "Label Studio COCO": {"result.json": coco("images\\A.jpg"), "images/a.jpg": 1},
    "COCO from a server": {"result.json": coco("../../data/upload/3/a.jpg"), "images/a.jpg": 1},
    "Ultralytics": {
        "set.yaml": "path: ../datasets/set\ntrain: images/train\nval: [images/val]\ntest:\n"
        "names:\n  0: cup\n  1: Tür",
        **{f"images/{part}/{name}.jpg": 1 for part in ("train", "val") for name in ("a", "empty")},
        **{f"labels/{part}/a.txt": ROW for part in ("train", "val")},
    },
    "Roboflow YOLO": {
        "data.yaml": f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n{NAMES}",
        **{f"{part}/images/a.jpg": 1 for part in ("train", "valid")},
        **{f"{part}/labels/a.txt": ROW for part in ("train", "valid")},
    },
    "CVAT Ultralytics": {
        "data.yaml": f"path: .\nTrain: Train.txt\n{NAMES}",
        "Train.txt": "data/images/Train/a.jpg\n",
        "images/Train/a.jpg": 1,
        "labels/Train/a.txt": ROW,
    },
    "Darknet and CVAT": {
        "obj.data": "classes = 2\ntrain = data/train.txt\nvalid = data/test.txt\nnames = data/obj.names\n",
        "obj.names": "cup\r\nTür\r\n",
        "train.txt": "data/obj/a.jpg\n",
        "test.txt": "C:\\darknet\\data\\obj\\b.jpg\n",
        "obj/a.jpg": 1,
        "obj/b.jpg": 1,
        "obj/a.txt": ROW,
        "obj/b.txt": ROW,
    },
    "Roboflow Darknet": {
        f"{part}/{name}": content
        for part in ("train", "valid", "test")
        for name, content in (("_darknet.labels", "cup\nTür"), ("a.jpg", 1), ("a.txt", ROW))
    },
    "Label Studio YOLO": {
        "classes.txt": "cup\nTür\n",
        "notes.json": {},
        "images/a.jpg": 1,
        "labels/a.txt": ROW,
    },
    "labelImg": {"classes.txt": "cup\nTür\n", "a.jpg": 1, "a.txt": ROW},
}
SPLITS = {1: {None}, 2: {"train", "test"}, 3: {"train", "validation", "test"}}


@pytest.mark.parametrize(
    ("tool", "parts"), [*zip(EXPORTS, [2, 3, 1, 1, 1, 1, 2, 2, 1, 2, 3, 1, 1], strict=True)]
)
def test_each_tools_export_gives_labelled_boxes(tmp_path, monkeypatch, tool, parts):
    samples = read_dataset(write(tmp_path, EXPORTS[tool]))
    assert [(sample.label, sample.box) for sample in samples] == [("Tür", BOX)] * parts
    assert {sample.split for sample in samples} == SPLITS[parts]
    assert len({sample.image for sample in samples}) == parts
    assert all("train" not in x.image.parent.name for x in samples if x.split == "test")
    assert [source_frame.boxes for source_frame in read_source(tmp_path)] == [[BOX]] * parts
    monkeypatch.chdir(tmp_path)
    assert [(x.image.resolve(), x.split) for x in read_dataset(Path())] == [
        (x.image, x.split) for x in samples
    ]


@pytest.mark.parametrize(
    ("tool", "file", "splits"),
    [("COCO", "annotations/instances_val2017.json", [None]), ("Ultralytics", "set.yaml", ["train", "test"])],
)
def test_an_exports_own_file_may_be_given(tmp_path, tool, file, splits):
    assert [sample.split for sample in read_dataset(write(tmp_path, EXPORTS[tool]) / file)] == splits


@pytest.mark.parametrize(
    ("annotation", "box"),
    [
        ({"bbox": [], "segmentation": [[4, 2, 9, 3, 8, 8], [20, 12, 15, 9, 16, 8]]}, BOX),
        ({"segmentation": {"counts": "abc", "size": [20, 40]}}, BOX),
        ({"bbox": ["4", 2.2, "16.1", 10], "category_id": "7"}, BOX),
        ({"bbox": [20, 12, -16, -10]}, BOX),
        ({"bbox": [-5, 10, 100, 100]}, (0, 10, 40, 20)),
        ({"bbox": [10, 8, 12, 4], "attributes": {"occluded": False, "rotation": 90.0}}, (14, 4, 18, 16)),
    ],
)
def test_cocos_shapes_become_boxes(tmp_path, annotation, box):
    assert [
        x.box for x in read_dataset(write(tmp_path, {"a.jpg": 1, "a.json": coco("a.jpg", annotation)}))
    ] == [box]


def test_crowds_and_boxes_without_a_pixel_are_counted_and_left_out(tmp_path, caplog):
    export = coco("a.jpg", {}, {"iscrowd": 1}, {"bbox": [3, 3, 0.2, 5]}, {"bbox": [50, 3, 5, 5]})
    assert len(read_dataset(write(tmp_path, {"a.jpg": 1, "a.json": export}))) == 1
    assert "not one object: 1" in caplog.text
    assert "no pixel: 2" in caplog.text


@pytest.mark.parametrize(
    ("row", "more"),
    [
        ("1 0.1 0.1 0.5 0.2 0.3 0.6", ""),
        ("1 0.1 0.1 0.5 0.1 0.5 0.6 0.1 0.6", ""),
        ("1 0.3 0.35 0.4 0.5 12", ""),
        ("1 0.3 0.35 0.4 0.5 0.9 0.9 1 1", "kpt_shape: [2, 2]"),
        ("\ufeff1.0\t0,3\t3.5e-1 0,4 0,5 \r\n\r\n", ""),
    ],
)
def test_yolos_shapes_become_boxes(tmp_path, row, more):
    assert [sample.box for sample in read_dataset(write(tmp_path, yolo(row, NAMES + more)))] == [BOX]


@pytest.mark.parametrize("name", ["007", "on", "1.10", "null", "2026-01-04"])
def test_a_class_name_stays_as_it_was_typed(tmp_path, name):
    assert read_dataset(write(tmp_path, yolo(ROW, f"names: [cup, {name}]")))[0].label == name


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_stay_on_their_object_in_a_turned_photo(tmp_path, orientation):
    upright = ImageOps.exif_transpose(Image.open(write(tmp_path, {"a.png": orientation}) / "a.png"))
    (x0, y0, x1, y1), (width, height) = upright.getbbox(), upright.size
    drawn = {"bbox": [x0, y0, x1 - x0, y1 - y0]}
    row = f"1 {(x0 + x1) / 2 / width} {(y0 + y1) / 2 / height} {(x1 - x0) / width} {(y1 - y0) / height}"
    # One sideways photo shows that a tool ignores EXIF in all.
    ignoring = coco("a.jpg", {}, {"image_id": 1})
    ignoring["images"].append({"id": 1, "file_name": "b.jpg", "width": 40, "height": 20})
    exports = [
        {"a.json": coco("a.jpg", drawn, size=upright.size), "a.jpg": orientation},
        {"a.json": coco("a.jpg", drawn, info={"contributor": "Label Studio"}), "a.jpg": orientation},
        {"a.json": ignoring, "a.jpg": orientation, "b.jpg": 6},
        *(yolo(row, NAMES, f"a.{suffix}", orientation) for suffix in ("jpg", "png", "tif")),
    ]
    for number, files in enumerate(exports):
        assert all(map(is_the_red_box, read_dataset(write(tmp_path / str(number), files)))), files


def test_copies_of_one_photo_are_a_group_and_depth_beside_is_used(tmp_path):
    write(tmp_path, {"a_jpg.rf.12ab.jpg": 1, "a.json": coco("a_jpg.rf.12ab.jpg")})
    np.save(tmp_path / "a_jpg.rf.12ab_depth.npy", np.full((20, 40), 0.5))
    (sample,) = read_dataset(tmp_path)
    assert (sample.group, sample.load().depth_m[0, 0]) == ("a_jpg", 0.5)


def test_an_image_that_is_trained_on_is_not_held_out(tmp_path, caplog):
    (sample,) = read_dataset(write(tmp_path, yolo(ROW, f"val: images\ntrain: images\n{NAMES}")))
    assert sample.split is None
    assert "left out of val" in caplog.text


def test_other_programs_files_do_not_make_an_export(tmp_path):
    files = {"cup/1.jpg": 1, "mug/1.jpg": 1, "classes.txt": "cup\nmug", "arm.yaml": "names: [elbow]"}
    assert [x.label for x in read_dataset(write(tmp_path, files | {"camera.json": {"fx": 1}}))] == [
        "cup",
        "mug",
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.json": coco("b.jpg")}, "'b.jpg' is missing"),
        ({"a.json": coco(size=(80, 40))}, "labelled at 80x40, but is 40x20"),
        ({"a.json": coco("a.jpg", {"category_id": 3})}, "annotation 1 has image_id 0 and category_id 3"),
        ({"a.json": coco("a.jpg", {"bbox": [1, 2, 3]})}, "annotation 1 has no bbox"),
        ({"a.json": coco("a.jpg", {"iscrowd": 1})}, "has no box"),
        ({"a.json": coco(categories=[{"id": 7, "name": x} for x in "ab"])}, "have one id"),
        ({"a.json": coco(categories=[{"id": 7, "name": "a\nb"}])}, "not a line of plain text"),
        ({"a.json": json.dumps(coco())[:-9]}, r"a\.json: .*not valid JSON"),
        ({"instances_train.json": coco(), "instances_val.json": ""}, r"val\.json: .*not valid JSON"),
        ({"train.json": coco(), "val.json": coco()}, r"train\.json, and again in .*val\.json"),
        ({"train.json": coco(), "more.json": coco("b.jpg"), "b.jpg": 1}, r"whether .*more\.json is for"),
        (yolo("1 12 7 16 10"), r"a\.txt, line 1: cannot use"),
        (yolo("1 0.3 nan 0.4 0.5"), "line 1: cannot use"),
        (yolo(ROW + "cup 0.3 0.3 0.4 0.5"), "line 2: cannot use"),
        (yolo("2 0.3 0.3 0.4 0.5"), "class 2 has no name"),
        (yolo(ROW, "names: 3"), "names does not list"),
        (yolo(ROW, f"train: gone\n{NAMES}"), "train is gone, which is missing"),
        ({"data.yaml": f"train: .\n{NAMES}"}, "no image with a .txt"),
        ({"classes.txt": "cup\n\nmug", "a.txt": ROW}, "line 2 is empty"),
        ({"classes.txt": "cup\nmug", "obj.names": "mug\ncup", "a.txt": ROW}, "different classes"),
        ({"a.yaml": NAMES, "b.yaml": NAMES}, "several YOLO data sets"),
    ],
)
def test_a_faulty_export_is_refused_with_its_cause(tmp_path, files, cause):
    with pytest.raises(SmtlError, match=cause):
        read_dataset(write(tmp_path, {"a.jpg": 1} | files))


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(values=st.lists(st.floats(-0.2, 1.2) | st.floats(), min_size=3, max_size=6))
def test_any_numbers_give_a_box_inside_the_image_or_an_error(tmp_path, values):
    exports = {
        "yolo": yolo(" ".join(map(str, [1, *values]))),
        "coco": {"a.jpg": 1, "a.json": coco("a.jpg", {"bbox": [40 * value for value in values]})},
    }
    for name, files in exports.items():
        try:
            (sample,) = read_dataset(write(tmp_path / name, files))
        except SmtlError:
            continue
        assert sample.box_in(sample.load()) == sample.box
