"""The contract that every method keeps."""

import numpy as np
import pytest
import torch

from smtl_perception import Perception
from smtl_perception.camera.regions import resize
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.runtime.trunk import Trunk
from smtl_perception.scoring.evaluation import evaluate
from smtl_perception.tasks.methods import METHODS, method_named
from smtl_perception.tasks.methods.base import MASK, STATISTICS, as_stored
from smtl_perception.tasks.pack import Pack
from smtl_perception.tasks.resnet import STAGES
from smtl_perception.tasks.streams import Stream, Tap
from smtl_perception.training import devices, job
from smtl_perception.training.model import AdaptedStream
from smtl_perception.training.options import Options

PAR = {
    "head": 0,
    "batchnorm": 0.000859,
    "lora": 0.026572,
    "piggyback": 0.032082,
    "bat": 0.032087,
    "series": 0.157095,
    "parallel": 0.125463,
    "finetune": 1,
}
STREAM = Stream("colour", 80, 64, (Tap("layer2"), Tap("layer4", 2, 2, root=False)), first_adapted="stem")
CPU = torch.device("cpu")


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture
def pictures(table_view):
    return resize(table_view[0].rgb, STREAM.size)[None]


def served(chain, pictures):
    return chain.pool(chain.run(pictures))


def test_the_papers_names_are_accepted():
    names = [method_named(name).name for name in ("FE", "PB", "BAT", "RS", "RP", "FT")]
    assert names == ["head", "piggyback", "bat", "series", "parallel", "finetune"]


def test_it_starts_as_the_plain_backbone(method, backbone, pictures):
    trunk = Trunk(backbone, "fp32")
    start = as_stored(method.start_stages(STAGES, backbone, np.random.default_rng(0)))
    plain = served(trunk.frozen(STREAM), pictures)
    change = served(trunk.adapted(STREAM, method, start, {}), pictures) - plain
    # The residual adapters start from a little noise.
    assert np.linalg.norm(change) <= (
        0.02 if method.name in ("series", "parallel") else 1e-6
    ) * np.linalg.norm(plain)


def test_its_folded_fp32_graph_equals_the_torch_model(method, backbone, pictures, monkeypatch):
    monkeypatch.setattr(devices, "compute_type", lambda device: torch.float32)
    trunk, rng = Trunk(backbone, "fp32"), np.random.default_rng(0)
    adapter = {
        name: x + rng.normal(0, 0.0002 if name.endswith("scalars") else 0.005, x.shape).astype(np.float32)
        for name, x in method.start_stages(STAGES, backbone, rng).items()
    }
    model = AdaptedStream(STREAM, method, backbone, adapter, CPU, learns_statistics=True)
    model.features(pictures)
    model.learns_statistics = False
    expected = torch.cat(list(model.features(pictures).values()), dim=1).detach().numpy()
    found = served(trunk.adapted(STREAM, method, model.adapter(), {}), pictures)
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()
    assert np.abs(found - served(trunk.frozen(STREAM), pictures)).max() > 0.1


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_it_learns_leaves_the_backbone_alone_and_survives_saving(
    method, recipe, backbone, subset, tmp_path, monkeypatch
):
    lent = {name: x.copy() for name, x in backbone.items()}
    monkeypatch.setattr(job, "load_backbone", lambda: lent)
    data = subset("objects", slice(48), drop=["split"])
    pack = job.train(
        "objects",
        data,
        Options(method.name, "rgb", recipe, epochs=16 if recipe == "fast" else 8, size=48, batch=16),
    )
    assert all(np.array_equal(lent[name], x) for name, x in backbone.items())

    file = tmp_path / "task.safetensors"
    file.write_bytes(pack.to_bytes())
    assert Pack.read(file).to_bytes() == pack.to_bytes()
    assert evaluate(file, data)["accuracy"] > 0.7

    (stream,) = pack.header.input.streams
    start = as_stored(method.start_stages(stream.adapted, backbone, np.random.default_rng(0)))
    learned = Pack.read(file).adapter(stream)
    moved = [
        not np.array_equal(learned[name], x) for name, x in start.items() if not name.endswith(STATISTICS)
    ]
    assert bool(moved) == method.adapts
    assert sum(moved) >= 0.9 * len(moved)
    assert all(x.dtype == np.uint8 for name, x in learned.items() if name.endswith(MASK))
    if recipe == "paper":
        stored_bytes = sum(x.nbytes for name, x in learned.items() if not name.endswith(STATISTICS))
        assert pack.par == stored_bytes / (4 * 11_176_512) == pytest.approx(PAR[method.name], abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "folder", "input_name"),
    [("rotation", "objects", "rgbd"), ("scene", "scenes", "depth"), ("place", "places", "rgb")],
)
def test_it_serves_the_other_kinds_and_inputs_under_the_paper_recipe(
    method, kind, folder, input_name, subset, tmp_path
):
    data = subset(folder, slice(0, 72, 6), drop=["split", "group"])
    pack = job.train(kind, data, Options(method.name, input_name, "paper", epochs=1, size=32))
    (tmp_path / "task.safetensors").write_bytes(pack.to_bytes())
    sample = read_dataset(data)[0]
    answer = Perception.load(tmp_path).process_frame(sample.load(), [(0, 0, 99, 99)]).tasks["task"]
    if kind == "rotation":
        assert pack.par == pytest.approx(PAR[method.name], abs=1e-6)
        (answer,) = answer.objects
        assert np.linalg.norm(answer.quaternion_xyzw) == pytest.approx(1)
    assert answer.label in (*pack.header.labels, "Unknown")
    assert 0 < answer.confidence <= 1
