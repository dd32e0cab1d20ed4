"""The one set of ImageNet weights that every task builds on."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from safetensors.numpy import load

from smtl_perception.arrays import Tensors
from smtl_perception.errors import SmtlError

REPOSITORY = "timm/resnet18.tv_in1k"
REVISION = "bbd144b3e5565108aad885f145491d11bc6ce807"
SHA256 = "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81"
_SOURCE = f"model.safetensors of https://huggingface.co/{REPOSITORY}"


def load_backbone(path: str | Path | None = None) -> Tensors:
    """Read the weights from `path`, else from $SMTL_BACKBONE, else from the download cache."""
    file = Path(path or os.environ.get("SMTL_BACKBONE") or _download()).expanduser()
    try:
        content = file.read_bytes()
    except OSError as error:
        raise SmtlError(f"{file}: cannot read the backbone ({error.strerror}). Give {_SOURCE}.") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise SmtlError(f"{file}: this is not the backbone, or it is damaged (wrong hash). Give {_SOURCE}.")
    # safetensors' own order differs from one process to the next.
    return dict(sorted(load(content).items()))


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
