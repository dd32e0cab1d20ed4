import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from smtl_perception.camera.regions import resize
from smtl_perception.model.methods.base import Method
from smtl_perception.model.resnet import BACKBONE_REALS, STAGES
from smtl_perception.runtime.engines.onnx import precision
from smtl_perception.runtime.engines.onnx.engine import OnnxStage
from smtl_perception.runtime.engines.onnx.graph import Int8Graph
from smtl_perception.runtime.engines.onnx.int8 import WEIGHT_LIMIT, Quantisation, quantise
from smtl_perception.runtime.trunk import RANGES_VERSION, Trunk, shared_ranges


class Block(nn.Module):
    """A residual block written without the product's own description of one."""

    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential(*shortcut[: 2 * (stride > 1)])

    def forward(self, x):
        return (self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))).relu()


def through_every_stage(backbone, ranges, x):
    for name in STAGES:
        stage = OnnxStage(name, Method().fold([name], backbone), ranges)
        x = stage(x)
    return stage.to_float(x)


@pytest.fixture(scope="module")
def pictures(table_view):
    return np.stack([resize(table_view[0].rgb, (112, 80))])


def test_the_fp32_graph_is_resnet18(backbone, pictures):
    stem = {"conv1": nn.Conv2d(3, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64), "relu": nn.ReLU()}
    layers = {
        f"layer{index + 1}": nn.Sequential(Block(max(64, n // 2), n, 1 + (index > 0)), Block(n, n, 1))
        for index, n in enumerate((64, 128, 256, 512))
    }
    model = nn.ModuleDict(stem | {"pool": nn.MaxPool2d(3, 2, 1)} | layers).eval()
    model.load_state_dict(
        {name: torch.tensor(x) for name, x in backbone.items() if not name.startswith("fc")}
    )
    x = (pictures / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    expected = nn.Sequential(*model.values())(torch.tensor(x).float().permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    found = through_every_stage(backbone, None, pictures)
    assert np.allclose(found, expected.detach().numpy(), atol=1e-3)
    assert sum(x.numel() for x in model.parameters()) == BACKBONE_REALS


@pytest.mark.parametrize("size", [(112, 80), (63, 49)])
def test_int8_stays_close_to_fp32(backbone, table_view, size):
    pictures = np.stack([resize(table_view[0].rgb, size)])
    int8 = through_every_stage(backbone, shared_ranges(RANGES_VERSION)["colour"], pictures)
    exact = through_every_stage(backbone, None, pictures)
    assert np.linalg.norm(int8 - exact) < 0.12 * np.linalg.norm(exact)


@given(st.integers(0, 99), st.floats(-30, 2), st.floats(-3, 3), st.booleans())
def test_weights_never_reach_saturation_and_the_bias_always_fits(seed, exponent, bias, all_extreme):
    kernel = np.random.default_rng(seed).normal(size=(2, 512, 3, 3))
    kernel = ((np.abs(np.sign(kernel)) if all_extreme else kernel) * 10**exponent).astype(np.float32)
    weights, scale, offset = quantise(kernel, np.full(2, bias, np.float32), 0.02)
    assert np.abs(weights).max() <= WEIGHT_LIMIT
    assert np.abs(weights - kernel / scale[:, None, None, None]).max() <= 1.05
    assert offset * 0.02 * scale.astype(float) == pytest.approx(
        [bias] * 2, abs=0.02 * float(scale.max()), rel=1e-5
    )


@given(st.floats(-50, 50), st.floats(0.01, 50))
def test_a_quantisation_holds_zero_exactly_and_covers_its_range(low, high):
    grid = Quantisation.covering(low, high)
    reals = grid.reals(np.arange(256, dtype=np.uint8))
    assert 0 in reals
    assert (reals[0], reals[-1]) == pytest.approx((min(low, 0), high), abs=grid.scale)


def test_this_processor_gives_the_known_answer(backbone):
    assert Trunk(backbone).engine.precision == "int8"


def test_a_wrong_known_answer_falls_back_to_fp32(backbone, monkeypatch, caplog):
    # No real processor fails at these weights, so stand in for one whose large products fall short.
    build = Int8Graph.lone_conv
    monkeypatch.setattr(Int8Graph, "lone_conv", lambda weights, step: build(weights.clip(-60, 60), step))
    monkeypatch.setattr(precision, "int8_is_exact", precision.int8_is_exact.__wrapped__)
    assert Trunk(backbone).engine.precision == "fp32"
    assert "using fp32" in caplog.text
