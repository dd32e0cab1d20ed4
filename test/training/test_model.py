import numpy as np
import pytest
import torch

from smtl_perception.camera.regions import resize
from smtl_perception.runtime.trunk import Trunk
from smtl_perception.tasks.methods import METHODS
from smtl_perception.tasks.streams import Stream, Tap
from smtl_perception.training.model import AdaptedStream

ADAPTERS = [method for method in METHODS.values() if method.adapts]


@pytest.fixture(params=["layer1", "layer3", "layer4"])
def stream(request):
    return Stream("colour", 80, 64, (Tap("layer2"), Tap("layer4", 2, 2)), first_adapted=request.param)


def served(chain, frame):
    outputs = chain.run(resize(frame.rgb, chain.stream.size)[None])
    return outputs, chain.pool(outputs)


@pytest.mark.parametrize("method", ADAPTERS, ids=lambda method: method.name)
def test_the_folded_fp32_graph_equals_the_torch_model(backbone, table_view, stream, method):
    trunk, rng = Trunk(backbone, "fp32"), np.random.default_rng(0)
    start = method.start_stages(stream.adapted, backbone, rng)
    _, frozen = served(trunk.frozen(stream), table_view[0])
    assert np.allclose(served(trunk.adapted(stream, method, start, {}), table_view[0])[1], frozen, atol=1e-5)

    adapter = {name: x + rng.normal(0, 0.03, x.shape).astype(np.float32) for name, x in start.items()}
    outputs, features = served(trunk.adapted(stream, method, adapter, {}), table_view[0])
    model = AdaptedStream(stream, method, backbone, adapter, "cpu")
    expected = model.features({stage: torch.tensor(outputs[stage]) for stage in stream.shared})
    assert np.allclose(features, expected.detach().numpy(), atol=1e-3)
    assert np.abs(features - frozen).max() > 0.1
