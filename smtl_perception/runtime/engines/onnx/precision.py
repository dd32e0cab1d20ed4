"""Choosing the arithmetic that a provider computes exactly."""

import logging
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smtl_perception.errors import SmtlError
from smtl_perception.onnx_sessions import CPU, open_session
from smtl_perception.runtime.engines.onnx.graph import INPUT, Int8Graph
from smtl_perception.runtime.engines.onnx.int8 import WEIGHT_LIMIT

Precision = Literal["int8", "fp32"]


def usable_precision(wanted: str, provider: str = CPU) -> Precision:
    """Return the precision that suits a provider, and fp32 where int8 would give wrong numbers."""
    if wanted not in ("auto", "int8", "fp32"):
        raise SmtlError(f"There is no precision {wanted!r}. Choose auto, int8 or fp32.")
    if wanted == "int8" and provider != CPU:
        raise SmtlError(f"int8 needs the processor's operators, not {provider}'s. Choose auto or fp32.")
    if wanted == "fp32" or provider != CPU:
        return "fp32"
    if int8_is_exact(WEIGHT_LIMIT):
        return "int8"
    logging.getLogger(__name__).warning("int8 fails its known answer on this processor; using fp32.")
    return "fp32"


@cache
def int8_is_exact(weight_limit: int) -> bool:
    """Convolve the largest inputs with the largest weights, in each shape that has its own kernel."""
    rng = np.random.default_rng(0)
    for channels, side in ((24, 7), (64, 3), (64, 1)):
        x = rng.choice(np.array([0, 255, 255, 255], np.uint8), (1, channels, 10, 10))
        positive = rng.random((32, channels, side, side)) < np.linspace(0, 1, 32).reshape(-1, 1, 1, 1)
        weights = np.where(positive, weight_limit, -weight_limit).astype(np.int8)
        windows = sliding_window_view(x[0].astype(np.int64), (side, side), axis=(1, 2))
        exact = np.einsum("chwij,ocij->ohw", windows, weights)
        step = float(np.abs(exact).max()) / 127
        found = open_session(Int8Graph.lone_conv(weights, step)).run(None, {INPUT: x})[0][0]
        if np.abs(found - (exact / step + 128)).max() > 0.51:
            return False
    return True
