"""Objects, rotations, kinds of room and places from an RGB-D camera, on one ResNet-18."""

from __future__ import annotations

from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from smtl_perception.errors import SmtlError

if TYPE_CHECKING:
    from smtl_perception.runtime.perception import Perception
    from smtl_perception.scoring.robotvision import evaluate

# The generated `msg` package is installed elsewhere, and a source tree would hide it.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"
__all__ = ["Perception", "SmtlError", "evaluate"]


def __getattr__(name: str) -> Any:
    # Whoever imports only the messages should not need, or wait for, ONNX Runtime.
    if name == "Perception":
        from smtl_perception.runtime.perception import Perception

        return Perception
    if name == "evaluate":
        from smtl_perception.scoring.robotvision import evaluate

        return evaluate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
