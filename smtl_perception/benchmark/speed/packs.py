"""The four tasks, each as a default pack and as a fine-tuned peer."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from smtl_perception.benchmark.saved import load, save
from smtl_perception.benchmark.speed.peer import with_default_input
from smtl_perception.errors import SmtlError
from smtl_perception.model import SUFFIX, Pack
from smtl_perception.model.pack import SEEN
from smtl_perception.progress import Progress, prefixed
from smtl_perception.runtime import read_pack
from smtl_perception.runtime.pack_files import find_packs
from smtl_perception.tasks import KINDS
from smtl_perception.training import Options, train

_TIME_SUFFIX = ".training.json"
# Each task's kind, input, and the folders of its training and test data.
TASKS = {
    "hots": ("objects", "rgbd", "hots", "hots"),
    "linemod_patches": ("rotation", "rgb", "linemod_patches", "linemod_patches"),
    "nyu": ("scene", "rgbd", "nyu", "nyu"),
    "gardens_point": ("place", "rgb", "gardens_point/day_left", "gardens_point/day_right"),
}


class SpeedCase(NamedTuple):
    """One task. Without data, its peer is untrained."""

    name: str
    kind: str
    input: str
    ours: Path
    peer: Path
    training: Path | None = None
    test: Path | None = None


class TrainingTime(msgspec.Struct, frozen=True):
    """What training one pack took."""

    pack_sha256: str
    wall_s: float
    processor_s: float


def trained_cases(data: Path, folder: Path, peer_epochs: int | None, progress: Progress) -> list[SpeedCase]:
    """Take the packs that are in `folder`, and train the others."""
    cases = []
    for name, (kind, input_name, training, test) in TASKS.items():
        for part in (training, test):
            if not (data / part).is_dir():
                raise SmtlError(
                    f"{data / part}: there is no such data set. Add it, or give neither --data nor "
                    "SMTL_DATA to time rendered frames."
                )
        ours, peer = (folder / side / f"{name}{SUFFIX}" for side in ("default", "finetuned"))
        cases.append(SpeedCase(name, kind, input_name, ours, peer, data / training, data / test))
    recipes = Options(recipe="fast"), Options(recipe="paper", method="finetune", epochs=peer_epochs)
    wanted = [
        (case, path, replace(options, input=case.input))
        for case in cases
        for path, options in zip((case.ours, case.peer), recipes, strict=True)
    ]
    # A wrong pack is refused before hours go into the missing ones.
    for case, path, options in sorted(wanted, key=lambda item: not item[1].exists()):
        if path.exists():
            _check(path, case.kind, options)
        else:
            _train(path, case.kind, data / TASKS[case.name][2], options, progress)
    return cases


def untrained_cases(packs: Path, scratch: Path) -> list[SpeedCase]:
    """Give each pack of a folder a peer of the right shape, as time does not depend on the weights."""
    cases = []
    for name, path in find_packs([packs]).items():
        pack, peer = read_pack(path), scratch / path.name
        peer.write_bytes(untrained_peer(pack, pack.header.input.name).to_bytes())
        cases.append(SpeedCase(name, pack.header.kind, pack.header.input.name, path, peer))
    return cases


def untrained_peer(pack: Pack, input_name: str, size_px: int | None = None) -> Pack:
    """Return a pack's task as the paper's fine-tuning starts it: ImageNet's weights and a random head."""
    header, rng = pack.header, np.random.default_rng(0)
    streams = with_default_input(KINDS[header.kind].paper.input(input_name, size_px, adapts=True))
    tensors = {name: x for name, x in pack.tensors.items() if name.startswith("memory.")}
    for name, outputs in {"head": len(header.labels), "quaternion": 4}.items():
        tensors[f"{name}.weight"] = rng.normal(0, 0.01, (streams.length, outputs)).astype(np.float32)
        tensors[f"{name}.bias"] = np.zeros(outputs, np.float32)
    header = msgspec.structs.replace(
        header,
        method="finetune",
        input=streams,
        ranges={stream.encoding: {} for stream in streams.streams},
        training=msgspec.structs.replace(header.training, recipe="paper", epochs=0),
    )
    return Pack(header, tensors | {SEEN: np.empty(0, np.int64)})


def training_time_of(path: Path) -> TrainingTime | None:
    """Return what a pack took, if this benchmark trained that very pack in one go."""
    training_time = load(path.with_suffix(_TIME_SUFFIX), TrainingTime)
    return training_time if training_time and training_time.pack_sha256 == sha256_of(path) else None


def sha256_of(path: Path) -> str:
    """Identify a file by its content."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _check(path: Path, kind: str, options: Options) -> None:
    header = read_pack(path).header
    found = header.kind, header.input.name, header.training.recipe, header.method
    wanted = kind, options.input, options.recipe, options.method or header.method
    if found != wanted:
        raise SmtlError(
            f"{path}: its kind, input, recipe and method are {', '.join(found)}; the benchmark needs "
            f"{', '.join(map(str, wanted))}. Move it away, and the right one is trained."
        )


def _train(path: Path, kind: str, data: Path, options: Options, progress: Progress) -> None:
    checkpoint = path.with_suffix(".resume")
    resumes = checkpoint.exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    wall_s, processor_s = time.monotonic(), time.process_time()
    progress = prefixed(f"{path.parent.name}/{path.stem}", progress)
    pack = train(kind, data, replace(options, checkpoint=checkpoint), progress)
    wall_s, processor_s = time.monotonic() - wall_s, time.process_time() - processor_s
    save(path, pack.to_bytes())
    if not resumes:
        save(path.with_suffix(_TIME_SUFFIX), TrainingTime(sha256_of(path), wall_s, processor_s))
    checkpoint.unlink(missing_ok=True)
