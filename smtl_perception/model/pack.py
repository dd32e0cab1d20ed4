"""The pack: one task in one safetensors file. docs/reference/pack-format.md is its specification."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from safetensors import SafetensorError
from safetensors.numpy import load, save

from smtl_perception.arrays import Array, Tensors
from smtl_perception.errors import SmtlError
from smtl_perception.model.inputs import InputSpec, Stream
from smtl_perception.model.methods.base import STATISTICS
from smtl_perception.model.resnet import BACKBONE_REALS

FORMAT = 2
SUFFIX = ".safetensors"
SEEN = "trained_on"
MAX_BYTES = 1 << 30
_KEY = "smtl_perception"
_BLANK_CHECKSUM = "0" * 64
_AGAIN = "Copy the pack again, or train it again."
_Fields = TypeVar("_Fields")


class Training(msgspec.Struct, frozen=True):
    """How a pack was trained and scored. The runtime does not read it."""

    data: str
    recipe: str
    seed: int
    epochs: int
    samples: int
    validation_samples: int
    validation_accuracy: float | None


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """Everything about a task but its tensors."""

    format: int = FORMAT
    kind: str
    method: str
    labels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    input: InputSpec
    backbone_sha256: str
    shared_ranges_version: int
    ranges: dict[str, dict[str, tuple[float, float]]]
    calibration: dict[str, float]
    training: Training


class _Index(msgspec.Struct):
    """The JSON at the start of a safetensors file, after its length."""

    metadata: dict[str, str] | None = msgspec.field(default=None, name="__metadata__")


class _Envelope(msgspec.Struct):
    """The header's fields that are checked before any other is believed."""

    format: int
    file_sha256: str = ""
    # Format 1 has this instead.
    tensors_sha256: str = ""


@dataclass(frozen=True)
class Pack:
    """A task as it is stored."""

    header: Header
    tensors: Tensors

    @classmethod
    def read(cls, path: Path) -> Pack:
        """Read a pack, or say why the file is not one."""
        if not path.is_file():
            raise SmtlError(f"{path}: there is no such pack. Check the path, or make one with `smtl train`.")
        if path.stat().st_size > MAX_BYTES:
            raise SmtlError(f"{path}: at over 1 GiB this is too large to be a pack. Check the path.")
        try:
            # A mapped file would end the process with SIGBUS if it were overwritten meanwhile.
            content = path.read_bytes()
            index = memoryview(content)[8 : 8 + int.from_bytes(content[:8], "little")]
            text = (msgspec.json.decode(index, type=_Index).metadata or {}).get(_KEY, "")
            envelope = _envelope(path, text)
            tensors = dict(sorted(load(content).items()))
        except (SafetensorError, OSError, KeyError, ValueError, RecursionError, msgspec.DecodeError) as error:
            raise SmtlError(f"{path}: this file is cut off or is not a pack ({error}). {_AGAIN}") from error
        if not _is_intact(envelope, content, tensors):
            raise SmtlError(f"{path}: the pack is damaged (its checksum is wrong). {_AGAIN}")
        return cls(_parsed(path, text, Header), tensors)

    def to_bytes(self) -> bytes:
        """Return the file's content, in the newest format."""
        tensors = {name: x.copy(order="C") for name, x in self.tensors.items()}
        # The checksum comes before all text of the user's, so that the first 64 zeros are its own.
        envelope = {"format": FORMAT, "file_sha256": _BLANK_CHECKSUM}
        fields = envelope | msgspec.structs.asdict(self.header) | envelope
        content = bytes(save(tensors, {_KEY: msgspec.json.encode(fields).decode()}))
        return content.replace(_BLANK_CHECKSUM.encode(), hashlib.sha256(content).hexdigest().encode(), 1)

    def tensor(self, name: str, *shape: int | None) -> Array:
        """Return a tensor that must have `shape`, where None is any length."""
        found = self.tensors[name]
        if found.ndim != len(shape) or any(
            n not in (None, m) for n, m in zip(shape, found.shape, strict=True)
        ):
            raise ValueError(f"{name} has shape {found.shape}")
        return found

    def adapter(self, stream: Stream) -> Tensors:
        """Return one stream's adapter and running statistics, under the backbone's names."""
        prefixes = f"adapter.{stream.encoding}.", f"statistics.{stream.encoding}."
        return {name.split(".", 2)[2]: x for name, x in self.tensors.items() if name.startswith(prefixes)}

    @property
    def par(self) -> float:
        """The paper's Par: the adapters' bits over those of one fp32 backbone for each stream."""
        size = sum(x.nbytes for name, x in self.tensors.items() if name.startswith("adapter."))
        return size / (4 * BACKBONE_REALS * len(self.header.input.streams))


def adapter_tensors(stream: Stream, adapter: Tensors) -> Tensors:
    """Name a stream's adapter as a pack does. Running statistics stand apart, as Par leaves them out."""
    return {
        f"{'statistics' if name.endswith(STATISTICS) else 'adapter'}.{stream.encoding}.{name}": x
        for name, x in adapter.items()
    }


def _envelope(path: Path, text: str) -> _Envelope:
    if not text:
        raise SmtlError(f"{path}: this safetensors file is not a pack. Give one that `smtl train` made.")
    envelope = _parsed(path, text, _Envelope)
    if envelope.format > FORMAT:
        raise SmtlError(
            f"{path}: a newer release made this pack (format {envelope.format}; this one reads up to "
            f"{FORMAT}), unless it is damaged. Upgrade smtl_perception, or copy the pack again."
        )
    return envelope


def _parsed(path: Path, text: str, fields: type[_Fields]) -> _Fields:
    try:
        return msgspec.json.decode(text, type=fields)
    except msgspec.DecodeError as error:
        raise SmtlError(
            f"{path}: the pack's metadata is damaged or from a newer release ({error}). "
            "Copy the pack again, or upgrade smtl_perception."
        ) from error


def _is_intact(envelope: _Envelope, content: bytes, tensors: Tensors) -> bool:
    """Neither format has the other's checksum, so a changed format number passes neither check."""
    if envelope.format == 1:
        return _tensors_sha256(tensors) == envelope.tensors_sha256
    blanked = content.replace(envelope.file_sha256.encode(), _BLANK_CHECKSUM.encode(), 1)
    return hashlib.sha256(blanked).hexdigest() == envelope.file_sha256


def _tensors_sha256(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()
