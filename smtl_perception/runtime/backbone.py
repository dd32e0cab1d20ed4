"""The one set of ImageNet weights that every task builds on."""

import hashlib
import json
import os
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from threading import Lock

import numpy as np

from smtl_perception.arrays import Array, Tensors
from smtl_perception.errors import SmtlError
from smtl_perception.file_version import file_version

REPOSITORY = "timm/resnet18.tv_in1k"
REVISION = "bbd144b3e5565108aad885f145491d11bc6ce807"
SHA256 = "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81"
_SOURCE = f"model.safetensors of https://huggingface.co/{REPOSITORY}"
_TYPES = {"F32": "<f4", "I64": "<i8"}


class Backbone(Mapping[str, Array]):
    """The weights, read as they are needed, since a running node has no use for their 47 MB.

    The file stays open, so it may be deleted or moved meanwhile.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        """Check the file at `path`, else at $SMTL_BACKBONE, else in the download cache."""
        self._path = Path(path or os.environ.get("SMTL_BACKBONE") or _download()).expanduser()
        try:
            self._file, self._lock = self._path.open("rb", buffering=0), Lock()
            weakref.finalize(self, self._file.close)
            self._check()
        except OSError as error:
            raise SmtlError(
                f"{self._path}: cannot read the backbone ({error.strerror}). Give {_SOURCE}."
            ) from error
        self._file.seek(0)
        index = json.loads(self._file.read(int.from_bytes(self._file.read(8), "little")))
        self._index = {name: index[name] for name in sorted(index) if name != "__metadata__"}
        self._start = self._file.tell()

    def __getitem__(self, name: str) -> Array:
        entry = self._index[name]
        tensor = np.empty(entry["shape"], _TYPES[entry["dtype"]])
        with self._lock:
            while True:
                self._file.seek(self._start + entry["data_offsets"][0])
                self._file.readinto(tensor.reshape(-1).data)
                if file_version(self._file.fileno()) == self._checked:
                    return tensor
                self._check()

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)

    def _check(self) -> None:
        version, digest = file_version(self._file.fileno()), hashlib.sha256()
        self._file.seek(0)
        while chunk := self._file.read(1 << 18):
            digest.update(chunk)
        if digest.hexdigest() != SHA256:
            raise SmtlError(
                f"{self._path}: this is not the backbone, or it is damaged (wrong hash). Give {_SOURCE}."
            )
        self._checked = version


def load_backbone(path: str | Path | None = None) -> Tensors:
    """Read all the weights at once."""
    return dict(Backbone(path))


def _download() -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        # A pinned revision that is in the cache is returned without a request.
        return str(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    except Exception as error:  # The client raises its HTTP library's errors, which differ by release.
        raise SmtlError(
            f"Cannot download the backbone ({type(error).__name__}). Connect once, "
            f"or copy {_SOURCE} to this machine and set SMTL_BACKBONE to its path."
        ) from error
