"""ONNX Runtime's providers: choosing one, and opening sessions that really run on it."""

import os
from typing import Any

from smtl_perception.errors import SmtlError

# ONNX Runtime reports to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

CPU = "CPUExecutionProvider"
# It calls a web service, and computes nothing here.
_REMOTE = "AzureExecutionProvider"
# TensorRT cannot transpose bytes, and leaves that to CUDA on the same card.
_HELPERS = {"TensorrtExecutionProvider": ["CUDAExecutionProvider"]}


def usable_provider(wanted: str) -> str:
    """Return the full name of an installed provider, from that or a short one such as cuda."""
    installed = {_short(name): name for name in onnxruntime.get_available_providers() if name != _REMOTE}
    short, choices = _short(str(wanted)), ", ".join(installed)
    if short in installed:
        return str(installed[short])
    if short == _short(_REMOTE):
        raise SmtlError(f"The provider {wanted} runs nothing on this machine. Choose one of: {choices}.")
    if short in map(_short, onnxruntime.get_all_providers()):
        raise SmtlError(
            f"This build of ONNX Runtime has no provider {wanted}. Replace the package onnxruntime "
            f"with a build that has it (onnxruntime-gpu for cuda and tensorrt), or choose one of: {choices}."
        )
    raise SmtlError(f"There is no provider {wanted!r}. Choose one of: {choices}.")


def open_session(model: bytes, provider: str = CPU, *, keeps_memory: bool = False) -> Any:
    """Open a session that computes on the caller's thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # An arena is quicker, but keeps its session's peak, and the weights as they were before packing.
    options.enable_cpu_mem_arena = keeps_memory
    options.log_severity_level = 3
    if provider == CPU:
        session = onnxruntime.InferenceSession(model, options, providers=[CPU])
    else:
        session = _open_elsewhere(model, options, provider)
    session.disable_fallback()
    return session


def _open_elsewhere(model: bytes, options: Any, provider: str) -> Any:
    # Left alone, ONNX Runtime moves to the processor when an operator, a driver or a run fails.
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [provider, *_HELPERS.get(provider, [])]
    fix = "Check its driver and libraries, or choose the provider cpu."
    try:
        session = onnxruntime.InferenceSession(model, options, providers=providers, enable_fallback=False)
    except Exception as error:  # Its errors have no other base.
        raise SmtlError(f"{provider} cannot run the network ({error}). {fix}") from error
    if (started := session.get_providers()[0]) != provider:
        raise SmtlError(f"{provider} did not start, and {started} would run in its place. {fix}")
    return session


def _short(name: str) -> str:
    return name.strip().lower().removesuffix("executionprovider")
