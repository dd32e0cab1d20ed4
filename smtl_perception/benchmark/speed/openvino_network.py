"""OpenVINO: quantising a network, and running it."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from threading import local

from smtl_perception.arrays import Array

# OpenVINO reports to Intel as it is imported, and so does NNCF. Only new releases know the variable,
# but both take a stub when their reporting package cannot be imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402


class OpenVinoNetwork:
    """A network of one static shape, with a request for each thread that calls it."""

    def __init__(self, file: Path, shape: Sequence[int], threads: int, parallel_passes: int) -> None:
        core = openvino.Core()
        model = core.read_model(file)
        model.reshape(shape)
        # Pinned, each network would hold the same first cores, and the caller with them.
        settings: dict[str, object] = {
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
        }
        settings |= (
            {"PERFORMANCE_HINT": "LATENCY"} if parallel_passes == 1 else {"NUM_STREAMS": parallel_passes}
        )
        self._model, self._thread = core.compile_model(model, "CPU", settings), local()

    def __call__(self, pictures: Array) -> Array:
        """Map NxHxWx3 pixels to activations, which the thread's next call overwrites."""
        if not hasattr(self._thread, "request"):
            self._thread.request = self._model.create_infer_request()
        maps: Array = self._thread.request.infer([pictures], share_inputs=True, share_outputs=True)[0]
        return maps


def quantise(onnx_file: Path, pictures: Sequence[Array], out: Path) -> None:
    """Write a network in int8, by NNCF's post-training quantisation on some pictures."""
    import nncf

    nncf.set_log_level(logging.ERROR)
    model = openvino.Core().read_model(onnx_file)
    model.reshape([1, *pictures[0].shape])
    # Without VNNI, full 8-bit weights saturate. Seven bits are as fast, and exact on every processor.
    exact = nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE)
    # Its progress bars go to standard output.
    with redirect_stdout(StringIO()):
        data = nncf.Dataset([picture[None] for picture in pictures])
        model = nncf.quantize(model, data, subset_size=len(pictures), advanced_parameters=exact)
    openvino.save_model(model, out, compress_to_fp16=False)
