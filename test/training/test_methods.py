"""The contract that every method keeps."""

import numpy as np
import pytest
import torch

from smtl_perception.camera.regions import resize
from smtl_perception.model.inputs import Stream, Tap
from smtl_perception.model.methods import METHODS, method_named
from smtl_perception.model.methods.base import MASK, STATISTICS, as_stored, norm_as_affine
from smtl_perception.model.pack import Pack
from smtl_perception.model.resnet import STAGES, convs_of
from smtl_perception.runtime.engines.onnx.engine import OnnxEngine
from smtl_perception.runtime.trunk import Trunk
from smtl_perception.scoring.evaluation import evaluate
from smtl_perception.training import job
from smtl_perception.training.adapters import devices
from smtl_perception.training.adapters.model import AdaptedStream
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
# The number type that this processor does not train in by itself.
OTHER_TYPE = torch.bfloat16 if devices.compute_type(CPU) == torch.float32 else torch.float32


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture
def pictures(table_view):
    return resize(table_view[0].rgb, STREAM.size)[None]


def served(network, pictures):
    return network.pool(network.run(pictures))


def test_the_papers_names_are_accepted():
    names = [method_named(name).name for name in ("FE", "PB", "BAT", "RS", "RP", "FT")]
    assert names == ["head", "piggyback", "bat", "series", "parallel", "finetune"]


def test_it_starts_as_the_plain_backbone(method, backbone, pictures):
    trunk = Trunk(backbone, OnnxEngine("fp32"))
    start = as_stored(method.start_stages(STAGES, backbone, np.random.default_rng(0)))
    plain = served(trunk.frozen(STREAM), pictures)
    change = served(trunk.adapted(STREAM, method, start, {}), pictures) - plain
    # The residual adapters start from a little noise.
    assert np.linalg.norm(change) <= (
        0.02 if method.name in ("series", "parallel") else 1e-6
    ) * np.linalg.norm(plain)


def test_its_folded_fp32_graph_equals_the_torch_model(method, backbone, pictures, monkeypatch):
    monkeypatch.setattr(devices, "compute_type", lambda device: torch.float32)
    trunk, rng = Trunk(backbone, OnnxEngine("fp32")), np.random.default_rng(0)
    adapter = {
        name: x + rng.normal(0, 0.0002 if name.endswith("scalars") else 0.005, x.shape).astype(np.float32)
        for name, x in method.start_stages(STAGES, backbone, rng).items()
    }
    adapter |= {name: np.abs(x) for name, x in adapter.items() if name.endswith(".running_var")}
    model = AdaptedStream(STREAM, method, backbone, adapter, CPU, learns_statistics=True)
    model.features(pictures)
    model.learns_statistics = False
    expected = torch.cat(list(model.features(pictures).values()), dim=1).detach().numpy()
    found = served(trunk.adapted(STREAM, method, model.adapter(), {}), pictures)
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()
    assert np.abs(found - served(trunk.frozen(STREAM), pictures)).max() > 0.1


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.adapts])
def test_its_gradient_in_bfloat16_is_that_in_fp32(name, backbone, pictures, monkeypatch):
    stream, method = Stream("colour", 80, 64, (Tap("layer2"),), first_adapted="stem"), METHODS[name]
    adapter = method.start_stages(stream.adapted, backbone, np.random.default_rng(0))

    def gradient(number_type):
        monkeypatch.setattr(devices, "compute_type", lambda device: number_type)
        model = AdaptedStream(stream, method, backbone, adapter, CPU, learns_statistics=True)
        loss = model.features(pictures)[0].square().sum()
        return torch.cat([x.flatten() for x in torch.autograd.grad(loss, [*model.parameters.values()])])

    exact, rounded = gradient(torch.float32), gradient(torch.bfloat16)
    assert 0 < (rounded - exact).norm() < 0.3 * exact.norm()


def test_the_inner_batch_norm_of_series_starts_as_the_identity(backbone):
    start = METHODS["series"].start_stages(STAGES, backbone, np.random.default_rng(0))
    for conv in convs_of(STAGES[1:]):
        gain, shift = norm_as_affine(f"{conv.name}.norm", start)
        assert np.allclose(gain, 1)
        assert np.allclose(shift, 0, atol=1e-6)
        # Under a batch's statistics too, A takes in values of the size that it adds to.
        variance = backbone[f"{conv.norm}.running_var"]
        assert np.allclose(start[f"{conv.name}.norm.weight"] ** 2, variance, rtol=0.01)


@pytest.mark.parametrize(
    ("name", "recipe", "number_type"),
    [(name, recipe, None) for name in METHODS for recipe in ("fast", "paper")]
    + [("series", "paper", OTHER_TYPE)],
    ids=str,
)
def test_it_learns_leaves_the_backbone_alone_and_survives_saving(
    name, recipe, number_type, backbone, subset, tmp_path, monkeypatch
):
    method = METHODS[name]
    # An emulated type is over ten times slower, and the smaller size is the harder one for `series`.
    size = 32 if number_type else 48
    if number_type:
        monkeypatch.setattr(devices, "compute_type", lambda device: number_type)
    lent = {name: x.copy() for name, x in backbone.items()}
    monkeypatch.setattr(job, "load_backbone", lambda: lent)
    data = subset("objects", slice(48), drop=["split"])
    pack = job.train(
        "objects",
        data,
        Options(method.name, "rgb", recipe, epochs=16 if recipe == "fast" else 8, size=size, batch=16),
    )
    assert all(np.array_equal(lent[name], x) for name, x in backbone.items())

    file = tmp_path / "task.safetensors"
    file.write_bytes(pack.to_bytes())
    assert Pack.read(file).to_bytes() == pack.to_bytes()
    report = evaluate(file, data)
    assert report["accuracy"] > 0.8
    assert report["trained_on"] == report["samples"]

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


# To a kind, a method is only frozen or trained, by SGD or by Adam. The test above tells the methods apart.
@pytest.mark.parametrize(
    ("kind", "input_name", "name"),
    [
        ("rotation", "rgbd", "head"),
        ("rotation", "rgbd", "lora"),
        ("rotation", "rgbd", "piggyback"),
        ("scene", "depth", "head"),
        ("scene", "depth", "parallel"),
        ("place", "rgb", "head"),
        ("place", "rgb", "series"),
        ("place", "rgb", "bat"),
    ],
)
def test_the_paper_recipe_fits_the_other_kinds_and_inputs(kind, input_name, name, subset, tmp_path):
    folder, rows = {
        "rotation": ("objects", slice(0, 6)),
        "scene": ("scenes", slice(0, 72, 6)),
        "place": ("places", slice(0, 72, 3)),
    }[kind]
    data, file = subset(folder, rows, drop=["split", "group"]), tmp_path / "task.safetensors"
    epochs = 2 if kind == "place" else 12
    pack = job.train(kind, data, Options(name, input_name, "paper", epochs=epochs, size=48))
    file.write_bytes(pack.to_bytes())
    report = evaluate(file, data)
    assert pack.header.input.name == input_name
    if kind == "rotation":
        assert pack.par == pytest.approx(PAR[name], abs=1e-6)
        assert report["label_accuracy"] > 0.6
        # A random rotation's median error is 132 degrees.
        assert report["median_error_deg"] < 60
    else:
        assert report["accuracy"] > 0.8
