import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.progress import silently
from smtl_perception.scoring.evaluation import evaluate
from smtl_perception.tasks import KINDS
from smtl_perception.training.adapters import paper
from smtl_perception.training.features.thumbnails import Thumbnails, random_window
from smtl_perception.training.job import train
from smtl_perception.training.options import Options
from smtl_perception.training.training_set import TrainingSet


class Killed(Exception):  # noqa: N818
    pass


def killed_after(limit):
    def progress(title, steps, total):
        for count, step in enumerate(steps):
            if title == "Training" and count == limit:
                raise Killed
            yield step

    return progress


@given(st.integers(0, 9999))
def test_a_random_crop_keeps_the_papers_area_and_aspect(seed):
    height, width = np.zeros((100, 100))[random_window(np.random.default_rng(seed))].shape
    assert 0.79 <= width * height / 10_000 <= 1
    assert 3 / 4 <= width / height <= 4 / 3


def test_the_rates_drop_after_epoch_20_of_30():
    assert [paper.pace((epoch + 0.5) / 30) for epoch in range(30)] == [1] * 20 + [0.1] * 10


@pytest.mark.parametrize(
    ("method", "options", "expected"),
    [
        ("series", {}, [("SGD", 0.005)]),
        ("piggyback", {"epochs": 7500}, [("SGD", 0.005), ("Adam", 1e-5)]),
        ("piggyback", {"epochs": 75}, [("SGD", 0.005), ("Adam", pytest.approx(1e-3))]),
        ("bat", {"adam_rate": 3e-4, "sgd_rate": 0.01}, [("SGD", 0.01), ("Adam", 3e-4)]),
    ],
)
def test_the_optimisers_are_the_papers(subset, monkeypatch, method, options, expected):
    def inspect(loop, job, device):
        groups = [(type(x).__name__, x.param_groups[0]) for x in loop.optimisers]
        assert [(name, group["lr"]) for name, group in groups] == expected
        assert {group["weight_decay"] for _, group in groups} == {5e-5}
        assert (groups[0][1]["momentum"], loop.epochs) == (0.9, options.get("epochs", 30))
        assert [stream.size for stream in job.training_set.input.streams] == [(224, 224)] * 2
        assert job.training_set.input.length == 1024
        raise Killed

    monkeypatch.setattr(paper, "run_loop", inspect)
    with pytest.raises(Killed):
        train(
            "objects", subset("objects", slice(6), drop=["split"]), Options(method, recipe="paper", **options)
        )


def test_a_mirror_image_has_mirrored_normals(flat):
    samples, recipe = read_dataset(flat / "places")[::40], KINDS["scene"].paper
    recipe = type(recipe)(**vars(recipe) | {"random_crop": False})
    training_set = TrainingSet.of(recipe.input("rgbd", 100, adapts=True), samples, [], 0)
    thumbnails, first = Thumbnails(training_set, recipe, 0, silently, KINDS["scene"]), np.array([0])
    plain = thumbnails.pictures(first)
    changed = (thumbnails.pictures(first, epoch) for epoch in range(20))
    colour, depth = next(x for x in changed if not np.array_equal(x[0], plain[0]))
    assert np.abs(colour[:, :, ::-1] - plain[0].astype(int)).mean() < 1
    similarity = [
        np.corrcoef(depth[0, :, ::-1, c].ravel(), plain[1][0, ..., c].ravel())[0, 1] for c in range(3)
    ]
    assert np.sign(similarity).tolist() == [1, -1, 1]
    assert np.abs(similarity).min() > 0.8


@pytest.mark.parametrize(
    ("recipe", "method", "threads"), [("paper", "bat", 1), ("paper", "series", 2), ("fast", "lora", 2)]
)
def test_a_resumed_run_gives_the_same_bytes(
    subset, tmp_path, monkeypatch, caplog, request, recipe, method, threads
):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(threads)
    data = subset("objects", slice(30), drop=["split"])
    options = Options(method, "rgb", recipe, epochs=2, size=32, batch=12, checkpoint=tmp_path / "state")
    unbroken = train("rotation", data, Options(**vars(options) | {"checkpoint": None})).to_bytes()
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr("smtl_perception.training.adapters.loop.SAVE_AFTER_S", (0, 0))
        train("rotation", data, options, killed_after(2))
    assert train("rotation", data, options).to_bytes() == unbroken
    assert "Resuming after step 2" in caplog.text
    train("rotation", data, Options(**vars(options) | {"epochs": 1}))
    assert "starts afresh" in caplog.text


def test_the_command_resumes_after_a_real_kill(subset, tmp_path):
    script = (
        "from smtl_perception.training.adapters import loop; loop.SAVE_AFTER_S = 9, 0; "
        "import smtl_perception.__main__"
    )
    out = tmp_path / "out" / "things.safetensors"
    command = [sys.executable, "-c", script, "train", "objects", subset("objects", slice(30)), "--out", out]
    command += ["--recipe", "paper", "--method", "batchnorm"]
    command += ["--input", "rgb", "--size", "32", "--epochs", "8"]
    with subprocess.Popen(command) as first:
        while not out.with_suffix(".resume").exists() and first.poll() is None:
            time.sleep(0.01)
        first.kill()
    assert first.returncode == -signal.SIGKILL
    assert "Resuming after step" in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert [file.name for file in out.parent.glob("[!.]*")] == [out.name]


@pytest.mark.parametrize(("recipe", "epochs"), [("fast", 2), ("paper", 24)])
def test_a_symmetry_makes_labels_that_differ_by_it_agree(subset, tmp_path, recipe, epochs):
    data = subset("objects", drop=["split", "depth"])
    header, *rows = (data / "labels.csv").read_text().splitlines()
    rows = [row.split(",") for row in rows if ",duck," in row or ",toy_truck," in row][:48]
    at = header.split(",").index("qx")
    # Half of the labels are turned about z, so that only the symmetry makes sense of them.
    for row in rows[::2]:
        turned = Rotation.from_quat(np.array(row[at : at + 4], float)) * Rotation.from_euler("z", np.pi)
        row[at : at + 4] = map(str, turned.as_quat())
    (data / "labels.csv").write_text("\n".join([header, *map(",".join, rows + rows)]))
    symmetry, pack = ("duck=z2", "toy_truck=z2"), tmp_path / "task.safetensors"
    options = Options(
        "lora" if recipe == "fast" else "batchnorm", None, recipe, epochs=epochs, size=48, symmetry=symmetry
    )
    pack.write_bytes(train("rotation", data, options).to_bytes())
    report = evaluate(pack, data, symmetry=symmetry)
    assert report["median_error_deg"] < 20
    assert report["paper_accuracy"] < 0.8 * report["accuracy"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_cuda_trains_a_pack_that_runs_on_the_processor(subset, tmp_path, recipe):
    data, pack = subset("objects", slice(96), drop=["split"]), tmp_path / "task.safetensors"
    pack.write_bytes(
        train("rotation", data, Options("bat", recipe=recipe, size=64, device="cuda")).to_bytes()
    )
    assert evaluate(pack, data)["label_accuracy"] > 0.9
