"""Where torch computes, and in which type."""

import torch

from smtl_perception.errors import SmtlError


def usable_device(name: str) -> torch.device:
    """Resolve `auto`, and refuse a device that is not there."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError) as error:
        raise SmtlError(f"torch cannot use the device {name!r} here. Pass --device cpu.") from error
    return torch.device(name)


def compute_type(device: torch.device) -> torch.dtype:
    """Return the quickest type for convolutions. Where bfloat16 is only emulated, it is the slowest."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Torch has no public name for this question. Every processor with AMX has this extension too.
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
