"""A pack, checked and made ready to run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from smtl_perception.camera.encodings import Crop, Encoding
from smtl_perception.errors import SmtlError
from smtl_perception.model import SUFFIX, Header, Pack
from smtl_perception.model.methods import METHODS
from smtl_perception.runtime.backbone import REPOSITORY, SHA256
from smtl_perception.runtime.network import StreamNetwork
from smtl_perception.runtime.pack_files import find_packs, located, packs_in
from smtl_perception.runtime.trunk import Trunk, ranges_file
from smtl_perception.tasks import KINDS, Kind
from smtl_perception.tasks.base import Head

# A pack with this calibration has no head of its own: it uses the backbone's, with the logits so scaled.
BACKBONE_HEAD_GAIN = "backbone_head_gain"


class CropSpec(NamedTuple):
    """How a stream's pictures are made. Streams with equal ones share their pixels and frozen stages."""

    per_box: bool
    margin: float
    crop: Crop
    encoding: Encoding
    size: tuple[int, int]

    @property
    def pixels(self) -> int:
        """The area of one picture."""
        return self.size[0] * self.size[1]


@dataclass(frozen=True)
class Task:
    """A compiled pack. It never changes, so any number of cameras and threads can share it."""

    header: Header
    networks: tuple[StreamNetwork, ...]
    head: Head

    @classmethod
    def compile(cls, path: Path, pack: Pack, trunk: Trunk) -> Task:
        """Fold and quantise a pack that `read_pack` returned for `path`."""
        header = pack.header
        if gain := header.calibration.get(BACKBONE_HEAD_GAIN):
            weight, bias = trunk.weights["fc.weight"].T, trunk.weights["fc.bias"]
            pack = Pack(header, {"head.weight": gain * weight, "head.bias": gain * bias})
        try:
            if "abstain_below" not in header.calibration:
                raise ValueError("it has no abstain_below")
            return cls(header, networks_of(pack, trunk), KINDS[header.kind].head.load(pack))
        except (KeyError, ValueError) as error:
            raise _misfit(path, error) from error

    @cached_property
    def crop_specs(self) -> list[tuple[CropSpec, slice]]:
        """How each stream's pictures are made, and where its features lie in a row."""
        columns = [slice(taps[0].start, taps[-1].stop) for taps in self.header.input.spans]
        return list(zip(crop_specs_of(self.header), columns, strict=True))

    @property
    def kind(self) -> Kind:
        """The task's kind."""
        return KINDS[self.header.kind]

    @property
    def needs_depth(self) -> bool:
        """Whether the task's input includes depth."""
        return self.header.input.name != "rgb"


def crop_specs_of(header: Header) -> list[CropSpec]:
    """Return how the pictures of each of a pack's streams are made."""
    spec, per_box = header.input, KINDS[header.kind].per_box
    return [
        CropSpec(per_box, spec.margin, spec.crop, stream.encoding, stream.size) for stream in spec.streams
    ]


def networks_of(pack: Pack, trunk: Trunk) -> tuple[StreamNetwork, ...]:
    """Return a pack's streams, each with its adapter folded in."""
    header, method = pack.header, METHODS[pack.header.method]
    return tuple(
        trunk.adapted(s, method, pack.adapter(s), header.ranges[s.encoding], header.shared_ranges_version)
        for s in header.input.streams
    )


def read_pack(path: Path) -> Pack:
    """Read a pack and check that this release can run it."""
    pack = Pack.read(path)
    header = pack.header
    if header.backbone_sha256 != SHA256:
        raise SmtlError(f"{path}: this pack was made for another backbone than {REPOSITORY}. Train it again.")
    for known, part in (
        (header.kind in KINDS, f"the kind {header.kind!r}"),
        (header.method in METHODS, f"the method {header.method!r}"),
        (ranges_file(header.shared_ranges_version).exists(), f"int8 ranges {header.shared_ranges_version}"),
    ):
        if not known:
            raise SmtlError(f"{path}: this pack needs {part}, from a newer release. Upgrade smtl_perception.")
    if cause := _contradiction(pack):
        raise _misfit(path, cause)
    return pack


def _contradiction(pack: Pack) -> str | None:
    """Say what is impossible about a header, which format 1's checksum does not cover."""
    header = pack.header
    label_count = len(header.labels)
    if len(set(header.labels)) < label_count:
        return "a label is listed twice"
    if (bias := pack.tensors.get("head.bias")) is not None and bias.size != label_count:
        return f"it lists {label_count} label(s), and its head has {bias.size}"
    rooms = pack.tensors.get("memory.rooms")
    if rooms is not None and not set(rooms.ravel().tolist()) <= set(range(label_count)):
        return f"it lists {label_count} room(s), and its keyframes are of more"
    for stream in header.input.streams:
        if stream.first_adapted not in (None, *stream.stages):
            return f"its {stream.encoding} stream ends before {stream.first_adapted}, which it adapts"
        if pack.adapter(stream) and not stream.adapted:
            return f"its {stream.encoding} stream has an adapter, and no stage for it"
    return None


def _misfit(path: Path, cause: object) -> SmtlError:
    return SmtlError(f"{path}: the pack's parts do not fit together ({cause}). Copy or train it again.")


def open_packs(paths: Iterable[str | Path]) -> dict[str, tuple[Path, Pack]]:
    """Read the packs that `find_packs` names, and refuse a folder that holds none."""
    given = list(paths)
    found = find_packs(given)
    for path in map(located, given):
        if path.is_dir() and not packs_in(path):
            raise SmtlError(f"{path}: this folder holds no *{SUFFIX} pack. Make one with `smtl train`.")
    return {name: (file, read_pack(file)) for name, file in found.items()}
