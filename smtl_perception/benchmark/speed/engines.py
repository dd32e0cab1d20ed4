"""The engines that a user could run a fine-tuned network on."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from safetensors.numpy import load_file

from smtl_perception.arrays import Array
from smtl_perception.model import Stream

THREADS = 2
# From NxHxWx3 pixels to the last stage's NxHxWxC activations.
Forward = Callable[[Array], Array]


class ThreadLayout(NamedTuple):
    """How a peer spends its threads: on one network at a time, or on networks side by side."""

    name: str
    parallel_passes: int
    batched: bool

    @property
    def threads(self) -> int:
        """The threads of one pass."""
        return THREADS // self.parallel_passes


LAYOUTS = (
    ThreadLayout("one pass at a time on two threads, box by box", 1, batched=False),
    ThreadLayout("two one-thread passes side by side, box by box", THREADS, batched=False),
    ThreadLayout("one pass at a time on two threads, boxes batched", 1, batched=True),
    ThreadLayout("two one-thread passes side by side, boxes batched", THREADS, batched=True),
)


class PeerEngine(NamedTuple):
    """`open` takes a network's file, its stream, the size of a batch and a layout."""

    title: str
    precision: str
    packages: tuple[str, ...]
    suffix: str
    open: Callable[[Path, Stream, int, ThreadLayout], Forward]

    @property
    def missing(self) -> list[str]:
        """The packages that are not installed."""
        return [name for name in self.packages if find_spec(name) is None]


# Each imports its library as it opens, so that a side's process holds no other side's.
def _openvino(file: Path, stream: Stream, batch: int, layout: ThreadLayout) -> Forward:
    from smtl_perception.benchmark.speed.openvino_network import OpenVinoNetwork

    return OpenVinoNetwork(file, [batch, stream.height, stream.width, 3], THREADS, layout.parallel_passes)


class _OnnxRuntimeNetwork:
    def __init__(self, file: Path, stream: Stream, batch: int, layout: ThreadLayout) -> None:
        # This import turns the library's telemetry off, so it comes first.
        from smtl_perception.onnx_sessions import CPU

        # isort: split
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = layout.threads, 3
        # Each session has threads of its own, which would spin on while the next one works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        for side, length in {"n": batch, "h": stream.height, "w": stream.width}.items():
            options.add_free_dimension_override_by_name(side, length)
        self._session = onnxruntime.InferenceSession(str(file), options, providers=[CPU])
        self._input_name = self._session.get_inputs()[0].name

    def __call__(self, pictures: Array) -> Array:
        maps: Array = self._session.run(None, {self._input_name: pictures})[0]
        return maps


def _pytorch(file: Path, stream: Stream, _batch: int, layout: ThreadLayout) -> Forward:
    from smtl_perception.training.adapters.eager import EagerNetwork

    return EagerNetwork(stream.stages, load_file(file), layout.threads)


ENGINES = {
    "openvino": PeerEngine("OpenVINO int8", "int8", ("openvino", "nncf"), ".xml", _openvino),
    "onnxruntime": PeerEngine("ONNX Runtime fp32", "fp32", ("onnxruntime",), ".onnx", _OnnxRuntimeNetwork),
    "pytorch": PeerEngine("PyTorch eager", "fp32", ("torch",), ".safetensors", _pytorch),
}
