"""A fine-tuned pack as the files that other engines load."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from smtl_perception import __version__
from smtl_perception.arrays import Array, Tensors
from smtl_perception.benchmark.speed.engines import ENGINES
from smtl_perception.benchmark.speed.frame_timer import Capture
from smtl_perception.benchmark.speed.packs import SpeedCase
from smtl_perception.benchmark.speed.peer import PeerFiles, picture_of
from smtl_perception.camera import Box, Frame
from smtl_perception.model import Pack
from smtl_perception.model.methods import METHODS
from smtl_perception.outputs import staged
from smtl_perception.runtime import read_pack
from smtl_perception.runtime.engines import Folded
from smtl_perception.runtime.engines.onnx.graph import Graph
from smtl_perception.tasks import KINDS
from smtl_perception.training import Options
from smtl_perception.training.options import select_samples

CALIBRATION_IMAGES = 100


def export(
    case: SpeedCase,
    engines: Collection[str],
    backbone: Tensors,
    captures: Sequence[Capture],
    scratch: Path,
    cache: Path,
) -> PeerFiles:
    """Write a task's peer into `scratch`. Its int8 networks, which take long, are kept in `cache`."""
    pack, folder = read_pack(case.peer), scratch / case.name
    header, per_box, networks = pack.header, KINDS[pack.header.kind].per_box, []
    folder.mkdir()
    rest = {name: x for name, x in pack.tensors.items() if not name.startswith(("adapter.", "statistics."))}
    (folder / "head").write_bytes(Pack(header, rest).to_bytes())
    for stream in header.input.streams:
        folded = METHODS[header.method].fold(stream.stages, backbone | pack.adapter(stream))
        files = {
            ENGINES[name].suffix: folder / f"{stream.encoding}{ENGINES[name].suffix}" for name in ENGINES
        }
        files[".onnx"].write_bytes(Graph(folded).build(stream.stages))
        if "pytorch" in engines:
            _write_tensors(folded, files[".safetensors"])
        if "openvino" in engines:
            examples = _examples(case, captures)
            pictures = [picture_of(*x, header.input, stream, per_box=per_box) for x in examples]
            files[".xml"] = _quantised(files[".onnx"], pictures, cache)
        networks.append(files)
    return PeerFiles(folder / "head", networks)


def _write_tensors(folded: Folded, file: Path) -> None:
    tensors = {
        f"{name}.{part}": np.ascontiguousarray(x)
        for name, pair in folded.items()
        for part, x in zip(("weight", "bias"), pair, strict=True)
    }
    save_file(tensors, file)


def _examples(case: SpeedCase, captures: Sequence[Capture]) -> Iterator[tuple[Frame, Box]]:
    """Yield training images from all over the data or, with no data, the timed frames."""
    if case.training is None:
        yield from ((Frame.of(x.rgb, x.depth_mm, None, x.intrinsics), x.boxes[0]) for x in captures)
        return
    samples, _ = select_samples(case.kind, case.training, Options())
    for index in np.random.default_rng(0).permutation(len(samples))[:CALIBRATION_IMAGES]:
        frame = samples[index].load()
        yield frame, samples[index].box_in(frame)


def _quantised(onnx_file: Path, pictures: list[Array], cache: Path) -> Path:
    releases = " ".join([__version__, *map(version, ENGINES["openvino"].packages)])
    key = hashlib.sha256(onnx_file.read_bytes() + np.stack(pictures).tobytes() + releases.encode())
    file = cache / f"int8-{key.hexdigest()[:16]}" / "network.xml"
    if not file.parent.exists():
        from smtl_perception.benchmark.speed.openvino_network import quantise

        with staged(file.parent) as draft:
            draft.mkdir()
            quantise(onnx_file, pictures, draft / file.name)
    return file
