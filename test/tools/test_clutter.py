from random import Random

import numpy as np
import torch

from smtl_perception.detection.channels import CHANNELS
from smtl_perception.onnx_sessions import open_session
from tools.clutter.materials import Material
from tools.clutter.network import SegmentationNetwork, export
from tools.clutter.scenes import random_scene
from tools.clutter.solids import BALL, bounds, upright


def test_scenes_hold_objects_of_household_size_above_the_floor():
    scenes = [random_scene(Random(seed)) for seed in range(40)]
    sizes = np.array([high - low for scene in scenes for low, high in scene.placed])
    assert len(sizes) > 100
    assert sizes.max() < 0.8
    assert min(low[2] for scene in scenes for low, _ in scene.placed) > -0.3
    ball = upright((0.1, 0.1, 0.1), Material((1, 0, 0)), profile=BALL)
    assert np.allclose(bounds([ball]), [(-0.05, -0.05, 0), (0.05, 0.05, 0.1)])


def test_the_exported_network_follows_the_trained_one_at_any_size(tmp_path):
    torch.manual_seed(0)
    network, inputs = (
        SegmentationNetwork(),
        np.random.default_rng(0).normal(size=(4, CHANNELS, 48, 32)).astype("f4"),
    )
    network(torch.from_numpy(inputs))  # Untouched batch norms would be exported as copies of each other.
    export(network, iter(inputs), tmp_path / "network.onnx")
    found = open_session((tmp_path / "network.onnx").read_bytes()).run(None, {"input": inputs[:1]})[0]
    expected = network(torch.from_numpy(inputs[:1])).detach().numpy()
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)
