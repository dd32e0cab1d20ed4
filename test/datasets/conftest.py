"""Small data sets in the native layouts. Frame `n` has colour (n, 100, 200) and depth 500 + n mm."""

import json
import struct

import cv2
import numpy as np
import pytest
import yaml
from scipy.io import savemat
from scipy.spatial.transform import Rotation


def picture(path, frame, depth_per_mm=None, shape=(6, 8)):
    path.parent.mkdir(parents=True, exist_ok=True)
    colour = np.full((*shape, 3), (200, 100, frame), np.uint8)
    cv2.imwrite(
        str(path), np.full(shape, (500 + frame) * depth_per_mm, np.uint16) if depth_per_mm else colour
    )


def turn(frame):
    return Rotation.from_euler("zx", [36 * frame, 50], degrees=True).as_matrix()


@pytest.fixture
def write_rod(tmp_path):
    def write(frames=(1, 6, 11)):
        for category in ("apple", "cell_phone"):
            for instance in (f"{category}_{number}" for number in (1, 2, 10)):
                for video, frame in ((video, frame) for video in (1, 4) for frame in frames):
                    stem = tmp_path / "rod/rgbd-dataset" / category / instance / f"{instance}_{video}_{frame}"
                    for ending, depth in ("crop", None), ("depthcrop", 1), ("maskcrop", None):
                        picture(stem.with_name(f"{stem.name}_{ending}.png"), frame, depth)
        blocks = (f"****** trial {n} ******\napple_{n}\ncell_phone_{n}\n\n\n" for n in range(1, 11))
        (tmp_path / "rod/testinstance_ids.txt").write_text("".join(blocks))
        return tmp_path / "rod"

    return write


@pytest.fixture
def write_linemod(tmp_path):
    def write(crops=False):
        for label, frame in ((label, frame) for label in ("ape", "cat") for frame in range(11)):
            folder = tmp_path / "linemod" / label / ("" if crops else "data")
            if crops:
                picture(folder / f"real_{frame:04d}_img.png", frame, shape=(64, 64))
                picture(folder / f"real_{frame:04d}_dpt.png", frame, 1, (64, 64))
            else:
                picture(folder / f"color{frame}.jpg", frame, shape=(480, 640))
                depth = np.full((480, 640), 500 + frame, "<u2")
                (folder / f"depth{frame}.dpt").write_bytes(struct.pack("<II", 480, 640) + depth.tobytes())
                x, y, z = np.array([0, 0, 100]) - turn(frame) @ [0, 0, -5]
                (folder / f"tra{frame}.tra").write_text(f"1 3\r\n{x} \r\n{y} \r\n{z} \r\n")
            np.savetxt(folder / f"rot{frame}.rot", turn(frame), header="3 3", comments="")
        return tmp_path / "linemod"

    return write


@pytest.fixture
def write_bop(tmp_path):
    def write(name="lm", parts=("test",), old=False):
        def save(file, entries):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text((yaml.safe_dump if old else json.dumps)(entries))

        frames, ids = range(11), (1, 10)
        for scene in (tmp_path / name / part / ("02" if old else "000002") for part in parts):
            for frame in frames:
                picture(scene / f"rgb/{frame:06d}.png", frame)
                picture(scene / f"depth/{frame:06d}.png", frame, 10)
            pose = {"cam_t_m2c": [0, 0, 900]} | ({"obj_bb": [1, 2, 3, 4]} if old else {})
            poses = {
                n: [pose | {"obj_id": k, "cam_R_m2c": turn(n).ravel().tolist()} for k in ids] for n in frames
            }
            camera = {"cam_K": [50, 0, 4, 0, 51, 3, 0, 0, 1], "depth_scale": 0.1}
            save(scene / ("gt.yml" if old else "scene_gt.json"), poses)
            save(scene / ("info.yml" if old else "scene_camera.json"), dict.fromkeys(frames, camera))
            if not old:
                views = [{"bbox_obj": [x, 2, 3, 4], "visib_fract": 0.5} for x in (1, 4)]
                save(scene / "scene_gt_info.json", dict.fromkeys(frames, views))
        models = {
            1: {"diameter": 90},
            10: {"symmetries_discrete": [np.diag([-1, -1, 1, 1]).ravel().tolist()]},
        }
        save(tmp_path / name / f"models/models_info.{'yml' if old else 'json'}", models)
        return tmp_path / name

    return write


@pytest.fixture
def write_nyu(tmp_path):
    def write():
        h5py = pytest.importorskip("h5py")
        kinds = ["kitchen", "office_kitchen", "living_room"] * 4
        (tmp_path / "nyu").mkdir()
        with h5py.File(tmp_path / "nyu/nyu_depth_v2_labeled.mat", "w", userblock_size=512) as mat:
            mat["images"] = np.array([np.full((6, 8, 3), (n, 100, 200), np.uint8).T for n in range(12)])
            mat["depths"] = np.array([np.full((8, 6), (500 + n) / 1000, np.float32) for n in range(12)])
            for name, texts in (
                ("sceneTypes", kinds),
                ("scenes", [f"{x}_{n:04d}" for n, x in enumerate(kinds)]),
            ):
                references = mat.create_dataset(name, (1, 12), h5py.ref_dtype)
                for n, text in enumerate(texts):
                    codes = np.array([[ord(letter)] for letter in text], np.uint16)
                    references[0, n] = mat.create_dataset(f"#refs#/{name}{n}", data=codes).ref
        numbers = np.arange(1, 13)[:, None]
        savemat(tmp_path / "nyu/splits.mat", {"testNdxs": numbers[:3], "trainNdxs": numbers[3:]})
        return tmp_path / "nyu"

    return write
